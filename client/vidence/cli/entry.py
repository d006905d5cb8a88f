"""Sets the process up for the command, which must happen before the libraries are imported."""

import atexit
import gc
import os
import signal
import sys


def main() -> None:
    # gRPC's own log lines mean nothing to a user.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Queries run side by side, and the idle threads of NumPy and FAISS would spin on the others' cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Imports make many objects and no garbage, so sweeping them as they come, and again at exit, is wasted.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        from vidence.cli.main import run

        run()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
