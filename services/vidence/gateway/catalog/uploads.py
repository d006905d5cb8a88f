"""Enters an upload whose bytes are durable."""

import dataclasses
import hashlib
import json
import time
from collections.abc import Mapping

from sqlalchemy import Connection, func, select

from vidence.common.errors import Conflict, NotReady, TimedOut
from vidence.common.runtime.access import caller
from vidence.common.sources.walk import is_gone
from vidence.gateway.catalog import changes, customers, dates, edits, garbage, jobs, tracks
from vidence.gateway.catalog.lookup import keys_where, read_videos, tagged
from vidence.gateway.catalog.schema import receipts, videos
from vidence.v1.library_pb2 import UploadHeader, UploadVideoResponse
from vidence.v1.video_pb2 import STATE_SEARCHABLE

# A longer one may not fit in a row of PostgreSQL's index, and is stored as a hash.
_MAX_RECEIPT_KEY = 2_000


def enter(connection: Connection, header: UploadHeader, content: jobs.Content) -> UploadVideoResponse | None:
    """Content with no `upload` is only a hash so far: then return None if its bytes are needed.

    The upload's folder is on the garbage list, and comes off it only if the video needs these bytes.
    """
    # What the operator tags for a customer is that customer's own, and so takes nothing from another.
    customer = caller.get().confined_to or customers.among(connection, header.tags)
    # Customers choose their keys with no knowledge of each other.
    receipt_key = json.dumps([dict(customer), header.idempotency_key])
    spellings = [receipt_key]
    if len(receipt_key) > _MAX_RECEIPT_KEY:
        spellings.append(
            receipt_key := customers.mark(customer) + hashlib.sha256(receipt_key.encode()).hexdigest()
        )
    receipt = connection.execute(select(receipts).where(receipts.c.idempotency_key.in_(spellings))).first()
    if receipt is not None:
        if receipt.content_hash not in {"", content.content_hash} or header.video_id not in {
            "",
            receipt.video_id,
        }:
            raise Conflict(f"header.idempotency_key '{header.idempotency_key}' was used for another upload.")
        if not keys_where(connection, (videos.c.key == receipt.video_key) & tagged(customer, of_few=True)):
            raise NotReady(
                f"header.idempotency_key was used for {receipt.video_id}, which has been deleted since."
            )
        return _response(connection, receipt.video_key, receipt.cursor, known=True)

    cursor = changes.head(connection)
    key = (
        _replaced(connection, header.video_id, customer)
        if header.video_id
        else _repeated(connection, content, customer)
    )
    known = key is not None and _latest(connection, key).content_hash == content.content_hash
    if not (known or content.upload):
        return None
    if key is None:
        key = _add(
            connection, header.video_id or _derived_id(connection, content, customer), content, customer
        )
        edits.write_tags(connection, key, header.tags)
        dates.note(connection, key, dates.in_sidecar(header.sidecar_date))
        _queue(connection, key, content, header.quality)
    else:
        edits.tag_video(connection, key, header.tags)
        dates.revise(connection, key, dates.in_sidecar(header.sidecar_date))
        if known:
            jobs.ensure_indexed(connection, key, header.quality)
        else:
            generation = _latest(connection, key).generation + 1
            _queue(connection, key, dataclasses.replace(content, generation=generation), header.quality)
    tracks.pursue(connection, header.tracks, [key], retrying=True)
    response = _response(connection, key, cursor, known=known)
    if header.idempotency_key:
        video_id = customers.unmarked(response.video.video_id)
        stored = {"video_key": key, "video_id": video_id, "content_hash": content.content_hash}
        connection.execute(receipts.insert(), {"idempotency_key": receipt_key, "cursor": cursor, **stored})
    return response


def forget_receipts(connection: Connection, customer: Mapping[str, str]) -> None:
    for start in (json.dumps([dict(customer), ""])[:-2], customers.mark(customer)):
        # SQLite's LIKE would take ACME's for acme's.
        connection.execute(
            receipts.delete().where(func.substr(receipts.c.idempotency_key, 1, len(start)) == start)
        )


def _response(connection: Connection, key: int, cursor: int, *, known: bool) -> UploadVideoResponse:
    return UploadVideoResponse(video=read_videos(connection, [key])[key], cursor=cursor, known=known)


def _derived_id(connection: Connection, content: jobs.Content, customer: Mapping[str, str]) -> str:
    """A customer's id must not tell whether another customer has the same video."""
    if not customer:
        return edits.free_id(connection, content.content_hash)
    return edits.free_id(connection, hashlib.sha256(f"{customer}{content.content_hash}".encode()).hexdigest())


def _add(connection: Connection, video_id: str, content: jobs.Content, customer: Mapping[str, str]) -> int:
    mark, is_taken = customers.mark(customer), _is_taken(connection, video_id)
    if is_taken and _is_taken(connection, video_id + mark):
        raise Conflict(f"header.video_id '{video_id}' is still that of a video which was handed to another.")
    uploader = mark if is_taken or caller.get().confined_to else None
    return edits.add_video(connection, video_id + mark * is_taken, content, uploader)


def _is_taken(connection: Connection, stored_id: str) -> bool:
    return bool(keys_where(connection, videos.c.video_id == stored_id))


def _repeated(connection: Connection, content: jobs.Content, customer: Mapping[str, str]) -> int | None:
    """The video that an upload with no id is. The operator cannot rely on one that a customer has sent."""
    own = tagged(customer, of_few=True) if customer else videos.c.uploader.is_(None)
    usable = own & (videos.c.upload.is_not(None) | (videos.c.state == STATE_SEARCHABLE))
    for key in keys_where(connection, (videos.c.content_hash == content.content_hash) & usable):
        latest = _latest(connection, key)
        # With no id the caller means this content, and must not undo a replacement that is under way.
        if latest.content_hash == content.content_hash and (latest.upload or _can_be_read(connection, key)):
            return key
    return None


def _can_be_read(connection: Connection, key: int) -> bool:
    """The upload may be the last copy of a file that has gone since it was scanned."""
    path = jobs.source_of(connection, key, None).file.path
    return bool(path) and not is_gone(path)


def _replaced(connection: Connection, video_id: str, customer: Mapping[str, str]) -> int | None:
    """The video that has this id for this customer, or that the operator is handing to it."""
    named = videos.select().where(videos.c.video_id.in_(customers.stored_ids(video_id, customer)))
    for video in connection.execute(
        named.order_by(videos.c.video_id != video_id + customers.mark(customer))
    ).all():
        owner = edits.customer_of(connection, video.key)
        if customer.items() <= owner.items() or not (owner or caller.get().confined_to):
            if not video.upload:
                raise Conflict(f"header.video_id '{video_id}' is that of a file which is indexed in place.")
            if video.uploader and owner and not customer:
                listed = ", ".join(map("=".join, owner.items()))
                raise Conflict(
                    f"header.video_id '{video_id}' was chosen by {listed}: give that tag to replace it."
                )
            return int(video.key)
    return None


def _latest(connection: Connection, key: int) -> jobs.Content:
    return jobs.Content.of(jobs.job_row(connection, key) or jobs.video_row(connection, key))


def _queue(connection: Connection, key: int, content: jobs.Content, quality: int) -> None:
    if not garbage.keep(connection, str(content.upload)):
        raise TimedOut("The upload took so long that it was given up: send it again.")
    connection.execute(videos.update().where(videos.c.key == key).values(stored_at=time.time()))
    jobs.queue(connection, key, content, quality)
