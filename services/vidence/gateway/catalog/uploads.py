"""Enters an upload whose bytes are durable."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping

from sqlalchemy import Connection, select

from vidence.common.errors import Conflict, NotReady, TimedOut
from vidence.gateway.catalog import changes, edits, garbage, jobs
from vidence.gateway.catalog.lookup import keys_where, read_videos, tagged
from vidence.gateway.catalog.schema import receipts, videos
from vidence.v1.library_pb2 import UploadHeader, UploadVideoResponse
from vidence.v1.video_pb2 import STATE_SEARCHABLE


def enter(
    connection: Connection, header: UploadHeader, content: jobs.Content, confined_to: Mapping[str, str]
) -> UploadVideoResponse | None:
    """Content with no `upload` is only a hash so far: then return None if its bytes are needed.

    The upload's folder is on the garbage list, and comes off it only if the video needs these bytes.
    """
    # Customers choose their keys with no knowledge of each other.
    receipt_key = json.dumps([dict(confined_to), header.idempotency_key])
    receipt = connection.execute(select(receipts).where(receipts.c.idempotency_key == receipt_key)).first()
    if receipt is not None:
        if receipt.content_hash != content.content_hash or header.video_id not in {"", receipt.video_id}:
            raise Conflict(f"header.idempotency_key '{header.idempotency_key}' was used for another upload.")
        if not keys_where(connection, (videos.c.key == receipt.video_key) & tagged(confined_to)):
            raise NotReady(f"This upload was stored as {receipt.video_id}, which has been deleted since.")
        return _response(connection, receipt.video_key, receipt.cursor, known=True)

    cursor = changes.head(connection)
    key = _existing(connection, header.video_id, content, confined_to)
    known = key is not None and _latest(connection, key).content_hash == content.content_hash
    if not (known or content.upload):
        return None
    if key is None:
        key = edits.add_video(
            connection, header.video_id or _derived_id(connection, content, confined_to), content
        )
        edits.write_tags(connection, key, header.tags)
        _queue(connection, key, content, header.quality)
    else:
        edits.tag_video(connection, key, header.tags)
        if known:
            jobs.ensure_indexed(connection, key, header.quality)
        else:
            generation = _latest(connection, key).generation + 1
            _queue(connection, key, dataclasses.replace(content, generation=generation), header.quality)
    response = _response(connection, key, cursor, known=known)
    if header.idempotency_key:
        stored = {"video_key": key, "video_id": response.video.video_id, "content_hash": content.content_hash}
        connection.execute(receipts.insert(), {"idempotency_key": receipt_key, "cursor": cursor, **stored})
    return response


def _response(connection: Connection, key: int, cursor: int, *, known: bool) -> UploadVideoResponse:
    return UploadVideoResponse(video=read_videos(connection, [key])[key], cursor=cursor, known=known)


def _derived_id(connection: Connection, content: jobs.Content, confined_to: Mapping[str, str]) -> str:
    """A customer's id must not tell whether another customer has the same video."""
    if not confined_to:
        return edits.free_id(connection, content.content_hash)
    return edits.free_id(
        connection, hashlib.sha256(f"{confined_to}{content.content_hash}".encode()).hexdigest()
    )


def _existing(
    connection: Connection, video_id: str, content: jobs.Content, confined_to: Mapping[str, str]
) -> int | None:
    """The video that this upload replaces or repeats."""
    own_upload = videos.c.upload.is_not(None) & tagged(confined_to)
    if not video_id:
        usable = tagged(confined_to) & (videos.c.upload.is_not(None) | (videos.c.state == STATE_SEARCHABLE))
        # With no id the caller means this content, and must not undo a replacement that is under way.
        keys = keys_where(connection, (videos.c.content_hash == content.content_hash) & usable)
        return next(
            (key for key in keys if _latest(connection, key).content_hash == content.content_hash), None
        )
    if keys := keys_where(connection, (videos.c.video_id == video_id) & own_upload):
        return keys[0]
    if keys_where(connection, videos.c.video_id == video_id):
        raise Conflict(f"header.video_id '{video_id}' is taken by a video that this upload may not replace.")
    return None


def _latest(connection: Connection, key: int) -> jobs.Content:
    return jobs.Content.of(jobs.job_row(connection, key) or jobs.video_row(connection, key))


def _queue(connection: Connection, key: int, content: jobs.Content, quality: int) -> None:
    if not garbage.keep(connection, str(content.upload)):
        raise TimedOut("The upload took so long that it was given up: send it again.")
    jobs.queue(connection, key, content, quality)
