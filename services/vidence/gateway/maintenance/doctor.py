"""Finds what is damaged in a library, and rebuilds what can be made again."""

from collections.abc import Iterator

from vidence.common.errors import Damaged, NotReady
from vidence.common.index.checkpoints import Checkpoints
from vidence.common.storage import blob_keys
from vidence.gateway.catalog import copies, events, jobs, lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.context import Library
from vidence.v1.maintenance_pb2 import DoctorResponse, Finding

_VIDEOS_PER_RESPONSE = 200


class Doctor:
    def __init__(self, library: Library, *, repair: bool) -> None:
        self._library = library
        self._repair = repair

    def examine(self, *, rebuild_indexes: bool) -> Iterator[DoctorResponse]:
        catalog = self._library.catalog
        if problem := catalog.damage():
            # Nothing that it says can be trusted, so nothing is changed on its word.
            yield DoctorResponse(
                findings=[Finding(problem=f"The catalog is damaged ({problem}): restore a backup.")]
            )
            return
        yield DoctorResponse(
            findings=[
                *self._vocabulary(),
                *self._codebooks(),
                *self._examples(),
                *self._indexes(rebuild_indexes),
            ]
        )
        last_key = 0
        while True:
            with catalog.reading() as connection:
                rows = lookup.rows_after(connection, last_key, _VIDEOS_PER_RESPONSE)
            if not rows:
                return
            yield DoctorResponse(checked=len(rows), findings=[it for row in rows for it in self._video(row)])
            last_key = rows[-1].key

    def _vocabulary(self) -> Iterator[Finding]:
        try:
            if self._library.catalog.head().model:
                self._library.model()
        except (Damaged, NotReady) as error:
            yield Finding(problem=str(error))

    def _codebooks(self) -> Iterator[Finding]:
        version = self._library.catalog.head().codebooks
        if version and self._lacks(blob_keys.codebooks(version)):
            yield Finding(problem="The codebooks are gone: run 'vidence describe --relearn'.")

    def _examples(self) -> Iterator[Finding]:
        with self._library.catalog.reading() as connection:
            rows = events.outside_examples(connection)
        for event, name, folder in rows:
            # Of a video that was removed from the library, only the judged frames are kept.
            if self._lacks(blob_keys.upload(folder)) and not any(
                self._library.runtime.blobs.keys(blob_keys.frames_of(folder))
            ):
                yield Finding(
                    problem=f"The example {name} of the event '{event}' is gone: give its file again."
                )

    def _lacks(self, key: str) -> bool:
        return key not in self._library.runtime.blobs.keys(key.rpartition("/")[0])

    def _indexes(self, rebuild: bool) -> Iterator[Finding]:
        manifests = sorted((self._library.runtime.settings.library / "indexes").glob("*/manifest.json"))
        damaged = [
            (path.parent.name, problem)
            for path in manifests
            if (problem := Checkpoints(path.parent, layout="").damage())
        ]
        for name, problem in damaged:
            yield Finding(problem=f"The index {name} is damaged: {problem}", repairing=self._repair)
        if self._repair and (damaged or rebuild):
            with self._library.catalog.writing() as connection:
                copies.renew_id(connection)

    def _video(self, video: AnyRow) -> Iterator[Finding]:
        runtime = self._library.runtime
        if video.upload and self._lacks(blob_keys.upload(video.upload)) and self._is_current(video):
            yield Finding(
                problem=f"The uploaded file of {video.name} is gone: restore it, or remove the video."
            )
        if not video.record:
            return
        runtime.cache.forget(video.record.values())
        try:
            damage = runtime.records.load(video.record).damage
        except Damaged as error:
            damage = dict.fromkeys(video.record, str(error))
        if damage and self._is_current(video):
            if self._repair:
                with self._library.catalog.writing() as connection:
                    jobs.redo_damaged(connection, video.key, {name: video.record[name] for name in damage})
            problem = f"The record of {video.name} is damaged: {' '.join(sorted(set(damage.values())))}"
            yield Finding(problem=problem, repairing=self._repair, video_id=video.video_id)

    def _is_current(self, video: AnyRow) -> bool:
        """Say whether a video has been neither removed nor replaced since its page was read."""
        with self._library.catalog.reading() as connection:
            now = jobs.find_video(connection, video.key)
        return now is not None and (now.record, now.upload) == (video.record, video.upload)
