import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidence.common.index.segment import Segment
from vidence.common.similarity import unit
from vidence.microshot import marks, quick_rejection, voting
from vidence.microshot.background import Sample
from vidence.microshot.matches import Matcher
from vidence.microshot.options import Options


def segment_of(videos):
    return Segment.of_videos(
        [
            {
                "keys": np.array([key]),
                "tie_breaks": np.array([key * 7919 % 101]),
                "embedding": vectors,
            }
            for key, vectors in videos
        ]
    )


def votes_of(shards, queries, sources, options):
    segments = list(map(segment_of, shards))
    sample = Sample.merged([Sample.of_shard([it], [it.live], "embedding") for it in segments])
    chosen = marks.choose("microshot", list(queries[:, None]), sources, options.offered)
    matcher = Matcher({"embedding": queries}, {"embedding": sample}, options)
    matches = voting.nearest_of_all([matcher.nearest([it], [it.live]) for it in segments], options.neighbours)
    keys, totals, _ = voting.count(
        voting.cast(matches, np.array([it.weight for it in chosen]), options.temperature)
    )
    return list(zip(keys.tolist(), totals.tolist(), strict=True))


def algorithm_1(videos, queries, sources, options):
    everything = np.concatenate([vectors for _, vectors in videos]).astype(float)
    mean = (everything.sum(axis=0) / (len(everything) + 1)).astype(np.float16)
    database = [(parent, unit(x.astype(float) - mean)) for parent, vectors in videos for x in vectors]
    ranked = defaultdict(float)
    for source in set(sources):
        revealed = [
            unit(m.astype(float) - mean) for m, it in zip(queries, sources, strict=True) if it == source
        ]
        q = len(revealed)
        n = max(options.offered, q)
        for i, m in enumerate(revealed, 1):
            near = sorted(database, key=lambda row, m=m: math.dist(row[1], m))
            if options.votes == "nearest":
                near = [row for place, row in enumerate(near) if row[0] not in dict(near[:place])]
            for parent, x in near[: options.neighbours]:
                others = sorted((y for other, y in database if other != parent), key=x.dot)
                crowd = [max(0, x @ y - max(0, m @ y)) for y in others[-10:]]
                distance = math.sqrt(math.dist(x, m) ** 2 + options.crowding * sum(crowd) / 10)
                ranked[parent] += (n - q + i) * math.exp(-distance / options.temperature)
    return ranked


@given(
    seed=st.integers(0, 10**6),
    sources=st.lists(st.sampled_from("ab"), min_size=1, max_size=4),
    options=st.builds(
        Options,
        neighbours=st.integers(1, 60),
        offered=st.integers(1, 12),
        votes=st.sampled_from(["all", "nearest"]),
        temperature=st.sampled_from([0.1, 1]),
        crowding=st.sampled_from([0, 1]),
    ),
)
def test_votes_equal_algorithm_1_and_three_shards_vote_as_one(seed, sources, options):
    random = np.random.default_rng(seed)

    def vectors(count):
        return unit(1 + random.normal(size=(count, 16))).astype(np.float16)

    videos, queries = [(key, vectors(random.integers(1, 7))) for key in range(12)], vectors(len(sources))
    votes = votes_of([videos], queries, sources, options)
    assert dict(votes) == pytest.approx(algorithm_1(videos, queries, sources, options), rel=1e-5, abs=0)
    assert votes == sorted(votes, key=lambda it: -it[1])
    assert votes_of([videos[shard::3] for shard in range(3)], queries, sources, options) == votes


def test_bl_a_votes_with_every_microshot_and_bl_b_with_one_of_each_kind():
    kinds = np.repeat(np.eye(5, 16), 4, axis=0) + np.random.default_rng(0).normal(0, 0.01, (20, 16))
    assert [it.weight for it in marks.choose("bl-a", [kinds], ["a"], 10)] == [1] * 20
    assert [(it.microshot // 4, it.weight) for it in marks.choose("bl-b", [kinds], ["a"], 10)] == [
        (kind, 1) for kind in range(5)
    ]


@pytest.mark.parametrize("negatives", [1, 3, 40])
def test_rejection_drops_what_is_like_the_negatives_and_spares_what_is_like_the_marks(negatives):
    random = np.random.default_rng(0)

    def like(kind, count):
        return unit(np.eye(64)[kind] + random.normal(0, 0.04, (count, 64)))

    segment = segment_of([(key, like(key % 3, 4).astype(np.float16)) for key in range(30)])
    rejector = quick_rejection.train(like(0, negatives), like(1, 1), np.zeros(64, np.float16), 5, 0.7)
    assert rejector.rejected(segment, 2).tolist() == [True, False, False] * 10

    mark = like(0, 1)
    rejector = quick_rejection.train(like(0, negatives), mark, np.zeros(64, np.float16), 5, 0.7)
    assert not rejector.rejected(segment_of([(1, mark.astype(np.float16))]), 2).any()
