"""The detector: frames and text to embeddings and concept scores."""
