"""The jobs and actions that watch a structure between earthquakes."""
