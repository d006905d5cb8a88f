"""The neighbour index and quick rejection on generated microshots, beside exact FAISS search.

    python -m bench.neighbours build EMBEDDINGS.npz FOLDER VIDEOS
    python -m bench.neighbours time EMBEDDINGS.npz FOLDER

The videos are mixed from the last two thirds of the real ones, in the order of their names. The first third
are planted among them as they are, and stand for rare events that are like nothing else in a library.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import faiss
import numpy as np

from bench.generate import MICROSHOTS, Mixer, with_eight
from vidence.common.index import compaction, neighbours
from vidence.common.index.checkpoints import Checkpoints
from vidence.common.index.segment import Segment
from vidence.common.index.view import View
from vidence.common.storage.arrays import Array, map_arrays
from vidence.microshot import quick_rejection
from vidence.microshot.background import Sample
from vidence.microshot.columns import EMBEDDING
from vidence.microshot.matches import Matcher
from vidence.microshot.options import Options

_RARE_SHARE = 3
QUERIES = 30
_BATCH = 5_000
_BLOCK_ROWS = 1_000_000
_VOCABULARY = Path(__file__).parents[1] / "services/vidence/detector/vocabulary"


def mixer_of(real: Array, seed: int) -> Mixer:
    """Of videos that are mixed already, so that each new one is made of four real ones."""
    first = Mixer(real[len(real) // _RARE_SHARE :], seed)
    return Mixer(generate(first, 2 * _BATCH).reshape(2 * _BATCH, MICROSHOTS, -1), seed + 1)


def generate(mixer: Mixer, videos: int) -> Array:
    """(videos × 8, D)"""
    return np.concatenate(mixer.mixed(mixer.random.integers(len(mixer), size=videos)), dtype=np.float16)


def build(real: Array, folder: Path, videos: int) -> None:
    random, checkpoints, rows = np.random.default_rng(0), Checkpoints(folder, "bench"), MICROSHOTS * _BATCH
    view, mixer, rare = View("bench"), mixer_of(real, 0), np.concatenate(real[: len(real) // _RARE_SHARE])
    for first in range(0, videos, _BATCH):
        keys = np.arange(first, first + _BATCH)
        arrays = {
            "keys": keys,
            "stamps": keys,
            "tie_breaks": random.integers(2**56, size=_BATCH),
            EMBEDDING: generate(mixer, _BATCH),
            "spans_seconds": np.zeros((rows, 2), np.float32),
            "concepts": np.zeros((rows, 5), np.int32),
        }
        if not first:
            arrays[EMBEDDING][: len(rare)] = rare
        arrays |= {
            f"{name}.offsets": np.arange(_BATCH + 1) * (len(it) // _BATCH) for name, it in arrays.items()
        }
        view = checkpoints.save(
            View("bench", first + 1, (*view.segments, Segment(arrays, np.ones(_BATCH, bool))))
        )
    started = time.monotonic()
    with checkpoints.workshop() as workshop:
        checkpoints.save(view, compaction.compact(view.segments, [EMBEDDING], workshop))
    print(f"Compacted in {time.monotonic() - started:.0f} s")


def timed(search: Callable[[Array], object], queries: Iterable[Array]) -> tuple[list, float]:
    """The answers, and the median milliseconds."""
    answers, seconds = [], []
    for query in queries:
        started = time.perf_counter()
        answers.append(search(query))
        seconds.append(time.perf_counter() - started)
    return answers, 1000 * statistics.median(seconds)


def exact_faiss(vectors: Array, queries: Array) -> tuple[Array, float]:
    """The 128 nearest rows, and the milliseconds for one query. A block at a time fits in memory."""
    best, milliseconds = faiss.ResultHeap(len(queries), 128, keep_max=True), 0.0
    for start in range(0, len(vectors), _BLOCK_ROWS):
        flat = faiss.IndexFlatIP(vectors.shape[1])
        flat.add(vectors[start : start + _BLOCK_ROWS])
        scores, rows = flat.search(queries, 128)
        best.add_result(scores, rows + start)
        milliseconds += timed(lambda query, flat=flat: flat.search(query[None], 128), queries[:3])[1]
    best.finalize()
    return best.I, milliseconds


def measure(real: Array, folder: Path) -> None:
    [segment], random = Checkpoints(folder, "bench").load().segments, np.random.default_rng(1)
    sample = Sample.of_shard([segment], [segment.live], EMBEDDING)
    marks = generate(mixer := mixer_of(real, 2), QUERIES)[::MICROSHOTS]
    [words] = map_arrays(next(_VOCABULARY.glob("*.safetensors"))).values()
    rare = np.concatenate(real[: len(real) // _RARE_SHARE])
    # The concepts that the rare videos answer best, against all the others.
    lead = (rare @ words.T).max(axis=0) - (np.concatenate(real)[len(rare) :] @ words.T).max(axis=0)
    kinds = {
        "pictures": sample.centred(marks),
        "words": random.choice(words, QUERIES),
        "words for rare things": words[np.argsort(-lead)[:QUERIES]],
    }
    queries = np.concatenate(list(kinds.values()), dtype=np.float32)
    truth, milliseconds = exact_faiss(segment[EMBEDDING], queries)
    print(f"{len(segment[EMBEDDING]):,} microshots. Exact FAISS: {milliseconds:.0f} ms")

    def rows(query: Array) -> Array:
        found = neighbours.nearest([segment], [segment.live], EMBEDDING, query, 128)
        return MICROSHOTS * found.videos + found.rows

    for number, kind in enumerate(kinds):
        own = slice(number * QUERIES, (number + 1) * QUERIES)
        timed(rows, queries[own])
        found, milliseconds = timed(rows, queries[own])
        print(f"{kind}: {np.mean(list(map(np.isin, truth[own], found))):.1%} found in {milliseconds:.1f} ms")

    def match(mark: Array, allowed: Array, **options: object) -> set:
        matches = Matcher({EMBEDDING: mark[None]}, {EMBEDDING: sample}, Options(**options)).nearest(
            [segment], [allowed]
        )
        return set(zip(matches.video_keys, matches.microshots, strict=True))

    for votes in ("all", "nearest"):
        exact, _ = timed(
            lambda mark, votes=votes: match(mark, segment.live, votes=votes, exact=True), marks[:10]
        )
        found, milliseconds = timed(
            lambda mark, votes=votes: match(mark, segment.live, votes=votes), marks[:10]
        )
        share = np.mean([len(a & b) / 128 for a, b in zip(exact, found, strict=True)])
        print(f"a mark with votes={votes}: {share:.1%} found in {milliseconds:.1f} ms")

    negatives, positives = sample.centred(generate(mixer, 50)[::MICROSHOTS]), sample.centred(marks[:1])
    for strictness in (None, 0.7, 0.4, 0.25):
        allowed, testing = segment.live, 0.0
        if strictness:
            rejector = quick_rejection.train(negatives, positives, sample.mean, 5, strictness)
            [rejected], testing = timed(lambda tested, it=rejector: it.rejected(segment, tested), [2])
            allowed = ~rejected
        times = [
            timed(lambda mark, it=it, allowed=allowed: match(mark, allowed, exact=it), marks[:5])[1]
            for it in (True, False)
        ]
        print(f"strictness {strictness}: {1 - allowed.mean():.0%} dropped in {testing:.0f} ms,", end=" ")
        print(f"then exhaustive {times[0]:.0f} ms, approximate {times[1]:.1f} ms")


def main(step: str, embeddings: str, folder: str, videos: str = "125000") -> None:
    real = with_eight([rows for _, rows in sorted(np.load(embeddings).items())]).astype(np.float32)
    build(real, Path(folder), int(videos)) if step == "build" else measure(real, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
