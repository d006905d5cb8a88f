import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidence.common.similarity import unit
from vidence.gateway.matching import spans
from vidence.gateway.matching.order import best_chain
from vidence.gateway.matching.probes import Probes
from vidence.gateway.matching.sharpening import sharpened
from vidence.gateway.matching.tiles import DETAIL, SURVEY, Tile, Tiling
from vidence.gateway.matching.views import View
from vidence.v1.video_pb2 import QUALITY_FAST

seeds = st.integers(0, 2**32 - 1)


def view_of(embeddings, bounds):
    """One run for each frame."""
    count, bounds = len(embeddings), np.array(bounds, np.float32)
    return View(
        (bounds[:-1] + bounds[1:]) / 2,
        np.ones(count),
        bounds,
        np.arange(count),
        unit(np.array(embeddings, float)).astype(np.float16),
        np.zeros(count),
        np.zeros((count, 1), int),
        np.ones((count, 1)),
    )


@given(seeds, st.integers(1, 7), st.integers(2, 4), st.sampled_from([0.01, 1, 3, math.inf]))
def test_the_best_chain_is_the_one_that_trying_all_finds(seed, runs, steps, within):
    random = np.random.default_rng(seed)
    log_odds, bounds = random.normal(0, 3, (runs, steps)), np.cumsum(random.uniform(0.1, 2, runs + 1))
    totals = {
        chain: sum(-math.log1p(math.exp(-log_odds[run, step])) for step, run in enumerate(chain))
        for chain in itertools.combinations(range(runs), steps)
        if all(bounds[later] - bounds[run + 1] <= within for run, later in itertools.pairwise(chain))
    }
    best = max(totals, key=totals.get, default=None)
    assert best_chain(log_odds, bounds, within) == (best and (pytest.approx(totals[best]), list(best)))


@given(seeds, st.integers(1, 12))
def test_all_moments_together_cover_the_video_once_with_the_best_first(seed, runs):
    random = np.random.default_rng(seed)
    view, log_odds = view_of(random.normal(size=(runs, 3)), range(runs + 1)), random.normal(0, 3, runs)
    moments = list(spans.moments(view, log_odds))
    assert sorted(at for it in moments for at in range(int(it.start_seconds), int(it.end_seconds))) == [
        *range(runs)
    ]
    assert [it.score for it in moments] == sorted((it.score for it in moments), reverse=True)


@given(st.permutations(range(3)))
def test_tiles_give_the_same_view_in_whatever_order_they_arrive(order):
    axes = np.eye(6)
    parts = [
        (Tile(SURVEY, 0, 20), view_of(axes[1:3], [0, 9, 20])),
        (Tile(DETAIL, 6, 12), view_of(axes[3:5], [6, 8, 12])),
        (Tile(DETAIL, 12, 20), view_of(axes[5:], [12, 20])),
    ]
    tiling = Tiling(view_of(axes[:1], [0, 20]), QUALITY_FAST, 20)
    for number in order:
        tiling.add(*parts[number])
    view = tiling.view
    assert view.run_bounds_seconds.tolist() == [0, 6, 8, 12, 20]
    assert view.embeddings[view.run_microshots].argmax(axis=1).tolist() == [1, 3, 4, 5]
    assert tiling.looked_at_seconds() == 20


def test_judgments_carry_over_to_videos_that_look_like_the_judged_ones():
    random = np.random.default_rng(0)
    wanted, unwanted = (
        [view_of([axis + random.normal(0, 0.1, 8)], [0, 1]) for _ in range(4)] for axis in np.eye(8)[:2]
    )
    undecided = Probes(np.zeros((1, 8), np.float16), np.zeros(1), np.zeros(1))
    probe = sharpened(undecided, wanted[1:], unwanted[1:])
    assert probe.of_frames(wanted[0]) > 1
    assert probe.of_frames(unwanted[0]) < -1
