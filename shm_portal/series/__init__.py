"""A structure's slow series, as hourly means from its records, its stream and its modes."""
