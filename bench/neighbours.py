"""The neighbour index and quick rejection on generated microshots, beside stock FAISS, in CPU time.

    python -m bench.neighbours build REAL_LIBRARY FOLDER VIDEOS
    python -m bench.neighbours time REAL_LIBRARY FOLDER
    python -m bench.neighbours vote REAL_LIBRARY FOLDER

The videos are mixed from the last two thirds of the real ones, in the order of indexing. The first third
are planted among them as they are, and stand for rare events that are like nothing else in a library.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from bench import stock_faiss
from bench.generate import MICROSHOTS, Mixer, real_videos
from vidence.common.index import compaction, neighbours
from vidence.common.index.checkpoints import Checkpoints
from vidence.common.index.segment import Segment
from vidence.common.index.view import View
from vidence.common.similarity import dequantised, quantised
from vidence.common.storage.arrays import Array, map_arrays
from vidence.microshot import quick_rejection
from vidence.microshot.background import Sample
from vidence.microshot.columns import EMBEDDING
from vidence.microshot.matches import Matcher
from vidence.microshot.options import Options

_RARE_SHARE = 3
QUERIES = 30
_BATCH = 5_000
_BLOCK_ROWS = 50_000
_NEAREST = 128
_VOCABULARY = Path(__file__).parents[1] / "services/vidence/detector/vocabulary"


def mixer_of(real: Array, seed: int) -> Mixer:
    """Of videos that are mixed already, so that each new one is made of four real ones."""
    first = Mixer(real[len(real) // _RARE_SHARE :], seed)
    return Mixer(generate(first, 2 * _BATCH).reshape(2 * _BATCH, MICROSHOTS, -1), seed + 1)


def generate(mixer: Mixer, videos: int) -> Array:
    """(videos × 8, D)"""
    return np.concatenate(mixer.mixed(mixer.random.integers(len(mixer), size=videos)))


def build(real: Array, folder: Path, videos: int) -> None:
    random, checkpoints = np.random.default_rng(0), Checkpoints(folder, "bench")
    view, mixer, rare = View("bench"), mixer_of(real, 0), np.concatenate(real[: len(real) // _RARE_SHARE])
    for first in range(0, videos, _BATCH):
        keys = np.arange(first, first + _BATCH)
        arrays = {
            "keys": keys,
            "stamps": keys,
            "tie_breaks": random.integers(2**56, size=_BATCH),
            EMBEDDING: quantised(generate(mixer, _BATCH)),
        }
        if not first:
            arrays[EMBEDDING][: len(rare)] = quantised(rare)
        arrays |= {
            f"{name}.offsets": np.arange(_BATCH + 1) * (len(it) // _BATCH) for name, it in arrays.items()
        }
        view = checkpoints.save(
            View("bench", first + 1, (*view.segments, Segment(arrays, np.ones(_BATCH, bool))))
        )
    started = time.process_time()
    with checkpoints.workshop() as workshop:
        checkpoints.save(view, compaction.compact(view.segments, [EMBEDDING], workshop))
    print(f"Compacted in {time.process_time() - started:.0f} s")


def timed(search: Callable[[Array], object], queries: Iterable[Array]) -> tuple[list, float]:
    """The answers, and the median milliseconds."""
    answers, seconds = [], []
    for query in queries:
        started = time.process_time()
        answers.append(search(query))
        seconds.append(time.process_time() - started)
    return answers, 1000 * statistics.median(seconds)


def exact_rows(rows: Array, queries: Array) -> Array:
    """The (queries, 128) nearest."""
    blocks = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
    products = np.hstack([queries @ dequantised(block).T for block in blocks])
    return np.argpartition(products, -_NEAREST, axis=1)[:, -_NEAREST:]


def measure(real: Array, folder: Path) -> None:
    [segment], random = Checkpoints(folder, "bench").load().segments, np.random.default_rng(1)
    sample = Sample.of_shard([segment], [segment.live], EMBEDDING)
    marks = generate(mixer_of(real, 2), QUERIES)[::MICROSHOTS]
    [words] = map_arrays(next(_VOCABULARY.glob("*siglip2*.safetensors"))).values()
    rare = np.concatenate(real[: len(real) // _RARE_SHARE])
    # The concepts that the rare videos answer best, against all the others.
    lead = (rare @ words.T).max(axis=0) - (np.concatenate(real)[len(rare) :] @ words.T).max(axis=0)
    kinds = {
        "pictures": sample.centred(marks),
        "words": random.choice(words, QUERIES),
        "words for rare things": words[np.argsort(-lead)[:QUERIES]],
    }
    queries = np.concatenate(list(kinds.values()), dtype=np.float32)
    truth = exact_rows(segment[EMBEDDING], queries)
    print(f"{len(segment[EMBEDDING]):,} microshots. Share of the exact {_NEAREST} found, and time:")

    def report(name: str, search: Callable[[Array], Array]) -> None:
        timed(search, queries[::QUERIES])
        results = []
        for kind, own, true in zip(
            kinds, *(np.split(it, len(kinds)) for it in (queries, truth)), strict=True
        ):
            found, milliseconds = timed(search, own)
            results.append(f"{kind} {np.mean(list(map(np.isin, true, found))):.1%} in {milliseconds:.1f} ms")
        print(f"{name}: {', '.join(results)}", flush=True)

    def rows(query: Array) -> Array:
        found = neighbours.nearest([segment], [segment.live], EMBEDDING, query, _NEAREST)
        return MICROSHOTS * found.videos + found.rows

    report("Vidence", rows)
    for name, search in stock_faiss.searches(segment[EMBEDDING], _NEAREST):
        report(name, search)


def vote(real: Array, folder: Path) -> None:
    [segment] = Checkpoints(folder, "bench").load().segments
    sample = Sample.of_shard([segment], [segment.live], EMBEDDING)
    marks = generate(mixer := mixer_of(real, 2), QUERIES)[::MICROSHOTS]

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


def main(step: str, library: str, folder: str, videos: str = "125000") -> None:
    real = real_videos(Path(library)).astype(np.float32)
    if step == "build":
        build(real, Path(folder), int(videos))
    else:
        {"time": measure, "vote": vote}[step](real, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
