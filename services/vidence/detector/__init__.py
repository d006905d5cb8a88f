"""The detector: frames and text to embeddings and concept scores."""

from vidence.detector import telemetry

# Every entry point passes here before it loads the libraries that would report on it.
telemetry.turn_off()
