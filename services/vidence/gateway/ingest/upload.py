"""Receives one streamed upload."""

import dataclasses
import hashlib
import re
import uuid
from collections.abc import Iterator
from typing import IO

from vidence.common import limits
from vidence.common.errors import Exhausted, InvalidInput
from vidence.common.storage import blob_keys
from vidence.gateway import validation
from vidence.gateway.catalog import garbage, uploads
from vidence.gateway.catalog.jobs import Content
from vidence.gateway.context import Library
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
    if not re.fullmatch(r"([0-9a-f]{64})?", header.content_hash):
        raise InvalidInput("header.content_hash must be a SHA-256 in lower-case hexadecimal.")
    validation.check_tags("header.tags", header.tags)
    validation.check_timestamp("header.sidecar_date", header.sidecar_date.time)
    header.quality = validation.quality_or_default("header.quality", header.quality)
    if header.size_bytes <= 0:
        raise InvalidInput("header.size_bytes must be the size of the file, and the file cannot be empty.")
    if header.size_bytes > max_bytes:
        raise Exhausted(f"header.size_bytes is {header.size_bytes:,}, and the limit is {max_bytes:,}.")
    return header


def receive(
    library: Library, header: UploadHeader, requests: Iterator[UploadVideoRequest]
) -> UploadVideoResponse:
    catalog, blobs, folder = library.catalog, library.runtime.blobs, f"uploads/{uuid.uuid4().hex}"
    content = Content(1, header.content_hash, header.size_bytes, header.name or header.video_id or "upload")
    with catalog.writing() as connection:
        if header.content_hash and (response := uploads.enter(connection, header, content)):
            return response
        garbage.release(connection, folder, after_seconds=_ABANDONED_SECONDS)
    try:
        with blobs.writer(blob_keys.upload(folder)) as file:
            content = dataclasses.replace(content, content_hash=_copy(requests, file, header), upload=folder)
        with catalog.writing() as connection:
            response = uploads.enter(connection, header, content)
            garbage.hasten(connection, folder)
    except Exception:
        # Only the catalog knows whether a commit that raised went through, so it decides what is erased.
        with catalog.writing() as connection:
            garbage.hasten(connection, folder)
        library.collect_garbage()
        raise
    assert response is not None
    return response


def _copy(requests: Iterator[UploadVideoRequest], file: IO[bytes], header: UploadHeader) -> str:
    digest, received, size_bytes = hashlib.sha256(), 0, header.size_bytes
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
    if header.content_hash not in {"", digest.hexdigest()}:
        raise InvalidInput(
            "The chunks do not have the SHA-256 in header.content_hash: the file may have changed."
        )
    return digest.hexdigest()
