"""A recording in the blob store: an MP4's header, and segments that are the rest of that file, end to end.

A segment's name says how far the recording reaches with it, so a listing of the folder is the whole truth.
"""

import re
from dataclasses import dataclass

from vidence.common.storage.blobs import Blobs

_FOLDER = "recordings/"
_NAME = re.compile(r"(\d+)-(\d+)(-changed)?")


@dataclass(frozen=True, order=True)
class Segment:
    end_milliseconds: int
    end_bytes: int  # in the whole file, whose header counts too
    has_change: bool  # the scene changes in it

    @property
    def end_seconds(self) -> float:
        return self.end_milliseconds / 1000

    def key(self, folder: str) -> str:
        return f"{folder}/{self.end_milliseconds:09}-{self.end_bytes}{'-changed' * self.has_change}"


def folder_of(content_hash: str) -> str:
    return _FOLDER + content_hash[:32]


def is_recording(key: str) -> bool:
    return key.startswith(_FOLDER)


def latest_picture(folder: str) -> str:
    return f"{folder}/picture"


def listed(blobs: Blobs, folder: str) -> list[Segment]:
    """Return a recording's segments in order."""
    names = (_NAME.fullmatch(key.rpartition("/")[2]) for key in blobs.keys(folder))
    return sorted(Segment(int(it[1]), int(it[2]), bool(it[3])) for it in names if it)
