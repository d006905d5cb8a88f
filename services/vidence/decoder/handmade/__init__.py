"""The hand-made descriptors of both papers."""
