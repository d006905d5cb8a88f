"""Finds the videos among a user's files."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import IO

from vidence.common.errors import NotFound
from vidence.common.sources import clutter, sidecars

VIDEO_EXTENSIONS = frozenset(
    b"264 265 360 3g2 3gp 3gpp asf avi dav dif divx dv dvr-ms f4v flv gif h264 h265 hevc insv ivf m1v m2t "
    b"m2ts m2v m4v mjpeg mjpg mk3d mkv mod mov mp4 mpe mpeg mpg mpv mqv mts mxf ogm ogv osv ps qt rm rmvb "
    b"tod tp trp ts vob vro webm wmv wtv xvid y4m".split()
)
# These go to the decoder too, so that a user who expects sound to be searched is told that it is not.
AUDIO_EXTENSIONS = frozenset(b"aac aif aiff flac m4a mp3 oga ogg opus wav wma".split())

_MEDIA_EXTENSIONS = VIDEO_EXTENSIONS | AUDIO_EXTENSIONS

S3 = b"s3://"

# A file's size and time of change. While they stay the same, so does its content.
Stamp = tuple[int, int]


def stamp_of(path: bytes) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def is_gone(path: bytes) -> bool:
    """False where that cannot be told, as in a folder that may not be read, or in S3."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError) and not path.startswith(S3)
    return False


def printable(path: bytes) -> str:
    """A path as text. Bytes that are not UTF-8 show as escapes, so different paths stay different."""
    return path.decode(errors="backslashreplace")


def from_printable(text: str) -> bytes:
    """The path that `printable` gave this text for, unless the path itself spells an escape out."""
    return re.sub(rb"\\x([89a-f][0-9a-f])", lambda escape: bytes([int(escape[1], 16)]), text.encode())


def canonical(path: str | bytes | os.PathLike[str]) -> bytes:
    """The absolute path that the library knows this by. A link to a file keeps the link's own name."""
    path = os.path.expanduser(os.fsencode(path))
    if path.startswith(S3):
        return path.rstrip(b"/")
    folder, name = os.path.split(path)
    is_file = os.path.isfile(path) or (os.path.islink(path) and is_media(name) and not os.path.isdir(path))
    return os.path.join(os.path.realpath(folder), name) if is_file else os.path.realpath(path)


@dataclass
class Walk:
    """Iterates over the video files in and under `paths`, in a fixed order."""

    paths: Sequence[bytes]
    # Is asked about the real path of each link, which may lead anywhere.
    may_follow: Callable[[bytes], bool] = lambda _: True
    exclusions: clutter.Exclusions = field(default_factory=clutter.Exclusions)
    passed_over: int = 0
    # The folders and videos that are passed over as clutter, or because they are excluded.
    left_out: set[bytes] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # By folder, the files that may be a video's sidecar. They are all here before its first video comes.
    _sidecars: dict[bytes, set[bytes]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for path in self.paths:
            if not os.path.exists(path):
                raise NotFound(f"There is no file or folder {printable(path)}.")

    @cached_property
    def named(self) -> dict[bytes, None]:
        """What is named outright is never clutter."""
        return dict.fromkeys(map(canonical, self.paths))

    def __iter__(self) -> Iterator[bytes]:
        folders: deque[bytes] = deque()
        for path in self.named:
            if os.path.isdir(path):
                folders.append(path)
            elif os.path.isfile(path) and path not in self.exclusions:
                for beside in filter(os.path.isfile, sidecars.possible_paths(path)):
                    if self.may_follow(os.path.realpath(beside)):
                        self.note_sidecar(beside)
                yield path  # named outright, so its extension does not matter
            else:
                self.passed_over += 1
        seen = set()
        while folders:
            folder = folders.popleft()
            if (real := os.path.realpath(folder)) not in seen:
                seen.add(real)
                yield from self._files_in(folder, folders)

    def _files_in(self, folder: bytes, folders: deque[bytes]) -> Iterator[bytes]:
        try:
            entries = sorted(os.scandir(folder), key=attrgetter("name"))
        except OSError as error:
            self.problems.append(f"The folder {printable(folder)} cannot be read: {error.strerror}.")
            return
        if folder not in self.named and any(entry.name == clutter.NO_MEDIA for entry in entries):
            self.left_out.add(folder)
            return
        subfolders: list[bytes] = []
        videos = []
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                is_folder, is_file = False, True
            elif not entry.is_symlink():
                is_folder, is_file = entry.is_dir(), False
            elif self.may_follow(os.path.realpath(entry.path)):
                # A broken link is reported as a file that cannot be read.
                is_folder, is_file = os.path.isdir(entry), os.path.isfile(entry) or not os.path.exists(entry)
            else:
                is_folder = is_file = False
            is_video = is_file and is_media(entry.name)
            if (is_folder or is_video) and self.leaves_out(entry.path):
                self.passed_over += is_video
            elif is_folder:
                # Links wait until the end, so that a folder is known by its own path where it has one.
                (folders if entry.is_symlink() else subfolders).append(entry.path)
            elif is_video:
                videos.append(entry.path)
            else:
                self.passed_over += 1
                if is_file and sidecars.may_be_one(entry.name):
                    self.note_sidecar(entry.path)
        folders.extendleft(reversed(subfolders))
        yield from videos

    def leaves_out(self, path: bytes) -> bool:
        if unwanted := (clutter.is_clutter(path) or path in self.exclusions) and path not in self.named:
            self.left_out.add(path)
        return unwanted

    def leaves_out_text(
        self, path: bytes, opened: Callable[[bytes], IO[bytes]] = sidecars.open_local
    ) -> bool:
        """This reads the file's start, so ask it only of one that is new."""
        with suppress(OSError):
            if path not in self.named:
                with opened(path) as file:
                    if clutter.is_text(file):
                        self.left_out.add(path)
        if is_text := path in self.left_out:
            self.passed_over += 1
            if not clutter.is_often_text(path):
                self.notes.append(f"{printable(path)} is passed over, because it holds text and no video.")
        return is_text

    def has_left_out(self, path: bytes) -> bool:
        return bool(self.left_out) and any(it in self.left_out for it in with_folders(path))

    def sidecars_of(self, video: bytes) -> list[bytes]:
        beside = self._sidecars.get(video.rpartition(b"/")[0])
        return [it for it in sidecars.possible_paths(video) if it in beside] if beside else []

    def note_sidecar(self, path: bytes) -> None:
        self._sidecars.setdefault(path.rpartition(b"/")[0], set()).add(path)


def with_folders(path: bytes) -> Iterator[bytes]:
    """Yield a path, and then each folder that it lies in."""
    while path:
        yield path
        path = path.rpartition(b"/")[0]


def is_media(name: bytes) -> bool:
    _, dot, extension = name.rpartition(b".")
    # macOS leaves a "._name" file of attributes beside each file on a foreign disk.
    return extension.lower() in _MEDIA_EXTENSIONS and dot == b"." and name[:2] != b"._"
