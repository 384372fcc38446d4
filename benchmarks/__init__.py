"""Timings beside their peers. Each module has `rows()`; run `python -m benchmarks NAME`."""
