"""Builds ONNX graphs from SigLIP's published weights (Zhai et al., 2023), with no PyTorch."""

NAME = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
# Raise this when the graphs change, so that cached ones are built again.
GRAPH_VERSION = 2
