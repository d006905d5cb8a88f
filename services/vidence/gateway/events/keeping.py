"""Leaves events the footage of their examples when those videos are removed from the library."""

from collections.abc import Callable, Collection

from vidence.common.errors import Damaged, InvalidInput, NotReady
from vidence.gateway.catalog import dependents, events, jobs
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.search import example_files, example_frames, footage


def keep_examples(library: Library, keys: Collection[int]) -> Callable[[Connection], None]:
    """Copy the judged frames of these videos, and return what makes the events refer to the copies."""
    with library.catalog.reading() as connection:
        judged = dependents.judgments_of(connection, keys)
    copies = [(judgment, *_copy(library, judgment)) for judgment in judged]

    def detach(connection: Connection) -> None:
        for judgment, file_id, folder in copies:
            dependents.detach(connection, judgment, file_id, folder)

    return detach


def _copy(library: Library, judgment: AnyRow) -> tuple[str, str]:
    """The copy gets the id that the video's file would have as an outside example."""
    with library.catalog.writing() as connection:
        video = jobs.video_row(connection, judgment.video_key)
        folder = example_files.folder(video.content_hash, judgment.owner)
        events.release_file(connection, folder, judgment.owner)
    try:
        part = footage.part_of(library, video, judgment.start_seconds, judgment.end_seconds)
        example_frames.keep(library, part, folder)
    except (InvalidInput, Damaged) as error:
        raise NotReady(
            f"Nothing was removed, because the example {video.name} cannot be kept. {error}"
        ) from None
    example_files.mark_whole(library, folder)
    return video.content_hash, folder
