"""Chooses the frames that are worth running the model on.

Each frame is stood for by the chosen one that is most like it, and a frame is chosen while it lowers
that mismatch, summed over time, by more than its price: greedy facility location. Then any frame that
is still unlike all the chosen ones is chosen too, however brief it is. Last, each gives way to a
sharper frame of the same shot, in which the model sees more.
"""

import math
from dataclasses import dataclass

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.decoder import interestingness
from vidence.v1.video_pb2 import QUALITY_DEFAULT, QUALITY_FAST, QUALITY_THOROUGH


@dataclass(frozen=True)
class Budget:
    candidates_per_second: float
    # In seconds of mismatch, for a clip and for a long video. A clip is judged by all that it shows.
    prices: tuple[float, float]
    # A frame further than this from all chosen ones is a scene of its own. See `signatures.distances`.
    distinct: float
    # How much may go undecoded before each I-frame: of 720p video, and of larger video.
    unseen_seconds: tuple[float, float] = (0, 0)


BUDGETS = {
    QUALITY_FAST: Budget(candidates_per_second=1, prices=(3, 3), distinct=0.75, unseen_seconds=(4, 4)),
    # Thirty frames at 29.97 a second pass for a second.
    QUALITY_DEFAULT: Budget(
        candidates_per_second=3, prices=(0.6, 1.3), distinct=0.62, unseen_seconds=(1 / 3, 1.01)
    ),
    QUALITY_THOROUGH: Budget(candidates_per_second=4, prices=(0.08, 0.08), distinct=0.4),
}

# Sensor noise and compression move a still picture by up to this much.
_NOISE = 0.05
# In calm footage a smaller change stands out: this many times the usual distance, but at least the floor.
_STANDS_OUT = 4
_DISTINCT_FLOOR = 0.2
# Where anything moves, what happens drifts with time in ways that colours and edges do not show.
_MOVING = 0.1
_DRIFT_PER_SECOND = 1.5
_DRIFT_SECONDS = 8
# A scene that lasts this long needs only this share of the distance, however dull it is.
_LASTING_SECONDS, _LASTING_SHARE = 2, 0.85
_DULL_WEIGHT = 0.2
_CLIP_AND_LONG_SECONDS = (15, 60)
_SAME_SHOT = 0.4
# Keeps the noise of a flat picture from passing for detail.
_FLAT_DETAIL = 0.5


def choose(
    distances: Array,
    gaps_seconds: Array,
    seconds_shown: Array,
    interest: Array,
    detail: Array,
    budget: Budget,
) -> list[int]:
    """Return the frames to keep, ascending. There is at least one, unless an earlier one serves.

    `distances` and `gaps_seconds` are (frames, frames + earlier): from each frame to each frame, and
    then to those that were chosen earlier in the video. The others are (frames,), and `detail` is the
    mean size of a frame's gradients.
    """
    frames, earlier = len(distances), distances.shape[1] - len(distances)
    change = np.maximum(distances - _NOISE, 0)
    drift = np.minimum(change, _MOVING) * np.minimum(gaps_seconds, _DRIFT_SECONDS) * _DRIFT_PER_SECOND
    mismatch = change + drift
    # The paper drops what is under its threshold. Here it only counts for less, so that night scenes
    # and slides are still found.
    weights = seconds_shown * np.clip(interest / interestingness.THRESHOLD, _DULL_WEIGHT, 1)

    price = np.interp(math.inf if earlier else seconds_shown.sum(), _CLIP_AND_LONG_SECONDS, budget.prices)

    chosen = list(range(frames, frames + earlier)) or [_middle_best(-weights @ mismatch)]
    while True:
        gains = weights @ np.maximum(mismatch[:, chosen].min(axis=1, keepdims=True) - mismatch[:, :frames], 0)
        if gains.max() < price:
            nearest = distances[:, chosen].min(axis=1)
            unlike = nearest > np.clip(_STANDS_OUT * np.median(nearest), _DISTINCT_FLOOR, budget.distinct)
            unlike |= _lasting(nearest > _LASTING_SHARE * budget.distinct, seconds_shown)
            if not unlike.any():
                return _sharpest(chosen, distances, mismatch, detail)
            gains = np.where(unlike, gains, -1)
        chosen.append(_middle_best(gains))


def _lasting(flags: Array, seconds_shown: Array) -> Array:
    """Those of the (frames,) flags that are part of a long enough stretch of them."""
    stretches = np.cumsum(~flags)
    lasting: Array = flags & (np.bincount(stretches, seconds_shown * flags)[stretches] >= _LASTING_SECONDS)
    return lasting


def _sharpest(chosen: list[int], distances: Array, mismatch: Array, detail: Array) -> list[int]:
    """For each newly chosen frame, the one that stands for the same frames with the most detail."""
    owners, best = np.array(chosen)[mismatch[:, chosen].argmin(axis=1)], set()
    for frame in (frame for frame in chosen if frame < len(distances)):
        members = np.union1d(np.flatnonzero(owners == frame), [frame])
        rivals = members[distances[members, frame] < _SAME_SHOT]
        merits = np.log(detail[rivals] + _FLAT_DETAIL) - mismatch[np.ix_(members, rivals)].mean(axis=0)
        best.add(int(rivals[_middle_best(merits)]))
    return sorted(best)


def _middle_best(gains: Array) -> int:
    """Of equally good frames, the middle one is furthest from a cut."""
    best = np.flatnonzero(gains >= gains.max() - 1e-9)
    return int(best[len(best) // 2])
