"""Finds the picture inside a frame: without its bars or its second eye, and at a brightness that shows it.

Each frame is judged alone, so that a marked frame, a still and an indexed frame are all treated alike.
"""

from collections.abc import Callable

import cv2
import numpy as np

from vidence.common.storage.arrays import Array

# Each of a pair of bars takes this share of the frame. Thinner ones do the model no harm.
_BAR_SHARES = (0.06, 0.4)
# A seam is a step of this many grey levels along most of its length, and this many times those beside it.
_SEAM_LEVELS = 2
_SEAM_CONTRAST = 2.5
_BLACK_LEVEL = 32
# A bar, whether plain or blurred, has at most this share of the picture's fine detail.
_BAR_DETAIL = 0.25
# Two eyes' edges correlate at least this well, when one is shifted by up to this share of its width.
_STEREO_CORRELATION = 0.7
_STEREO_SHIFT = 0.08
# Below this peak level a picture is brightened. The gain is capped, so that noise does not become a scene.
_DARK_LEVEL = 128
_WHITE_LEVEL = 235
_MAX_GAIN = 10


def framed(scaled: Callable[[int, int], Array], side: int) -> Array:
    """(side, side, 3) uint8. `scaled` gives the whole frame, stretched to a width and a height."""
    pixels = _brightened(scaled(side, side))
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    left, right = _between_bars(grey)
    top, bottom = _between_bars(cv2.transpose(grey[:, left:right]))
    if _is_stereo(grey[top:bottom, left:right]):
        right = (left + right) // 2
    if (right - left, bottom - top) == (side, side):
        return pixels
    # The frame is scaled again, so that what is left of it keeps all its detail.
    across, down = side / (right - left), side / (bottom - top)
    column, row = int(left * across), int(top * down)
    larger = scaled(round(side * across), round(side * down))
    return _brightened(np.ascontiguousarray(larger[row : row + side, column : column + side]))


def _brightened(pixels: Array) -> Array:
    """The gain starts at 1 and has no jump, so that flicker is no change of scene."""
    levels = pixels[::6, ::6].ravel()
    brightest = len(levels) - 1 - len(levels) // 200
    peak = max(1, int(np.partition(levels, brightest)[brightest]))
    gain = min((_DARK_LEVEL / peak) ** 1.5, _WHITE_LEVEL / peak, _MAX_GAIN)
    return cv2.convertScaleAbs(pixels, alpha=gain) if gain > 1 else pixels


def _between_bars(grey: Array) -> tuple[int, int]:
    """The first column of the picture, and the one after its last. Bars come in equal pairs."""
    width = grey.shape[1]
    first, last = (round(share * width) for share in _BAR_SHARES)
    if first < 3:
        return 0, width
    # Detail is measured down the columns, where a seam adds none.
    detail = cv2.reduce(
        cv2.convertScaleAbs(cv2.Sobel(grey, cv2.CV_16S, 0, 2, ksize=1)), 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F
    )[0]
    detail = np.maximum(detail, detail[::-1])
    if detail[:first].mean() > _BAR_DETAIL * detail[last:-last].mean():
        return 0, width
    # Steps over three columns, because scaling spreads a seam over two. Step n is centred after column n + 1.
    by_row = np.sort(cv2.absdiff(grey[::4, 3:], grey[::4, :-3]), axis=0)
    # A dark picture hides much of its seam with a black bar. Any other must show, or it may be an object.
    steps = by_row[len(by_row) // (2 if grey[:, :first].mean() < _BLACK_LEVEL else 6)]
    seams = np.minimum(steps, steps[::-1]).astype(int)
    for bar in (first + np.argsort(-seams[first - 2 : last - 2], kind="stable")[:3]).tolist():
        stands_out = seams[bar - 2] >= max(_SEAM_LEVELS, _SEAM_CONTRAST * np.median(steps[: max(1, bar - 4)]))
        if stands_out and detail[: bar - 2].mean() < _BAR_DETAIL * detail[bar + 2 : -bar - 2].mean():
            return bar + 1, width - bar - 1
    return 0, width


def _is_stereo(grey: Array) -> bool:
    """Whether the right half repeats the left."""
    edges = cv2.Sobel(cv2.resize(grey, (96, 32), interpolation=cv2.INTER_AREA), cv2.CV_32F, 1, 0)
    shift = round(_STEREO_SHIFT * 48)
    left, right = edges[:, shift + 2 : 46 - shift], edges[:, 50:-2]
    if min(left.std(), right.std()) < 1:
        return False
    return bool(cv2.matchTemplate(right, left, cv2.TM_CCOEFF_NORMED).max() >= _STEREO_CORRELATION)
