"""What lies among a user's videos, and is not one of them."""

import codecs
import fnmatch
import os
import re
import unicodedata
from collections.abc import Iterable
from typing import IO

NO_MEDIA = b".nomedia"
# In lower case. By line: NAS boxes, desktops, sync tools, phones and editing programs.
_NAMES = """
    @eadir|#recycle|#snapshot|@sharesnap|@recycle|@recently-snapshot|@__thumb|.@__thumb|.@__qini|@transcode
    .recycle|.recycle_bin|.snapshot|.snapshots|~snapshot|.zfs|.wdmc|.appledouble|network trash folder
    .trash|.trashes|.trash-*|$recycle.bin|recycler|system volume information|lost+found|.thumbnails|__macosx
    .temporaryitems|.spotlight-v100|.fseventsd|.documentrevisions-v100|backups.backupdb|.mobilebackups
    .stversions|.stfolder|.syncthing.*|~syncthing~*|.sync|.syncarchive|.dropbox.cache|files_trashbin
    files_versions|.synologyworkingdirectory|.tmp.drivedownload|.tmp.driveupload|.dtrash|.git
    .trashed-*|.pending-*|*.lrdata|render files|adobe premiere pro video previews
"""
_NAME = re.compile(
    "|".join(map(fnmatch.translate, re.split(r"\||\n *", _NAMES.strip()))).encode(), re.IGNORECASE
)
# These names are clutter only in these places.
_ENDING = re.compile(rb"(/\.local/share/Trash|\.photoslibrary/(resources|private|scopes))\Z")
# Programs and documents have these extensions too, so text under one of them is no surprise.
_ALSO_TEXT = (b".ts", b".mts", b".mod", b".ps", b".dif", b".tp")
_SAMPLE_BYTES = 4096
_NOT_IN_TEXT = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f\x7f]")


def is_clutter(path: bytes) -> bool:
    """Judge a file or a folder by its own name."""
    return bool(_NAME.match(path.rpartition(b"/")[2]) or _ENDING.search(path, max(0, len(path) - 30)))


def is_text(file: IO[bytes]) -> bool:
    start = file.read(_SAMPLE_BYTES)
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = start.decode("utf-16" if is_wide else "utf-8", "replace")
    # Old editors save a few letters that are not UTF-8. A raw video's first frame may look like text.
    is_plain = not _NOT_IN_TEXT.search(text) and text.count("\ufffd") < len(text) / 10
    return is_plain and not start.startswith(b"YUV4MPEG2")


def is_often_text(path: bytes) -> bool:
    return path.lower().endswith(_ALSO_TEXT)


class Exclusions:
    """Globs, each of which holds in and under one folder.

    One matches a name, or any end of a path. One that starts with / or ./ must match from there.
    """

    def __init__(self, globs: Iterable[tuple[bytes, str]] = ()) -> None:
        self._globs = [(folder.rstrip(b"/") + b"/", _composed(glob).rstrip("/")) for folder, glob in globs]

    def __contains__(self, path: bytes) -> bool:
        for folder, glob in self._globs:
            if (path + b"/").startswith(folder):
                inner = path[len(folder) :] or path.rpartition(b"/")[2]
                if _matches(glob, _composed(os.fsdecode(path if glob.startswith("/") else inner))):
                    return True
        return False


def _matches(glob: str, path: str) -> bool:
    if glob.startswith(("/", "./")):
        return fnmatch.fnmatchcase(path, glob.removeprefix("./"))
    return fnmatch.fnmatchcase(f"/{path}", "*/" + re.sub(r"^\*+/", "", glob))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
