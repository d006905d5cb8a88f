"""Speech to text with Whisper (Radford et al., 2023), and Silero's detector of voices."""

REPOSITORY, REVISION = "openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb"
# Raise the last number when the graphs change, so that cached ones are built again.
FOLDER = f"whisper-{REVISION[:12]}-v1"
GIGABYTES = 0.3
LAYERS, HEADS, HEAD_WIDTH = 6, 8, 64
