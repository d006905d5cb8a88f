"""The folders, files and S3 prefixes of one scan, behind one face."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import IO

from vidence.common.sources import clutter, sidecars
from vidence.common.sources.walk import (
    S3,
    Stamp,
    Walk,
    canonical,
    is_gone,
    is_media,
    printable,
    stamp_of,
    with_folders,
)
from vidence.common.timestamps import recording_date
from vidence.v1.video_pb2 import RecordingDate


class Sources:
    def __init__(
        self, paths: Sequence[bytes], source_roots: Sequence[str], may_follow: Callable[[bytes], bool]
    ) -> None:
        self.paths = list(dict.fromkeys(map(canonical, paths)))
        self.named = set(self.paths)
        self._source_roots = source_roots
        local = [path for path in self.paths if not path.startswith(S3)]
        # Those that are not there. S3 adds to them during the listing.
        self.absent = {path for path in local if not os.path.exists(path)}
        self.walk = Walk([path for path in local if path not in self.absent], may_follow)
        self._listed_prefixes: list[bytes] = []

    def __iter__(self) -> Iterator[tuple[bytes, Stamp | None]]:
        for path in self.walk:
            yield path, stamp_of(path)
        for path in self.paths:
            if path.startswith(S3):
                yield from self._objects(path)

    def _objects(self, prefix: bytes) -> Iterator[tuple[bytes, Stamp]]:
        from vidence.common.sources import s3_sources  # slow to import

        try:
            listed = dict(s3_sources.objects(s3_sources.bucket_url(self._source_roots, prefix), prefix))
            marked = (os.path.dirname(it) for it in listed if os.path.basename(it) == clutter.NO_MEDIA)
            self.walk.left_out.update(it for it in marked if it != prefix)
            for path, stamp in listed.items():
                inner = takewhile(lambda it: len(it) > len(prefix), with_folders(path))
                if any(map(self.walk.leaves_out, inner)) or self.walk.has_left_out(path):
                    self.walk.passed_over += 1
                elif not (path == prefix or is_media(os.path.basename(path))):
                    self.walk.passed_over += 1
                    if sidecars.may_be_one(path) and s3_sources.can_be_read(path):
                        self.walk.note_sidecar(path)
                elif s3_sources.can_be_read(path):
                    yield path, stamp
                else:
                    cause = "its key holds //, /./, /../ or a control character, so rename it"
                    self.walk.problems.append(f"{printable(path)} cannot be read: {cause}.")
        except FileNotFoundError:
            self.absent.add(prefix)
        except OSError as error:
            self.walk.problems.append(f"{printable(prefix)} cannot be listed: {error.strerror}.")
            return
        self._listed_prefixes.append(prefix + b"/")

    def open(self, path: bytes) -> tuple[IO[bytes], Stamp]:
        if path.startswith(S3):
            from vidence.common.sources import s3_sources

            return s3_sources.open_object(s3_sources.bucket_url(self._source_roots, path), path)
        file = open(path, "rb")  # noqa: SIM115
        status = os.fstat(file.fileno())
        return file, (status.st_size, status.st_mtime_ns)

    def sidecar_date(self, video: bytes) -> RecordingDate | None:
        return recording_date(sidecars.first_date(self.walk.sidecars_of(video), self._open_plain))

    def leaves_out_text(self, path: bytes) -> bool:
        return path not in self.named and self.walk.leaves_out_text(path, self._open_plain)

    def _open_plain(self, path: bytes) -> IO[bytes]:
        return self.open(path)[0] if path.startswith(S3) else sidecars.open_local(path)

    def is_gone(self, path: bytes) -> bool:
        """Of a path that the scan did not come upon. One that cannot be looked at is not known to be gone."""
        if path.startswith(S3):
            return (path + b"/").startswith(tuple(self._listed_prefixes))
        return is_gone(path)
