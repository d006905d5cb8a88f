"""Events in order: the chain of runs, one for each step, whose weakest step is most probable.

Can (2015), section 6.1.2, leaves dependencies richer than pairs of concepts open. This is the Viterbi
algorithm for a bottleneck path of any length, with a limit on each gap. One step is a chain too.
"""

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.ranker.scoring.frames import Runs


def chain_log_odds(log_odds: Array, runs: Runs, within_seconds: float) -> list[Array]:
    """For each step of (R, steps) log-odds, the (R,) log-odds of the best chain so far that ends in each run.

    A run begins no earlier than the one before it ends, and at most `within_seconds` later. Where no
    chain fits, the log-odds are minus infinity.
    """
    totals = [log_odds[:, 0]]
    if log_odds.shape[1] > 1:
        earliest, own = _earliest(runs, within_seconds), np.arange(len(log_odds))
        for step in log_odds.T[1:]:
            before = np.maximum.reduceat(totals[-1], np.stack([earliest, own], axis=1).ravel())[::2]
            totals.append(np.where(earliest < own, np.minimum(before, step), -np.inf))
    return totals


def best_chain(log_odds: Array, runs: Runs, within_seconds: float) -> list[int]:
    """One video's run for each step, or none. Each is the clearest that leaves the chain as probable."""
    totals, earliest = chain_log_odds(log_odds, runs, within_seconds), _earliest(runs, within_seconds)
    chain: list[int] = []
    window, best = slice(0, None), totals[-1].max()
    for step in reversed(range(len(totals)) if best > -np.inf else ()):
        run = window.start + int(np.where(totals[step] >= best, log_odds[:, step], -np.inf)[window].argmax())
        chain.insert(0, run)
        window = slice(int(earliest[run]), run)
    return chain


def _earliest(runs: Runs, within_seconds: float) -> Array:
    """(R,) the first run of its own video that may come just before each."""
    # Laying the videos end to end lets one search serve them all.
    shift = runs.videos * (runs.ends_seconds.max() + 1)
    found = np.searchsorted(runs.ends_seconds + shift, runs.starts_seconds + shift - within_seconds)
    earliest: Array = np.maximum(found, runs.firsts[runs.videos])
    return earliest
