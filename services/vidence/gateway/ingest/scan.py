"""Brings the catalog up to date with the files in and under some paths."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, product
from typing import TypeVar

from vidence.common.errors import NotFound
from vidence.common.sources.clutter import Exclusions
from vidence.common.sources.settling import settled
from vidence.common.sources.walk import Stamp, is_gone, printable
from vidence.gateway.catalog import changes, dependents, edits, files, successors, tracks, unwanted
from vidence.gateway.catalog.database import AnyRow, Catalog, Connection
from vidence.gateway.catalog.files import SeenFile
from vidence.gateway.catalog.lookup import read_videos
from vidence.gateway.context import Library
from vidence.gateway.ingest import redating, same_footage
from vidence.gateway.ingest.sources import Sources
from vidence.gateway.ingest.subtitles import SubtitleStamps
from vidence.v1.library_pb2 import RegisterFilesRequest, RegisterFilesResponse

Item = TypeVar("Item")

_BATCH = 1_000
# New files are handed over this often, so that indexing starts while the rest are still being hashed.
_FLUSH_SECONDS = 0.25
_FLUSH_FILES = 250


@dataclass(frozen=True)
class Scan:
    library: Library
    sources: Sources
    request: RegisterFilesRequest
    tracks: Sequence[str]  # besides the picture
    _subtitles: SubtitleStamps = field(default_factory=SubtitleStamps)
    # Files with other content than before wait for the end of the walk, in which that may turn up elsewhere.
    _changed: list[SeenFile] = field(default_factory=list)
    _registered: set[int] = field(default_factory=set)

    @property
    def catalog(self) -> Catalog:
        return self.library.catalog

    @property
    def watching(self) -> bool:
        return self.request.watching

    def run(self, before_adding: Callable[[], None]) -> Iterator[RegisterFilesResponse]:
        self._check_known(self.sources.absent)
        self._apply_exclusions()
        with self.catalog.reading() as connection:
            unseen = files.finished_under(
                connection,
                self.sources.paths,
                self.request.tags,
                self.request.quality,
                self.tracks,
                any_failure=self.watching,
            )
            self._subtitles.stored = files.subtitles_under(connection, self.sources.paths)
        stale: dict[bytes, Stamp | None] = {}
        found: list[bytes] = []
        for batch in _batches(self.sources):
            unchanged, failed = 0, []
            batch_stale: dict[bytes, Stamp | None] = {}
            for path, stamp in batch:
                found.append(path)
                size_bytes, modified_ns, failed_key = unseen.pop(path, (None, None, None))
                if len(path) > self.catalog.max_path_bytes:
                    cause = f"the limit for a path is {self.catalog.max_path_bytes:,} bytes"
                    self.sources.walk.problems.append(f"{printable(path)} is left out: {cause}.")
                elif stamp != (size_bytes, modified_ns):
                    batch_stale[path] = stamp
                elif failed_key and self.sources.leaves_out_text(path):
                    unseen[path] = None, 0, None  # an earlier release took it for a broken video
                elif failed_key:
                    failed.append(failed_key)
                elif self._subtitles.have_changed(path):
                    stale[path] = stamp
                else:
                    unchanged += 1
            removed = self._drop_unwanted(batch_stale) if batch_stale else 0
            stale |= batch_stale
            yield RegisterFilesResponse(unchanged=unchanged, removed_earlier=removed)
            if failed and not self.watching:
                yield self._failures(failed)
            if stale and not self.watching:
                before_adding()
                yield from self._add(stale)
                stale = {}
        whole = settled(stale) if stale else []
        for paths in _batches(whole):
            before_adding()
            yield from self._add({path: stale[path] for path in paths})
        yield from self._add_changed()
        yield from self._settle_superseded()
        yield from self._redate(found)
        self._check_known(self.sources.absent)
        missing, walk = self._close(unseen), self.sources.walk
        yield from self._report_clutter([it for it in unseen if walk.has_left_out(it) and not is_gone(it)])
        absent = [f"{printable(path)} is not there. Its videos are kept." for path in self.sources.absent]
        yield RegisterFilesResponse(
            passed_over=walk.passed_over,
            problems=[*absent, *walk.problems],
            missing=missing,
            notes=walk.notes,
        )

    def _apply_exclusions(self) -> None:
        request, walk = self.request, self.sources.walk
        folders = [it for it in self.sources.paths if not os.path.isfile(it)]
        with self.catalog.reading() as connection:
            globs = unwanted.globs_for(connection, folders)
        if request.forget_exclude or not {*product(folders, request.exclude)} <= {*globs}:
            with self.catalog.writing() as connection:
                unwanted.change_globs(connection, folders, request.exclude, request.forget_exclude)
                globs = unwanted.globs_for(connection, folders)
        if earlier := {glob for _, glob in globs} - {*request.exclude}:
            walk.notes.append(f"Still excluded, as asked before: {', '.join(sorted(earlier))}")
        # A shell may have named a file, so it gives way to a glob that comes with it.
        walk.exclusions = Exclusions({*globs, *product(self.sources.paths, request.exclude)})

    def _drop_unwanted(self, stale: dict[bytes, Stamp | None]) -> int:
        """Drop what a user has removed, and text that was never a video. Return how many were removed."""
        with self.catalog.reading() as connection:
            known = files.known_files(connection, stale)
            removed = [] if self.request.include_removed else unwanted.removed_as_they_are(connection, stale)
        for path in (removed := [it for it in removed if it not in self.sources.named]):
            del stale[path]
        for path in [it for it in stale if it not in known and self.sources.leaves_out_text(it)]:
            del stale[path]
        return len(removed)

    def _report_clutter(self, paths: list[bytes]) -> Iterator[RegisterFilesResponse]:
        for batch in _batches(sorted(paths)):
            yield RegisterFilesResponse(clutter=map(printable, batch))
        if paths and self.request.remove_clutter:
            with self.catalog.writing() as connection:
                keys = {key for batch in _batches(paths) for key in files.holding_only(connection, batch)}
                weakened = dependents.weakened_by_removing(connection, keys)
                for key in keys:
                    edits.delete_video(connection, key)
            self.library.finish_erasing()
            yield RegisterFilesResponse(notes=[f"The event '{it.name}' lost examples." for it in weakened])

    def _redate(self, found: Iterable[bytes]) -> Iterator[RegisterFilesResponse]:
        beside = (
            key
            for paths in _batches(filter(self.sources.walk.sidecars_of, found))
            for key in redating.by_sidecars(self.library, self.sources, paths, again=not self.watching)
        )
        told = set(self._registered)
        for key in chain(redating.by_files(self.library, self.sources), beside):
            yield RegisterFilesResponse(redated=int(key not in told))
            told.add(key)

    def _check_known(self, absent: Iterable[bytes]) -> None:
        """A path that is not there is a slip of the hand, unless the library has videos from it."""
        with self.catalog.reading() as connection:
            for path in absent:
                if not files.any_under(connection, path):
                    raise NotFound(f"There is no file or folder {printable(path)}.")

    def _failures(self, keys: list[int]) -> RegisterFilesResponse:
        with self.catalog.reading() as connection:
            return _news_of(connection, keys)

    def _add(self, stale: Mapping[bytes, Stamp | None]) -> Iterator[RegisterFilesResponse]:
        with self.catalog.reading() as connection:
            known = files.known_files(connection, stale)
            namesakes = files.namesakes(
                connection, {path: stamp for path, stamp in stale.items() if stamp and path not in known}
            )
        # What has the name, size and time of a file that is gone was moved, and need not be read.
        moved = {(row.name, (row.size_bytes, row.modified_ns)): row for row in namesakes}

        def look_at(path: bytes, stamp: Stamp | None) -> SeenFile:
            former = moved.get((files.name_of(path), stamp or (0, 0)))
            if former is not None and former.size_bytes and is_gone(former.path):
                return SeenFile(path, former.size_bytes, former.modified_ns, former.content_hash)
            return self._look_at(path, stamp, known.get(path))

        def news() -> Iterator[SeenFile]:
            for path, stamp in stale.items():
                file, before = look_at(path, stamp), known.get(path)
                if self._is_old_news(file, before):
                    continue
                file = replace(file, sidecar_date=self.sources.sidecar_date(path))
                if before is not None and before.content_hash != file.content_hash:
                    self._changed.append(file)
                else:
                    yield file

        yield from map(self._register, _in_groups(news()))

    def _add_changed(self) -> Iterator[RegisterFilesResponse]:
        """Content that has only moved goes first, so that its video is not taken for overwritten."""
        hashes = {file.content_hash for file in self._changed}
        with self.catalog.reading() as connection:
            held = {it for batch in _batches(hashes) for it, _ in files.holders(connection, batch)}
        self._changed.sort(key=lambda file: (file.content_hash not in held, file.content_hash))
        yield from map(self._register, _batches(self._changed, _FLUSH_FILES))

    def _settle_superseded(self) -> Iterator[RegisterFilesResponse]:
        with self.catalog.reading() as connection:
            pairs = successors.superseded(connection)
        for video, successor in pairs:
            likeness = successors.Likeness.OTHER
            if video.record and successor and successor.record:
                likeness = same_footage.compare(self.library.runtime.records, video.record, successor.record)
            with self.catalog.writing() as connection:
                key = successors.settle(connection, video.key, likeness)
                response = _news_of(connection, [key] if key else [])
            yield response

    def _look_at(self, path: bytes, stamp: Stamp | None, known: AnyRow | None) -> SeenFile:
        if known is not None and known.size_bytes and stamp == (known.size_bytes, known.modified_ns):
            return SeenFile(path, known.size_bytes, known.modified_ns, known.content_hash)
        try:
            file, (size_bytes, modified_ns) = self.sources.open(path)
            with file:
                if size_bytes:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
                    return SeenFile(path, size_bytes, modified_ns, digest)
            error = "The file is empty."
        except OSError as problem:
            error, modified_ns = f"The file cannot be read: {problem.strerror}.", 0
            if known is not None and known.has_record:
                # What cannot be read today has not been shown to differ, so its video is kept.
                self.sources.walk.problems.append(f"{printable(path)}: {error}")
                return SeenFile(path, known.size_bytes, known.modified_ns, known.content_hash)
        # With no content to go by, the path is the identity, so each such file is listed by itself.
        return SeenFile(path, 0, modified_ns, hashlib.sha256(b"unread:" + path).hexdigest(), error)

    def _is_old_news(self, file: SeenFile, known: AnyRow | None) -> bool:
        return self.watching and bool(file.error) and known is not None and known.error == file.error

    def _register(self, group: list[SeenFile]) -> RegisterFilesResponse:
        counts: Counter[int] = Counter()
        request = self.request
        named = {it.path for it in group} if request.include_removed else self.sources.named
        with self.catalog.writing() as connection:
            wanted = unwanted.without_removed(connection, group, request.tags, named)
            for key, copies, tags in files.by_video(connection, wanted, request.tags):
                key = files.register(connection, key, copies, tags, request.quality)
                counts[key] += len(copies)
                self._subtitles.follow(connection, key, [it.path for it in copies])
            tracks.pursue(connection, self.tracks, counts, retrying=not self.watching)
            unfinished = files.unfinished(connection, counts)
            response = _news_of(connection, unfinished)
        self._registered.update(counts)
        response.removed_earlier = len(group) - len(wanted)
        response.unchanged = sum(count for key, count in counts.items() if key not in unfinished)
        return response

    def _close(self, unseen: Iterable[bytes]) -> int:
        """Deal with what the scan did not find, and return how many videos have gone missing."""
        gone, missing = set(filter(self.sources.is_gone, unseen)), 0
        # A video that has turned up here may have left any number of paths outside this scan.
        for keys in _batches(self._registered):
            with self.catalog.reading() as connection:
                paths = files.paths_of(connection, keys)
            gone.update(filter(is_gone, paths))
        for batch in _batches(sorted(gone)):
            with self.catalog.writing() as connection:
                missing += files.lose(connection, batch)
        return missing


def _news_of(connection: Connection, keys: Iterable[int]) -> RegisterFilesResponse:
    cursor = changes.head(connection)
    return RegisterFilesResponse(videos=read_videos(connection, keys).values(), cursor=cursor)


def _batches(items: Iterable[Item], size: int = _BATCH) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _in_groups(seen: Iterable[SeenFile]) -> Iterator[list[SeenFile]]:
    group: list[SeenFile] = []
    due = 0.0
    for file in seen:
        group.append(file)
        if len(group) == _FLUSH_FILES or time.monotonic() > due:
            yield group
            group, due = [], time.monotonic() + _FLUSH_SECONDS
    if group:
        yield group
