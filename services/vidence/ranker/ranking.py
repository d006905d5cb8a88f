"""Puts videos in order: from the highest score down, and then from the lowest tie-break up."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np

from vidence.common.index.segment import Segment
from vidence.common.storage.arrays import Array
from vidence.internal.v1.ranker_pb2 import Rank, Ranking

# Arrays with one row a video, among them "keys", "scores" and "tie_breaks".
Rows = Mapping[str, Array]


class Tier(IntEnum):
    """The whole part of a score of `auto`. The fraction orders the videos within a tier."""

    REJECTED = -2  # the user has said no to its only evidence
    UNRETRIEVED = -1  # it was not among the candidates
    RETRIEVED = 0
    LIKELY = 1  # only in an order that is not that of probability
    ACCEPTED = 2  # it is a positive example


def rows_of_videos(segment: Segment, videos: Array, scores: Array) -> dict[str, Array]:
    """A video whose score is minus infinity cannot be a hit, and is left out."""
    kept = scores > -np.inf
    ids = {name: segment[name][videos[kept]] for name in ("keys", "tie_breaks")}
    return {**ids, "scores": scores[kept].astype(np.float64)}


def best(scores: Array, tie_breaks: Array, limit: int) -> Array:
    """The positions of the best, in order."""
    kept = (
        np.flatnonzero(scores >= np.partition(scores, -limit)[-limit])
        if len(scores) > limit
        else np.arange(len(scores))
    )
    return kept[np.lexsort((tie_breaks[kept], -scores[kept]))[:limit]]


def page(segment: Segment, videos: Array, scores: Array, after: Rank | None, limit: int) -> Rows:
    """The best of these videos that rank below `after`."""
    if after is not None:
        later = segment["tie_breaks"][videos] > after.tie_break
        scores = np.where((scores < after.score) | ((scores == after.score) & later), scores, -np.inf)
    return merged([rows_of_videos(segment, videos, scores)], limit)


def merged(parts: Sequence[Rows], limit: int) -> Rows:
    if not parts:
        return {}
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = best(rows["scores"], rows["tie_breaks"], limit)
    return {name: values[order] for name, values in rows.items()}


def to_message(rows: Rows) -> Ranking:
    if not rows:
        return Ranking()
    keys, scores, tie_breaks = (rows[name].tolist() for name in ("keys", "scores", "tie_breaks"))
    return Ranking(video_keys=keys, scores=scores, tie_breaks=tie_breaks)
