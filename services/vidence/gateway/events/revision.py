"""Adds single judgments to an event's, and takes single ones back."""

import math
from collections.abc import Sequence

from vidence.common.errors import NotFound
from vidence.common.tracks.records import MICROSHOT_SECONDS
from vidence.gateway.catalog.events import Judgment
from vidence.gateway.search import examples

# The command and the web app show times rounded, and must be able to name a judgment by them.
_SAME_SECONDS = 0.011


def added(earlier: Sequence[Judgment], later: Sequence[Judgment]) -> list[Judgment]:
    """Return both in order, without the earlier judgments that a later one repeats or contradicts."""
    by_source: dict[str, list[Judgment]] = {}
    for judgment in later:
        by_source.setdefault(judgment.source, []).append(judgment)
    kept = [
        old
        for old in earlier
        if not any(_same(old, new) or _opposed(old, new) for new in by_source.get(old.source, ()))
    ]
    return examples.revised([], [*kept, *later])


def withdrawn(earlier: Sequence[Judgment], unwanted: Sequence[Judgment]) -> list[Judgment]:
    kept = list(earlier)
    for judgment in unwanted:
        if not any(_same(judgment, it) for it in earlier):
            raise NotFound(f"The event has no judgment of {judgment.label}.")
        kept = [it for it in kept if not _same(judgment, it)]
    return kept


def _same(one: Judgment, other: Judgment) -> bool:
    """Say whether both are of the same footage, whatever they say of it."""
    ends = zip(one.extent_seconds, other.extent_seconds, strict=True)
    return one.source == other.source and all(math.isclose(*pair, abs_tol=_SAME_SECONDS) for pair in ends)


def _opposed(one: Judgment, other: Judgment) -> bool:
    """Say whether the wanted one lies in the unwanted one. A time stands for the microshot around it."""
    if one.relevant == other.relevant:
        return False
    wanted, unwanted = (one, other) if one.relevant else (other, one)
    (start, end), (first, last) = wanted.extent_seconds, unwanted.extent_seconds
    margin = MICROSHOT_SECONDS / 2 if first == last else 0
    return first - margin <= start and end <= last + margin
