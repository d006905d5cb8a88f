"""Joins the segments of a recording that a request needs into a file, which is then read like any other."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

from vidence.common.storage import blob_keys, segments
from vidence.common.storage.blobs import Blobs
from vidence.common.storage.segments import Segment
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.rendition_pb2 import Rendition

# Decoding starts at the I-frame before a time, and cameras leave at most about this long between two.
_LEAD_SECONDS = 20
_TAIL_SECONDS = 2


@contextmanager
def joined(blobs: Blobs, request: DecodeRequest) -> Iterator[DecodeRequest]:
    """Yield the same request, of a temporary file."""
    folder = blob_keys.folder_of(request.source.blob)
    stored, local = segments.listed(blobs, folder), DecodeRequest()
    local.CopyFrom(request)
    if request.rendition.kind == Rendition.KIND_BYTES:
        before = [it for it in stored if it.end_bytes <= request.rendition.offset_bytes]
        keys = [it.key(folder) for it in stored[len(before) : len(before) + 1]]
        if before:
            local.rendition.offset_bytes -= before[-1].end_bytes
        else:
            keys.insert(0, request.source.blob)
    else:
        keys = [request.source.blob, *(it.key(folder) for it in _needed(stored, request))]
    with tempfile.NamedTemporaryFile(prefix="vidence-") as file:
        for key in keys:
            with blobs.local_file(key) as path, path.open("rb") as part:
                shutil.copyfileobj(part, file)
        file.flush()
        local.source.file.path = os.fsencode(file.name)
        yield local


def _needed(stored: Sequence[Segment], request: DecodeRequest) -> Sequence[Segment]:
    """Each segment has its own timestamps, so those between may be left out. The first sets the clock."""
    if request.HasField("rendition") or request.HasField("span"):
        part = request.rendition if request.HasField("rendition") else request.span
        start, end = part.start_seconds, max(part.start_seconds, part.end_seconds)
    elif request.HasField("mark_seconds"):
        start = end = request.mark_seconds
    else:
        return stored
    return [
        *stored[:1],
        *(
            segment
            for before, segment in pairwise(stored)
            if start - _LEAD_SECONDS < segment.end_seconds and before.end_seconds < end + _TAIL_SECONDS
        ),
    ]
