"""Timings beside their peers. Each module has `rows()`; run one with `python -m benchmarks NAME`."""
