"""Baselines, ablations and the search for sizes and rates."""
