"""Examples as a caller gives them, and as the wire takes them."""

import functools
import itertools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import IO, Self

from vidence.client.connection import Connection
from vidence.client.references import reference, wire_text
from vidence.client.values import AnyPath
from vidence.common.errors import InvalidInput, NotFound
from vidence.v1 import search_pb2
from vidence.v1.library_pb2 import GetVideoRequest

_CHUNK_BYTES = 2**20
_TIME = r"\s*((?:\d+:){0,2}(?:\d+\.?\d*|\.\d+))s?\s*"
_MARK = re.compile(rf"(.+)@{_TIME}(?:[-–]{_TIME})?", re.DOTALL)


@dataclass(frozen=True)
class Example:
    """A library video's id or name, any video or image file, or the bytes of one.

    A start alone marks the microshot at that time, and with an end it marks a span.
    """

    source: AnyPath | bytes
    start_seconds: float | None = None
    end_seconds: float | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """From X, X@12.5, X@10-20 or X@1:05-1:10."""
        if os.path.exists(text) or not (mark := _MARK.fullmatch(text)):
            return cls(text)
        return cls(mark[1], _seconds(mark[2]), _seconds(mark[3]) if mark[3] else None)


AnyExample = Example | AnyPath | bytes
Examples = AnyExample | Iterable[AnyExample]


def _seconds(clock: str) -> float:
    return functools.reduce(lambda total, part: 60 * total + float(part), clock.split(":"), 0.0)


def wire_examples(connection: Connection, examples: Examples) -> list[search_pb2.Example]:
    """Uploads each file that the library does not hold, once."""
    locate = functools.cache(functools.partial(_located, connection))
    messages = []
    for given in [examples] if isinstance(examples, Example | str | bytes | os.PathLike) else examples:
        if isinstance(given, str):
            example = Example.parse(given)
        else:
            example = given if isinstance(given, Example) else Example(given)
        message = search_pb2.Example(start_seconds=example.start_seconds, end_seconds=example.end_seconds)
        source = example.source
        message.MergeFrom(locate(source if isinstance(source, bytes) else os.path.expanduser(source)))
        messages.append(message)
    return messages


def _located(connection: Connection, source: AnyPath | bytes) -> search_pb2.Example:
    if isinstance(source, bytes):
        return _uploaded(connection, BytesIO(source), "example")
    if not os.path.isfile(source):
        if os.path.exists(source):
            raise InvalidInput(f"The example {os.fspath(source)} is not a video or image file.")
        return search_pb2.Example(video=reference(source))
    with suppress(NotFound, InvalidInput):
        request = GetVideoRequest(video=reference(os.path.abspath(source)))
        video = connection.call(connection.library.GetVideo, request).video
        if video.microshots and video.size_bytes == os.path.getsize(source):
            return search_pb2.Example(video=video.video_id)
    return uploaded_file(connection, source)


def uploaded_file(connection: Connection, source: AnyPath) -> search_pb2.Example:
    try:
        with open(os.path.expanduser(source), "rb") as file:
            return _uploaded(connection, file, wire_text(os.path.basename(source)))
    except OSError as error:
        raise InvalidInput(f"The example {os.fspath(source)} cannot be read: {error.strerror}.") from None


def _uploaded(connection: Connection, file: IO[bytes], name: str) -> search_pb2.Example:
    chunks = (search_pb2.UploadExampleRequest(chunk=it) for it in iter(lambda: file.read(_CHUNK_BYTES), b""))
    first = search_pb2.UploadExampleRequest(size_bytes=file.seek(0, os.SEEK_END))
    file.seek(0)
    try:
        return search_pb2.Example(
            file_id=connection.send(
                connection.search.UploadExample, itertools.chain([first], chunks)
            ).file_id,
            name=name,
        )
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error}") from None
