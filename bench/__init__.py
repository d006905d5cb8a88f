"""Benchmarks. Each measures Vidence beside its baseline in one run. docs/benchmarks.md has the results."""

import os

# The baselines know only the picture. The benchmarks of the other tracks ask for theirs.
os.environ.setdefault("VIDENCE_TRACKS", "picture")
