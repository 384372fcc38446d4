"""What seismic networks publish about an earthquake: its origin, and a map of its shaking."""
