"""Checks examples, and finds the video or file that each one names."""

import math
from collections.abc import Sequence

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.gateway import validation
from vidence.gateway.catalog import jobs, lookup
from vidence.gateway.catalog.events import Judgment
from vidence.gateway.context import Library
from vidence.gateway.search import example_files
from vidence.v1.search_pb2 import Example


def judgments(library: Library, like: Sequence[Example], unlike: Sequence[Example]) -> list[Judgment]:
    """In order, without repeats."""
    _check_count(len(like) + len(unlike))
    given = [(example, True) for example in like] + [(example, False) for example in unlike]
    found = list(dict.fromkeys(_judgment(library, example, relevant) for example, relevant in given))
    positives: dict[str, list[Judgment]] = {}
    for judgment in found:
        if judgment.relevant:
            positives.setdefault(judgment.source, []).append(judgment)
        elif any(_contradicts(judgment, positive) for positive in positives.get(judgment.source, ())):
            raise InvalidInput(f"{judgment.label} is both a positive and a negative example.")
    return found


def revised(earlier: Sequence[Judgment], later: Sequence[Judgment]) -> list[Judgment]:
    """A later judgment of a video replaces all earlier ones of that video."""
    replaced = {judgment.source for judgment in later}
    merged = [*(judgment for judgment in earlier if judgment.source not in replaced), *later]
    _check_count(len(merged))
    return merged


def _check_count(count: int) -> None:
    if count > limits.EXAMPLES:
        raise InvalidInput(f"There are {count:,} examples, and the limit is {limits.EXAMPLES:,}.")


def _contradicts(negative: Judgment, positive: Judgment) -> bool:
    """A wanted video may have an unwanted moment, but nothing that is wanted can lie in the unwanted."""
    (start, end), (wanted_start, wanted_end) = negative.extent_seconds, positive.extent_seconds
    return start <= wanted_start and wanted_end <= end


def _judgment(library: Library, example: Example, relevant: bool) -> Judgment:
    validation.check_text("An example's name", example.name, limits.NAME_CHARACTERS)
    start, end = _times(example)
    match example.WhichOneof("source"):
        case "video":
            validation.check_reference("An example", example.video)
            with library.catalog.reading() as connection:
                key = lookup.resolve(connection, example.video)
                video = jobs.video_row(connection, key)
            return Judgment(relevant, start, end, video.name, key, video.video_id, video.generation)
        case "file_id":
            file_id = example.file_id
            example_files.check_kept(library, file_id)
        case "content":
            file_id = example_files.store(library, [example.content])
        case _:
            raise InvalidInput("An example needs a video, a file_id or content.")
    name, folder = example.name or "example", example_files.folder(file_id)
    return Judgment(relevant, start, end, name, file_id=file_id, folder=folder)


def _times(example: Example) -> tuple[float | None, float | None]:
    start = example.start_seconds if example.HasField("start_seconds") else None
    end = example.end_seconds if example.HasField("end_seconds") else None
    name = example.name or example.video or "an example"
    if not all(0 <= time < math.inf for time in (start, end) if time is not None):
        raise InvalidInput(f"The times in {name} must be seconds from its start.")
    if end is None:
        return start, None
    start = start or 0.0
    if end < start:
        raise InvalidInput(f"The span {start:g}-{end:g} of {name} ends before it starts.")
    return start, end if end > start else None
