"""The encoder: concept scores to a video's record."""
