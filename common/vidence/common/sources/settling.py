"""Tells a file that is whole from one that is still being written."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Mapping

from vidence.common.sources.walk import S3, Stamp, stamp_of

SETTLE_SECONDS = 3.0


def settled(found: Mapping[bytes, Stamp | None]) -> list[bytes]:
    """Wait, and return the paths that have not changed and that no program is writing.

    Looking twice needs no trust in a file's time, which a copy may keep and a NAS may get wrong.
    """
    if not all(path.startswith(S3) for path in found):  # an object appears whole
        time.sleep(SETTLE_SECONDS)
    return [
        path
        for path, stamp in found.items()
        if path.startswith(S3) or (stamp_of(path) == stamp and not _is_open_for_writing(path))
    ]


def _is_open_for_writing(path: bytes) -> bool:
    """Linux refuses a read lease on such a file. It tells only the file's owner, and only on a local disk."""
    if sys.platform != "linux":
        return False
    try:
        with open(
            path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)
        ) as file:
            # A writer that comes during the lease would otherwise end this process with SIGIO.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        # Network file systems refuse leases with the same error, so they are known by their device.
        return isinstance(error, BlockingIOError) and not _is_remote(path)
    return False


def _is_remote(path: bytes) -> bool:
    device = os.stat(path).st_dev
    number = f"{os.major(device)}:{os.minor(device)}"
    with open("/proc/self/mountinfo", errors="replace") as mounts:
        kinds = [line.partition(" - ")[2] for line in mounts if line.split()[2] == number]
    return any(kind.startswith(("nfs", "cifs", "smb")) for kind in kinds)
