"""Modes identified at rest, and the tracks that follow each through time."""
