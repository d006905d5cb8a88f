"""What a caller typed, as the wire takes it."""

import os
from collections.abc import Iterable

from vidence.client.values import AnyPath, Filter
from vidence.common.sources.walk import canonical, printable
from vidence.v1 import library_pb2 as api


def wire_phrases(phrases: str | Iterable[str]) -> list[str]:
    return [wire_text(it) for it in ([phrases] if isinstance(phrases, str) else phrases) if it]


def wire_text(text: str) -> str:
    """Command-line arguments can hold bytes that are no text, which protobuf would refuse."""
    return printable(text.encode(errors="surrogateescape"))


def reference(video: AnyPath) -> str:
    name = os.fspath(video)
    return printable(canonical(name)) if os.sep in name else wire_text(name)


def selection(videos: Iterable[AnyPath], where: Filter) -> api.Selection:
    return api.Selection(videos=map(reference, videos), filter=where.to_message())


def wire_tracks(tracks: str | Iterable[str]) -> list[str]:
    """Names in a list, or with commas between them."""
    return [name for it in wire_phrases(tracks) for name in it.replace(",", " ").split()]
