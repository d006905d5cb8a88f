"""The calls that concern a library as a whole."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from vidence.client.connection import Connected
from vidence.client.examples import uploaded_file
from vidence.client.references import wire_text
from vidence.client.values import AnyPath, Quality, enum_number, from_message
from vidence.common import limits
from vidence.common.errors import InvalidInput, NotReady
from vidence.common.sources.walk import canonical
from vidence.common.storage.atomic import atomic_file
from vidence.v1 import maintenance_pb2 as api
from vidence.v1 import video_pb2

_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.05, 1


@dataclass(frozen=True)
class Reindexing:
    """A reindex with another model, quality or vocabulary. The counts are of videos."""

    model: str
    waiting: int
    done: int
    failed: int
    failures: tuple[str, ...]  # the first few
    stuck: bool  # only the failures keep the library from switching


@dataclass(frozen=True)
class Concept:
    name: str
    description: str
    images: int  # that it was trained from
    own: bool


@dataclass(frozen=True)
class Finding:
    problem: str
    repairing: bool
    video_id: str  # of the video that is queued again, if any


@dataclass(frozen=True)
class Checkup:
    videos: int
    findings: tuple[Finding, ...]


OnReindexing = Callable[[Reindexing], None]


class MaintenanceCalls(Connected):
    def reindex(
        self,
        *,
        model: AnyPath | None = None,
        quality: Quality | None = None,
        force: bool = False,
        wait: bool = True,
        on_progress: OnReindexing | None = None,
    ) -> None:
        """Move to the model in a folder, to the "default" one, or to another quality. With neither, resume.

        Searches use the old index until the new one is whole. `force` switches even if videos fail.
        """
        request = api.ReindexRequest(
            model=b"default" if model == "default" else canonical(model) if model else b"",
            quality=enum_number(video_pb2.Quality, quality) if quality else video_pb2.QUALITY_UNSPECIFIED,
            force=force,
        )
        self._connection.call(self._connection.maintenance.Reindex, request, patient=True)
        if wait:
            self._wait(on_progress)

    def reindexing(self) -> Reindexing | None:
        found = self._connection.call(self._connection.maintenance.GetReindex, api.GetReindexRequest())
        return from_message(Reindexing, found, failures=tuple(found.failures)) if found.moving else None

    def cancel_reindex(self) -> bool:
        """Say whether one was under way."""
        return self._connection.call(
            self._connection.maintenance.CancelReindex, api.CancelReindexRequest()
        ).cancelled

    def _wait(self, on_progress: OnReindexing | None) -> None:
        pause = _FIRST_POLL_SECONDS
        while now := self.reindexing():
            if now.stuck:
                raise NotReady(
                    f"{now.failed:,} of {now.failed + now.done:,} videos could not be indexed again, so "
                    "searches still use the old index. Put that right and run 'vidence reindex', or add "
                    f"--force to switch without them, or --cancel. {' '.join(now.failures[:3])}"
                )
            if on_progress:
                on_progress(now)
            time.sleep(pause)
            pause = min(1.2 * pause, _LAST_POLL_SECONDS)

    def concepts(self) -> list[Concept]:
        listed = self._connection.call(
            self._connection.maintenance.ListConcepts, api.ListConceptsRequest(), patient=True
        )
        return [from_message(Concept, concept) for concept in listed.concepts]

    def add_concepts(
        self, concepts: Iterable[str] | Mapping[str, str], *, on_progress: OnReindexing | None = None
    ) -> None:
        """Names, or descriptions by name. They are applied to the library with no new decoding."""
        names = [concepts] if isinstance(concepts, str) else concepts
        described = concepts if isinstance(concepts, Mapping) else {}
        added = [
            api.Concept(name=wire_text(name), description=wire_text(described.get(name, "")))
            for name in names
        ]
        self._change(api.ChangeConceptsRequest(add=added), on_progress)

    def train_concepts(
        self, images: Mapping[str, Iterable[AnyPath]], *, on_progress: OnReindexing | None = None
    ) -> list[str]:
        """Train a concept of each name from its images. Return a sentence for each image left out."""
        listed = {name: list(paths) for name, paths in images.items()}
        if (count := sum(map(len, listed.values()))) > limits.TRAINING_IMAGES:
            raise InvalidInput(
                f"There are {count:,} training images, and the limit is {limits.TRAINING_IMAGES:,}."
            )
        request, paths_by_id, problems = api.ChangeConceptsRequest(), {}, []
        for name, paths in listed.items():
            concept = request.add.add(name=wire_text(name))
            for path in paths:
                try:
                    concept.file_ids.append(uploaded_file(self._connection, path).file_id)
                    paths_by_id[concept.file_ids[-1]] = os.fspath(path)
                except InvalidInput as error:
                    problems.append(str(error))
            if not concept.file_ids:
                raise InvalidInput(f"The concept '{name}' has no images that can be read.")
        unreadable = self._change(request, on_progress).unreadable
        return problems + [f"{paths_by_id[file_id]}: {reason}" for file_id, reason in unreadable.items()]

    def remove_concepts(self, *names: str, on_progress: OnReindexing | None = None) -> None:
        self._change(api.ChangeConceptsRequest(remove=map(wire_text, names)), on_progress)

    def _change(
        self, request: api.ChangeConceptsRequest, on_progress: OnReindexing | None
    ) -> api.ChangeConceptsResponse:
        response = self._connection.call(self._connection.maintenance.ChangeConcepts, request, patient=True)
        self._wait(on_progress)
        return response

    def backup(self, path: AnyPath, *, replace: bool = False) -> None:
        """Write the library as it stands to a zip file. Files that are indexed in place are not in it."""
        target = Path(os.path.expanduser(path)).absolute()
        if target.is_dir():
            raise InvalidInput(
                f"{target} is a folder: name the file to write, such as {target / 'vidence.zip'}."
            )
        if target.exists() and not replace:
            raise InvalidInput(f"{target} exists already: give another name, or --replace.")
        request = api.BackupRequest(scratch_folder=b"" if self._connection.server else bytes(target.parent))
        with atomic_file(target) as file:
            for response in self._connection.stream(self._connection.maintenance.Backup, request):
                file.write(response.chunk)

    def restore(self, path: AnyPath, *, replace: bool = False) -> int:
        """Make this library what a backup holds, and return its number of videos. Not with `server`."""
        request = api.RestoreRequest(path=canonical(path), replace=replace)
        return self._connection.call(self._connection.maintenance.Restore, request).videos

    def doctor(self, *, repair: bool = True, rebuild_indexes: bool = False) -> Checkup:
        """A damaged record's video is queued again, and `retry` waits for it."""
        request = api.DoctorRequest(check_only=not repair, rebuild_indexes=rebuild_indexes)
        responses = list(self._connection.stream(self._connection.maintenance.Doctor, request))
        findings = (from_message(Finding, finding) for response in responses for finding in response.findings)
        return Checkup(sum(response.checked for response in responses), tuple(findings))
