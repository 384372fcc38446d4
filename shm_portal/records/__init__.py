"""Uploaded records: the original files, their samples and their windows."""
