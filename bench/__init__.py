"""Benchmarks. Each measures Vidence beside its baseline in one run. docs/benchmarks.md has the results."""
