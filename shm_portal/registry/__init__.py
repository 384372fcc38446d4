"""The versions of each structure's own models, and which one is in force."""
