"""Events in order: the chain of runs, one for each step, that is most probable as a whole.

Can (2015), section 6.1.2, leaves dependencies richer than pairs of concepts open. This is the Viterbi
algorithm over a chain of any length, with a limit on each gap.
"""

import numpy as np

from vidence.common.storage.arrays import Array


def best_chain(
    log_odds: Array, bounds_seconds: Array, within_seconds: float
) -> tuple[float, list[int]] | None:
    """From (R, steps) log-odds and (R + 1,) bounds: the chain's log-probability and runs, if there is one.

    Each run begins no earlier than the one before it ends, and at most `within_seconds` later.
    """
    runs, steps = log_odds.shape
    if runs < steps:
        return None
    logs = -np.logaddexp(0, -log_odds)
    # The runs that may come just before run r are earliest[r] to r - 1.
    earliest = np.searchsorted(bounds_seconds[1:], bounds_seconds[:-1] - within_seconds)
    windows = np.stack([earliest, np.arange(runs)], axis=1).ravel()
    totals = [logs[:, 0]]
    for step in range(1, steps):
        before = np.maximum.reduceat(totals[-1], windows)[::2]
        before[0] = -np.inf
        totals.append(before + logs[:, step])
    chain = [int(totals[-1].argmax())]
    for total in totals[-2::-1]:
        first = int(earliest[chain[0]])
        chain.insert(0, first + int(total[first : chain[0]].argmax()))
    return float(totals[-1].max()), chain
