"""The web portal, its workers and its command line."""
