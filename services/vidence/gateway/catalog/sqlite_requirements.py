"""Refuses a SQLite that is too old for the catalog, and a folder in which it could be corrupted."""

import sqlite3
from pathlib import Path

import psutil

from vidence.common.errors import NotReady

# The first with RETURNING.
_OLDEST_VERSION = (3, 35)
# The write-ahead log needs memory that all its users share, which these do not give.
_NETWORK_FILE_SYSTEMS = frozenset(
    "nfs nfs4 cifs smb3 smbfs afpfs webdav afs ceph lustre fuse.glusterfs fuse.sshfs fuse.rclone".split()
)


def check_sqlite_is_safe(folder: Path) -> None:
    if sqlite3.sqlite_version_info < _OLDEST_VERSION:
        raise NotReady(
            f"This Python has SQLite {sqlite3.sqlite_version}, and the catalog needs 3.35 or later: "
            "use a Python from uv or conda-forge, or set VIDENCE_CATALOG_URL to a PostgreSQL database."
        )
    if (kind := _file_system(folder.resolve())) in _NETWORK_FILE_SYSTEMS:
        raise NotReady(
            f"The library {folder} is on a network share ({kind}), where SQLite can corrupt its catalog: "
            "move it to a local disk, and name that in VIDENCE_LIBRARY. Videos can stay on the share."
        )


def _file_system(folder: Path) -> str:
    try:
        # Of two mounts at one place, the later hides the earlier.
        kinds = {Path(mount.mountpoint): str(mount.fstype) for mount in psutil.disk_partitions(all=True)}
    except OSError:  # a sandbox may hide the list
        return ""
    return next((kinds[place] for place in (folder, *folder.parents) if place in kinds), "")
