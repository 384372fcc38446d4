"""What leaves the portal as a file: PDF reports, and lists as CSV or GeoJSON."""
