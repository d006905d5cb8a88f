"""Dense trajectories with HOG and MBH, as both papers take them from Wang et al. (2011).

Points on a grid follow the optical flow, and each is described in 2 × 2 × 3 cells around its path.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from vidence.common.storage.arrays import Array
from vidence.decoder.handmade.orientations import BINS, binned_gradients

_LENGTH = 9  # frames, which is 0.6 s
_TIME_CELLS = 3
_CELL_PIXELS = 8
_CELL_CENTRES = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) * _CELL_PIXELS / 2
_STEP = 5
_FRAMES_BETWEEN_STARTS = 5
# A point in a flat region cannot be followed, and one that stays put or leaps says nothing of motion.
_CORNER_QUALITY = 0.001
_MIN_TRAVEL_PIXELS = 1
_MAX_STEP_PIXELS = 20


def trajectories(frames: Sequence[Array]) -> tuple[Array, Array]:
    """(height, width) uint8 frames to HOG, (trajectories, 96), and MBH, (trajectories, 192)."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)
    flows = [cv2.medianBlur(estimator.calc(*pair, None), 3) for pair in pairwise(frames)]  # type: ignore[call-overload]
    cells = [_cell_histograms(frame, flow) for frame, flow in zip(frames, flows, strict=False)]
    found = [np.zeros((0, _TIME_CELLS, len(_CELL_CENTRES), 3 * BINS), np.float32)]
    for first in range(0, len(flows) - _LENGTH + 1, _FRAMES_BETWEEN_STARTS):
        paths = _paths(frames[first], flows[first : first + _LENGTH])
        along = [_at(cells[first + step], paths[step, :, None] + _CELL_CENTRES) for step in range(_LENGTH)]
        found.append(np.stack([sum(part) for part in np.split(np.array(along), _TIME_CELLS)], axis=1))
    hog, mbh = np.split(np.concatenate(found), [BINS], axis=-1)
    return hog.reshape(-1, 96), mbh.reshape(-1, 192)


def _cell_histograms(frame: Array, flow: Array) -> Array:
    """(height, width, 24) around each pixel: of the frame's gradients, and of the flow's two parts'."""
    bins = np.dstack([binned_gradients(plane) for plane in (frame, *cv2.split(flow))])
    return cv2.blur(bins, (_CELL_PIXELS, _CELL_PIXELS))


def _paths(first_frame: Array, flows: Sequence[Array]) -> Array:
    """(frames + 1, trajectories, 2) the x and y of the points that are worth following."""
    corners = cv2.cornerMinEigenVal(first_frame, 3)[::_STEP, ::_STEP]
    points = [_STEP * np.argwhere(corners > _CORNER_QUALITY * corners.max())[:, ::-1].astype(np.float32)]
    for flow in flows:
        points.append(points[-1] + _at(flow, points[-1]))
    paths = np.array(points)
    inside = ((paths >= 0) & (paths < first_frame.shape[::-1])).all(axis=(0, 2))
    travel = np.linalg.norm(paths - paths[0], axis=2).max(axis=0)
    leap = np.linalg.norm(np.diff(paths, axis=0), axis=2).max(axis=0)
    kept: Array = paths[:, inside & (travel >= _MIN_TRAVEL_PIXELS) & (leap <= _MAX_STEP_PIXELS)]
    return kept


def _at(image: Array, points: Array) -> Array:
    pixels = np.rint(points).astype(int).clip(0, np.array(image.shape[1::-1]) - 1)
    values: Array = image[pixels[..., 1], pixels[..., 0]]
    return values
