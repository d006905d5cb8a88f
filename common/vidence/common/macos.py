"""Keeps two native libraries from crashing the process on macOS."""

import os
import sys


def set_safe_defaults() -> None:
    """Each library reads its variable when it starts."""
    if sys.platform == "darwin":
        # Starting a decoder forks there, and gRPC's fork handlers can abort the child before it execs.
        os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
        # FAISS and scikit-learn each bring an OpenMP runtime, and the two clash once they start threads.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
