"""Models are built on first use, and kept in the user's cache for all libraries."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

log = logging.getLogger(__name__)


def built(folder: Path, what: str, gigabytes: float, build: Callable[[Path], None]) -> Path:
    """Return the folder, which `build` fills if it is not there yet."""
    if not folder.exists():
        with FileLock(folder.with_name("build.lock")):
            if not folder.exists():
                notice = "Preparing %s. This happens once, and downloads %g GB."
                log.info(notice, what, gigabytes, extra={"notice": True})
                partial = folder.with_name("partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                build(partial)
                partial.rename(folder)
    return folder
