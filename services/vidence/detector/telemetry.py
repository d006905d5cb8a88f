"""Keeps ONNX Runtime and the Hugging Face hub's client from reporting to their makers."""

import os
import sys


def turn_off() -> None:
    """Each library reads its variable when it is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # A program that uses the Python client may have imported them already.
    if runtime := sys.modules.get("onnxruntime"):
        runtime.disable_telemetry_events()
    if hub_settings := sys.modules.get("huggingface_hub.constants"):
        vars(hub_settings)["HF_HUB_DISABLE_TELEMETRY"] = True
