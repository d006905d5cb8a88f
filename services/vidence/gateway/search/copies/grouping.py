"""Joins the overlaps of pairs of videos into groups."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from vidence.gateway.search.copies.alignment import Overlap

# By the first video's key, and then by the second's. Each overlap is listed from both sides.
Overlaps = Mapping[int, Mapping[int, Overlap]]


def groups(overlaps: Overlaps) -> Iterator[dict[int, Overlap]]:
    """Yield each group as its members' overlaps with the first of them.

    A group is the videos that are each other whole, with those that hold them. So two clips are not taken
    for copies because one compilation has both.
    """
    found, placed = [], set[int]()
    for key in sorted(overlaps):
        if key not in placed:
            equals = _equals(key, overlaps)
            placed.update(equals)
            group = dict(equals)
            for member, so_far in equals.items():
                for other, overlap in overlaps[member].items():
                    if other not in group and overlap.first_seconds <= overlap.second_seconds:
                        group[other] = so_far.then(overlap)
            found.append(group)
    holders: dict[int, list[dict[int, Overlap]]] = defaultdict(list)
    for group in sorted(found, key=len, reverse=True):
        first = next(iter(group))
        if len(group) > 1 and not any(group.keys() <= larger.keys() for larger in holders[first]):
            for key in group:
                holders[key].append(group)
            shared = [it for key, it in group.items() if key != first]
            start, end = min(it.start_seconds for it in shared), max(it.end_seconds for it in shared)
            yield group | {first: group[first]._replace(start_seconds=start, end_seconds=end)}


def _equals(first: int, overlaps: Overlaps) -> dict[int, Overlap]:
    found = {first: Overlap.whole(next(iter(overlaps[first].values())).first_seconds)}
    for key in (waiting := [first]):
        for other, overlap in overlaps[key].items():
            if other not in found and overlap.is_most_of_both:
                found[other] = found[key].then(overlap)
                waiting.append(other)
    return found
