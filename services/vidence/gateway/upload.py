"""Receives one streamed upload."""

import hashlib
import re
import uuid
from collections.abc import Iterator, Mapping
from typing import IO

from vidence.common import blob_keys, limits
from vidence.common.errors import Exhausted, InvalidInput
from vidence.gateway import validation
from vidence.gateway.catalog import garbage, uploads
from vidence.gateway.catalog.jobs import Content
from vidence.gateway.catalog.lookup import read_videos
from vidence.gateway.library import Library
from vidence.v1.library_pb2 import UploadHeader, UploadVideoRequest, UploadVideoResponse

# If the gateway dies in mid-upload, what it had written is erased after this long.
_ABANDONED_SECONDS = 24 * 3600


def read_header(requests: Iterator[UploadVideoRequest], max_bytes: int) -> UploadHeader:
    first = next(requests, None)
    if first is None or not first.HasField("header"):
        raise InvalidInput("The first message of an upload must be its header.")
    header = first.header
    if header.video_id and not re.fullmatch(
        rf"[\w.:-]{{1,{limits.ID_CHARACTERS}}}", header.video_id, re.ASCII
    ):
        raise InvalidInput(
            f"header.video_id must be up to {limits.ID_CHARACTERS} letters, digits and any of _.:-"
        )
    validation.check_text("header.name", header.name, limits.NAME_CHARACTERS)
    validation.check_text("header.idempotency_key", header.idempotency_key, limits.NAME_CHARACTERS)
    validation.check_tags("header.tags", header.tags)
    header.quality = validation.quality_or_default("header.quality", header.quality)
    if header.size_bytes <= 0:
        raise InvalidInput("header.size_bytes must be the size of the file, and the file cannot be empty.")
    if header.size_bytes > max_bytes:
        raise Exhausted(f"header.size_bytes is {header.size_bytes:,}, and the limit is {max_bytes:,}.")
    return header


def receive(
    library: Library,
    header: UploadHeader,
    requests: Iterator[UploadVideoRequest],
    confined_to: Mapping[str, str],
) -> UploadVideoResponse:
    catalog, blobs, folder = library.catalog, library.runtime.blobs, f"uploads/{uuid.uuid4().hex}"
    with catalog.writing() as connection:
        garbage.release(connection, folder, after_seconds=_ABANDONED_SECONDS)
    try:
        with blobs.writer(blob_keys.upload(folder)) as file:
            content_hash = _copy(requests, file, header.size_bytes)
        content = Content(
            1, content_hash, header.size_bytes, header.name or header.video_id or "upload", folder
        )
        with catalog.writing() as connection:
            key, cursor = uploads.enter(connection, header, content, confined_to)
            response = UploadVideoResponse(video=read_videos(connection, [key])[key], cursor=cursor)
            garbage.hasten(connection, folder)
    except Exception:
        # Only the catalog knows whether a commit that raised went through, so it decides what is erased.
        with catalog.writing() as connection:
            garbage.hasten(connection, folder)
        library.collect_garbage()
        raise
    return response


def _copy(requests: Iterator[UploadVideoRequest], file: IO[bytes], size_bytes: int) -> str:
    digest, received = hashlib.sha256(), 0
    for request in requests:
        if request.HasField("header"):
            raise InvalidInput("An upload has one header, and a second one came.")
        chunk = request.chunk
        received += len(chunk)
        if received > size_bytes:
            raise InvalidInput(f"The chunks hold more than header.size_bytes, which is {size_bytes:,}.")
        digest.update(chunk)
        file.write(chunk)
    if received < size_bytes:
        raise InvalidInput(
            f"The upload ended after {received:,} bytes, but header.size_bytes is {size_bytes:,}."
        )
    return digest.hexdigest()
