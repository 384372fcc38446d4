"""What a record shows without any model: data quality, drift and frequency."""
