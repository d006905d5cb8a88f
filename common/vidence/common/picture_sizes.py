"""The sizes and frame rates of what Vidence renders."""

import math
from fractions import Fraction

_SLOWEST_RATE = 10


def fitted(size: tuple[int, int], max_pixels: int) -> tuple[int, int]:
    """Return even sides, of which the longer is within the limit. Nothing is enlarged."""
    width, height = (max(2, round(side * min(1, max_pixels / max(size))) // 2 * 2) for side in size)
    return width, height


def playable_rate(rate: Fraction, fastest: int) -> Fraction:
    """Return the rate itself, or a whole fraction of it."""
    rate = max(rate, Fraction(_SLOWEST_RATE))
    return rate / math.ceil(rate / fastest)
