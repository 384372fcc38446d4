"""Natural modes from ambient vibration, and their tracks through time."""
