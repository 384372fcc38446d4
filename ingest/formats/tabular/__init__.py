"""Formats that hold a table. The parts that they share are in ingest.tables."""

FORMATS = ()
