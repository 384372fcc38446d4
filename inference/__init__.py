"""Traces in, results out: measurements, simulation and models."""
