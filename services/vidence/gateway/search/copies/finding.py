"""Finds the copies of one video, or all groups of copies. The microshot index says whom to compare."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from vidence.common.runtime.fan_out import FanOut
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array, dump_arrays, view_arrays
from vidence.gateway.catalog import lookup
from vidence.gateway.catalog.events import Judgment
from vidence.gateway.context import Library
from vidence.gateway.search import footage
from vidence.gateway.search.copies import comparing, grouping, pairing
from vidence.gateway.search.copies.alignment import LEAST_BEST_COSINE, Footage, Overlap
from vidence.gateway.search.copies.comparing import Compared, Comparer
from vidence.internal.v1.media_pb2 import Source
from vidence.internal.v1.microshot_pb2 import NearestVideosRequest, SketchRequest
from vidence.internal.v1.microshot_pb2_grpc import MicroshotServiceStub
from vidence.v1.search_pb2 import CopyGroup, FindCopiesResponse

Shards = FanOut[MicroshotServiceStub]

# Codes give a cosine only roughly.
_CODE_ERROR = 0.015
_PAIRS_AT_ONCE = 2_000
_GROUPS_AT_ONCE = 100
_FRAMES_ASKED, _VIDEOS_PER_FRAME, _VIDEOS_COMPARED = 512, 200, 1_000


def of_one(library: Library, shards: Shards, judgment: Judgment) -> Iterator[FindCopiesResponse]:
    comparer, key = Comparer(library), judgment.video_key or 0
    if not (own := comparer.read([key]).get(key)):
        [example] = footage.read_all(library, [judgment])  # which says why a library video cannot be read
        source = Source(blob=blob_keys.upload(judgment.folder))
        own = Compared(Footage.of(example.record.microshots), judgment.file_id or "", outside_file=source)
    frames = own.footage.embeddings
    asked = np.ascontiguousarray(frames[:: -(-len(frames) // _FRAMES_ASKED)])
    request = NearestVideosRequest(frames=dump_arrays({"frames": asked}), count=_VIDEOS_PER_FRAME)
    answers = shards.send(lambda stub: stub.NearestVideos, request)
    near = sorted((-cosine, other) for it in answers for other, cosine in it.cosines.items() if other != key)
    keys = [other for cosine, other in near[:_VIDEOS_COMPARED] if -cosine >= LEAST_BEST_COSINE]
    compared = comparer.read(keys)
    found = {
        other: overlap
        for other in keys
        if other in compared and (overlap := comparer.overlap(own, compared[other]))
    }
    first = {key: Overlap.whole(own.footage.seconds)} if key else {}
    yield from _responses(library, [first | found] if found else [])


def of_all(
    library: Library, shards: Shards, check_wanted: Callable[[], None]
) -> Iterator[FindCopiesResponse]:
    overlaps: dict[int, dict[int, Overlap]] = defaultdict(dict)
    comparer = Comparer(library)
    if sketches := list(_sketches(shards)):
        keys, codes = map(np.concatenate, zip(*sketches, strict=True))
        del sketches
        order = np.argsort(keys, kind="stable")  # so that the number of shards changes nothing
        pairs = pairing.likely_pairs(keys[order], codes[order], LEAST_BEST_COSINE - _CODE_ERROR, check_wanted)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            check_wanted()
            batch = pairs[start : start + _PAIRS_AT_ONCE]
            compared = comparer.read(np.unique(batch).tolist())
            for one, other in batch.tolist():
                if (
                    one in compared
                    and other in compared
                    and (overlap := comparer.overlap(compared[one], compared[other]))
                ):
                    overlaps[one][other], overlaps[other][one] = overlap, overlap.reversed()
    yield from _responses(library, grouping.groups(overlaps))


def _sketches(shards: Shards) -> Iterator[tuple[Array, Array]]:
    request = SketchRequest()
    while True:
        answers = shards.send(lambda stub: stub.Sketch, request)
        parts = [(view_arrays(it.sketches), it.has_more) for it in answers if it.sketches]
        last = min((int(it["keys"][-1]) for it, has_more in parts if has_more), default=None)
        for arrays, _ in parts:
            taken = slice(None if last is None else np.searchsorted(arrays["keys"], last, side="right"))
            yield arrays["keys"][taken], arrays["codes"][taken]
        if last is None:
            return
        request.after_key = last


def _responses(library: Library, groups: Iterable[Mapping[int, Overlap]]) -> Iterator[FindCopiesResponse]:
    remaining = iter(groups)
    while batch := list(islice(remaining, _GROUPS_AT_ONCE)):
        with library.catalog.reading() as connection:
            videos = lookup.read_videos(connection, (key for group in batch for key in group))
        copies = (
            [comparing.copy_of(videos[key], it) for key, it in group.items() if key in videos]
            for group in batch
        )
        yield FindCopiesResponse(groups=[CopyGroup(copies=it) for it in copies if it])
