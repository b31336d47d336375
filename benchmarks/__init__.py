"""Passdown beside its peers. `python -m benchmarks` runs them all; docs/benchmarks.md gives the methods."""
