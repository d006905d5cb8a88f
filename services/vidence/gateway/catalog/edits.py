"""Adding, tagging and deleting videos."""

import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from vidence.common import limits
from vidence.common.errors import InvalidInput, NotReady
from vidence.gateway.catalog import customers, events, garbage, jobs
from vidence.gateway.catalog.changes import log_change
from vidence.gateway.catalog.schema import changes, library, receipts, tags, videos
from vidence.internal.v1.detector_pb2 import DescribeResponse
from vidence.v1.library_pb2 import CHANGE_KIND_DELETED, CHANGE_KIND_UPDATED
from vidence.v1.video_pb2 import STATE_PENDING

_ID_CHARACTERS = 16


def pin_model(connection: Connection, model: DescribeResponse) -> None:
    """The first model to index a library is the only one that may add to it, until it is reindexed."""
    values = {"model": model.model, "image_size": model.image_size, "vocabulary": model.vocabulary}
    connection.execute(library.update().where(library.c.model == "").values(values))


def note_model_advice(connection: Connection) -> None:
    connection.execute(library.update().values(model_advised=True))


def check_model(pinned: str, running: str) -> None:
    if pinned != running:
        raise NotReady(
            f"The library is indexed with {pinned}, but the detector runs {running}: run 'vidence reindex'."
        )


def free_id(connection: Connection, content_hash: str) -> str:
    """Derive an id from the content alone, so that indexing the same files twice gives the same ids."""
    for attempt in itertools.count():
        digest = hashlib.sha256(f"{content_hash}{attempt}".encode()).hexdigest() if attempt else content_hash
        if not connection.scalar(select(videos.c.key).where(videos.c.video_id == digest[:_ID_CHARACTERS])):
            break
    return digest[:_ID_CHARACTERS]


def add_video(
    connection: Connection, video_id: str, content: jobs.Content, uploader: str | None = None
) -> int:
    """Add a video, and return its key. The caller queues it."""
    values = {
        "video_id": video_id,
        "uploader": uploader,
        "state": STATE_PENDING,
        **dataclasses.asdict(content),
    }
    key: int = connection.execute(videos.insert().returning(videos.c.key), values).scalar_one()
    return key


def tags_of(connection: Connection, key: int) -> dict[str, str]:
    rows = connection.execute(select(tags.c.name, tags.c.value).where(tags.c.video_key == key))
    return {row.name: row.value for row in rows}


def customer_of(connection: Connection, key: int) -> dict[str, str]:
    return customers.among(connection, tags_of(connection, key))


def write_tags(
    connection: Connection, key: int, added: Mapping[str, str], removed: Iterable[str] = ()
) -> bool:
    """Change a video's tags, and say whether any differ now. The caller logs that."""
    before, removed = tags_of(connection, key), set(removed)
    after = {name: value for name, value in before.items() if name not in removed} | dict(added)
    if after == before:
        return False
    if len(after) > limits.TAGS_PER_VIDEO:
        raise InvalidInput(
            f"A video may have {limits.TAGS_PER_VIDEO} tags, and this would make {len(after)}."
        )
    if not before.items() <= after.items():
        events.drop_probes(connection, key, only_confined=True)  # it may have left their owner's sight
    connection.execute(tags.delete().where(tags.c.video_key == key))
    if after:
        connection.execute(
            tags.insert(), [{"video_key": key, "name": n, "value": v} for n, v in after.items()]
        )
    return True


def tag_video(
    connection: Connection, key: int, added: Mapping[str, str], removed: Iterable[str] = ()
) -> None:
    customer = customer_of(connection, key)
    if write_tags(connection, key, added, removed):
        cursor = log_change(connection, CHANGE_KIND_UPDATED, key)
        if customer and customer != customer_of(connection, key):
            _note_former_customer(connection, cursor, customer)


def _note_former_customer(connection: Connection, cursor: int, customer: Mapping[str, str]) -> None:
    """The customer no longer sees the video, and must still be told of this change."""
    connection.execute(changes.update().where(changes.c.cursor == cursor).values(last_tags=customer))


def delete_video(connection: Connection, key: int) -> None:
    video = jobs.video_row(connection, key)
    cursor = log_change(connection, CHANGE_KIND_DELETED, key)
    _note_former_customer(connection, cursor, customer_of(connection, key))
    connection.execute(receipts.update().where(receipts.c.video_key == key).values(content_hash=""))
    jobs.cancel(connection, key)
    events.drop_probes(connection, key)
    connection.execute(videos.delete().where(videos.c.key == key))
    garbage.release_records(connection, video.content_hash, (video.record or {}).values())
    if video.upload:
        garbage.release(connection, video.upload)
