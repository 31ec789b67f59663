"""Benchmarks of `iqflow view`."""
