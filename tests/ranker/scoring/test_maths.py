import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidence.common.similarity import unit
from vidence.ranker.scoring.chains import best_chain, chain_log_odds
from vidence.ranker.scoring.feedback import with_feedback
from vidence.ranker.scoring.frames import Runs
from vidence.ranker.scoring.moments import Localiser

seeds = st.integers(0, 2**32 - 1)


def runs_of(*videos):
    """From each video's bounds, with one run for each frame."""
    counts = [len(bounds) - 1 for bounds in videos]
    starts, ends = (
        np.concatenate([np.array(it[own], float) for it in videos]) for own in (np.s_[:-1], np.s_[1:])
    )
    owners = np.repeat(np.arange(len(videos)), counts)
    return Runs(
        np.cumsum([0, *counts[:-1]]), owners, np.arange(len(owners)), starts, ends, (starts + ends) / 2
    )


def moments(log_odds, bounds=None, rejected=()):
    bounds = bounds or range(0, 2 * len(log_odds) + 1, 2)
    found = Localiser(runs_of(bounds), np.array(log_odds, float), np.isin(range(len(log_odds)), rejected))
    return [(it.first, it.last) for it in found.moments()]


@given(
    seeds,
    st.lists(st.integers(1, 6), min_size=1, max_size=3),
    st.integers(1, 4),
    st.sampled_from([0.01, 3, math.inf]),
)
def test_each_videos_best_chain_is_the_one_that_trying_all_finds(seed, counts, steps, within):
    random = np.random.default_rng(seed)
    videos = [np.cumsum(random.uniform(0.1, 2, count + 1)) for count in counts]
    runs, log_odds = runs_of(*videos), random.normal(0, 3, (sum(counts), steps))
    together = np.maximum.reduceat(chain_log_odds(log_odds, runs, within)[-1], runs.firsts)
    for video, bounds in enumerate(videos):
        place, own = runs.of_video(video)
        weakest = {
            chain: log_odds[place][chain, range(steps)].min()
            for chain in itertools.combinations(range(counts[video]), steps)
            if all(bounds[later] - bounds[run + 1] <= within for run, later in itertools.pairwise(chain))
        }
        found = tuple(best_chain(log_odds[place], own, within))
        assert together[video] == max(weakest.values(), default=-math.inf) == weakest.get(found, -math.inf)


@given(seeds, st.integers(1, 12))
def test_moments_never_overlap_and_the_first_holds_the_best_run(seed, count):
    log_odds = np.random.default_rng(seed).normal(0, 3, count)
    found = moments(log_odds)
    covered = [run for first, last in found for run in range(first, last + 1)]
    assert len(covered) == len(set(covered))
    assert found[0][0] <= log_odds.argmax() <= found[0][1]


@pytest.mark.parametrize(
    ("log_odds", "expected"),
    [
        ([-9, 2, 3, 2, -9], [(1, 3)]),
        ([3, 4, 2.5, 3], [(0, 3)]),  # it is there throughout
        ([0.5, 4, 4.5, 0.5, 4, 0.5], [(1, 2), (4, 4)]),  # the empty scene of a fixed camera is half a match
        ([-6, -5.9, -4.5, -4.6, -6], [(2, 3)]),  # a guess has a place too
        ([-10, 9, 3, -10, 1, -10], [(1, 2), (4, 4)]),  # a clear sight hides no fainter one
    ],
)
def test_a_stretch_is_judged_against_the_rest_of_its_video(log_odds, expected):
    assert moments(log_odds) == expected


def test_a_flicker_does_not_end_a_moment_but_a_rejection_does():
    assert moments([3, -5, 3, -5], bounds=[0, 4, 4.5, 9, 20]) == [(0, 2)]
    assert moments([3, -40, 3, -5], bounds=[0, 4, 4.5, 9, 20], rejected=[1]) == [(0, 0), (2, 2)]


def test_judgments_carry_over_to_frames_that_look_like_the_judged_ones():
    random = np.random.default_rng(0)
    wanted, unwanted = (unit(axis + random.normal(0, 0.1, (4, 8))) for axis in np.eye(8)[:2])
    probe = with_feedback(np.zeros(9), np.vstack([wanted[1:], unwanted[1:]]), np.arange(6) < 3)
    assert wanted[0] @ probe[:-1] + probe[-1] > 1
    assert unwanted[0] @ probe[:-1] + probe[-1] < -1
