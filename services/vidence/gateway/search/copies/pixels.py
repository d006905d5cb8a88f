"""Tells whether two pictures are one view. The model gives any two trombone recitals a high cosine."""

import cv2
import numpy as np

from vidence.common.storage.arrays import Array

# Of the second picture to the first, once both have one area. Crops and bars change it.
_SCALES = 1.07 ** np.arange(-9, 10)
_SIDE_PIXELS = 64
# Of each side, the middle that is looked for. The rest may be bars, or cut off.
_KEPT_SHARE = 0.56
_FINE_BLUR, _COARSE_BLUR = 0.9, 3.0
# In levels of 255, on average. The same shapes in other colours are another picture.
_MOST_COLOUR_ERROR = 24


def likeness(first_jpeg: bytes, second_jpeg: bytes) -> float:
    """Return the best correlation of the first's middle, or its mirror, with any part of the second."""
    first, second = (
        cv2.imdecode(np.frombuffer(it, np.uint8), cv2.IMREAD_COLOR) for it in (first_jpeg, second_jpeg)
    )
    assert first is not None and second is not None
    whole = _scaled(first, 1)
    top, left = (round(side * (1 - _KEPT_SHARE) / 2) for side in whole.shape[:2])
    colours, middle = (it[top : len(it) - top, left : it.shape[1] - left] for it in (whole, _detail(whole)))
    (height, width), best = middle.shape, 0.0
    if middle.std() < 0.1:  # a plain patch matches anything
        return 0
    for scale in _SCALES:
        searched = _scaled(second, scale)
        if len(searched) < height or searched.shape[1] < width:
            continue
        detail = _detail(searched)
        for side in (1, -1):
            _, score, _, (x, y) = cv2.minMaxLoc(
                cv2.matchTemplate(detail, middle[:, ::side], cv2.TM_CCOEFF_NORMED)
            )
            if (
                np.abs(searched[y : y + height, x : x + width] - colours[:, ::side]).mean()
                <= _MOST_COLOUR_ERROR
            ):
                best = max(best, score)
    return best


def _scaled(picture: Array, scale: float) -> Array:
    height, width = picture.shape[:2]
    size = [max(4, round(scale * _SIDE_PIXELS * side / np.sqrt(height * width))) for side in (width, height)]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA).astype(np.float32)


def _detail(picture: Array) -> Array:
    """The shapes in a picture without its lighting, which similar scenes share."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    detail = cv2.GaussianBlur(grey, (0, 0), _FINE_BLUR) - cv2.GaussianBlur(grey, (0, 0), _COARSE_BLUR)
    # One bright edge, as of a bar or a lamp, must not outweigh all else.
    evened: Array = np.tanh(detail / (np.abs(detail).mean() + 0.5))
    return evened
