"""Formats that hold a table. The parts that they share are in ingest.tables."""

from ingest.formats.tabular import parquet, sensor_logger, spreadsheet, toa5

FORMATS = (toa5, parquet, spreadsheet, sensor_logger)
