"""The formats of data-acquisition and analysis programs."""

FORMATS = ()
