"""Folds the copies among a search's hits under the best of them."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.gateway.search.copies.alignment import LEAST_BEST_COSINE, Overlap
from vidence.gateway.search.copies.comparing import Comparer
from vidence.gateway.search.query import Page, SearchQuery
from vidence.internal.v1.ranker_pb2 import Candidate, Rank

# Hits past a page's end, among which its last ones may have copies.
_LOOK_AHEAD = 8
# Each hit is compared with all before it, so grouping ends after about this many.
MOST_GROUPS = 1_000
_PROBES, _RIVALS = 6, 3
# Looking at a pair decodes both files, and a page of look-alikes must not keep a search waiting.
_MOST_LOOKS = 10
# The probes need not include a video's best match.
_NEAR = LEAST_BEST_COSINE - 0.05
# A video of which a smaller share is a copy is a hit of its own, unless it is one for that very part.
_LEAST_SHARE = 0.4


class Folder:
    def __init__(self, search: SearchQuery, earlier_keys: Sequence[int] = ()) -> None:
        """`earlier_keys` are the hits of the pages before."""
        # A copy that is shown twice does less harm than other footage that is hidden.
        self._comparer = Comparer(search.library, _MOST_LOOKS, strict=True)
        self._compared = self._comparer.read(earlier_keys)
        self._shown: dict[int, float | None] = dict.fromkeys(self._compared)
        self.copies: dict[int, dict[int, Overlap]] = {}

    def page(self, pages: Callable[[Rank | None, int], Page], after: Rank | None, size: int) -> Page:
        kept: list[Candidate] = []
        missing: set[int] = set()
        while True:
            batch = pages(after, size + _LOOK_AHEAD)
            kept += self.fold(batch.candidates)
            missing |= batch.missing_shards
            if len(kept) > size or not batch.has_more:
                return dataclasses.replace(
                    batch,
                    candidates=kept[:size],
                    has_more=len(kept) > size,
                    missing_shards=missing,
                    copies=self.copies,
                )
            after = batch.candidates[-1].rank

    def fold(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return those that are no copy of a better one."""
        if len(self._shown) >= MOST_GROUPS:
            return list(candidates)
        self._compared |= self._comparer.read([it.video_key for it in candidates])
        peaks = {
            it.video_key: next((moment.peak_seconds for moment in it.evidence), None)
            for it in candidates
            if it.video_key in self._compared
        }
        if not peaks:
            return list(candidates)
        probes = [self._probes(*it) for it in peaks.items()]
        stacked, starts = np.concatenate(probes), np.cumsum([0, *map(len, probes[:-1])])
        keys = list(dict.fromkeys([*self._shown, *peaks]))
        best = [(self._compared[it].footage.embeddings @ stacked.T).max(axis=0) for it in keys]
        folded = set()
        for (key, peak), likeness in zip(
            peaks.items(), np.maximum.reduceat(best, starts, axis=1).T, strict=True
        ):
            near = (keys[it] for it in np.argsort(-likeness)[: np.count_nonzero(likeness >= _NEAR)])
            if self._folded(
                key, peak, islice((it for it in near if it in self._shown and it != key), _RIVALS)
            ):
                folded.add(key)
            else:
                self._shown[key] = peak
        return [it for it in candidates if it.video_key not in folded]

    def _folded(self, key: int, peak: float | None, rivals: Iterable[int]) -> bool:
        for other in rivals:
            overlap = self._comparer.overlap(self._compared[other], self._compared[key])
            if overlap and _shows_it(overlap, self._shown[other]) and _shows_it(overlap.reversed(), peak):
                self.copies.setdefault(other, {})[key] = overlap
                return True
        return False

    def _probes(self, key: int, peak: float | None) -> Array:
        """A few of a video's microshots, with those about its best moment if it has many."""
        footage = self._compared[key].footage
        if peak is None:
            return footage.embeddings[:: -(-len(footage.embeddings) // _PROBES)]
        nearest: Array = footage.embeddings[np.argsort(np.abs(footage.key_seconds - peak))[:_PROBES]]
        return nearest


def _shows_it(overlap: Overlap, peak: float | None) -> bool:
    """Say whether the overlap is what its first video is a hit for."""
    is_much = overlap.end_seconds - overlap.start_seconds >= _LEAST_SHARE * overlap.first_seconds
    return is_much or (peak is not None and overlap.start_seconds <= peak <= overlap.end_seconds)
