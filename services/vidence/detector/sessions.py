"""ONNX Runtime sessions, and what this machine can run them on."""

import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from vidence.common.errors import NotReady

_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"

# Two redirections that overlap would each restore what the other had set.
_redirecting = threading.Lock()


def cuda_is_installed() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


def open_session(path: Path, *, threads: int, cuda: bool = False) -> Any:
    """`threads` is the number that one run uses, and 0 for all cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle threads would otherwise spin on the cores that the decoder needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not cuda:
        return onnxruntime.InferenceSession(str(path), options, providers=[_CPU])
    if cuda_is_installed():
        # ONNX Runtime prints its complaints to standard output, which is for the command's results.
        with _redirecting, redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()
            session = onnxruntime.InferenceSession(str(path), options, providers=[_CUDA, _CPU])
        # It raises nothing when it falls back to the CPU.
        if _CUDA in session.get_providers():
            session.disable_fallback()
            return session
    raise NotReady("CUDA cannot be used: install onnxruntime-gpu and its driver, or set VIDENCE_DEVICE=cpu.")


def exact_weight_bits() -> int:
    """How many bits an int8 weight may use. On x86 without VNNI, sums of two products clip at 16 bits."""
    # NumPy's table of CPU features is private, but has no public equal and is the same on every system.
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    return 7 if features["SSE2"] and not features["AVX512VNNI"] else 8
