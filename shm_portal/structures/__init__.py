"""Structures and their channels."""
