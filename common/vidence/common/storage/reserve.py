"""Room that a library holds back, so that it can be searched and emptied when its disk is full."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

_RESERVE_BYTES = 8 * 2**20
# What an open catalog needs for its journal, and a host for its sockets.
_WORKING_BYTES = 4 * 2**20


def adjust(library: Path, *, in_use: bool = True) -> None:
    """Give up as much of the reserve as an open library needs to work, and otherwise fill it."""
    path = library / "reserve"
    with suppress(OSError):
        size = path.stat().st_size if path.exists() else 0
        room = size + shutil.disk_usage(library).free - _WORKING_BYTES * in_use
        if (wanted := max(0, min(room, _RESERVE_BYTES))) < size:
            os.truncate(path, wanted)
        elif wanted > size:
            with path.open("ab") as file:
                file.write(os.urandom(wanted - size))  # zeros take no room on a disk that compresses


def check_room(folder: Path) -> None:
    """Call this before storing more, which must not use up what the reserve has given."""
    if folder.exists() and shutil.disk_usage(folder).free < 2 * _WORKING_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
