"""A cheap description of a frame, which says how unlike another frame it is."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from vidence.common.storage.arrays import Array

_SIDE = 56
_GRID = 4
_ORIENTATIONS = 8
_BANDS = np.arange(_SIDE) * _GRID // _SIDE
_CELL_BINS = (_BANDS[:, None] * _GRID + _BANDS) * _ORIENTATIONS
# Keeps the noise of a flat picture from passing for structure.
_GRADIENT_FLOOR = 2
# Colours are counted in bins of luma, Cr and Cb. Most footage has little chroma, so its bins are narrow.
_LUMA_CENTRES = np.linspace(32, 224, 4)
_CHROMA_CENTRES = np.linspace(100, 156, 8)
_COLOUR_SHARE = 0.4


def _soft_bins(centres: Array) -> Array:
    """(256, bins) each level's share of the two nearest bins, so that flicker is no change."""
    return np.stack(
        [np.interp(np.arange(256), centres, peak) for peak in np.eye(len(centres))], 1, dtype=np.float32
    )


_LUMA_BINS, _CHROMA_BINS = _soft_bins(_LUMA_CENTRES), _soft_bins(_CHROMA_CENTRES)


@dataclass(frozen=True)
class Signature:
    luma: Array  # (56, 56) uint8
    gradients: Array  # (56, 56) float32, in grey levels a pixel
    colours: Array  # the square roots of a histogram, so of unit length
    structure: Array  # likewise, of edge directions on a 4×4 grid

    @classmethod
    def of(cls, pixels: Array) -> Self:
        """From (height, width, 3) uint8 RGB."""
        small = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        luma, red, blue = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb))
        across, down = (cv2.Sobel(luma, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        gradients, angles = cv2.cartToPolar(across, down)
        directions = (angles * (_ORIENTATIONS / np.pi) + 0.5).astype(int) % _ORIENTATIONS
        structure = np.bincount(
            (_CELL_BINS + directions).ravel(), gradients.ravel(), _GRID**2 * _ORIENTATIONS
        )
        y, cr, cb = (plane[::2, ::2].ravel().astype(np.intp) for plane in (luma, red, blue))
        luma_by_red = (_LUMA_BINS[y][:, :, None] * _CHROMA_BINS[cr][:, None]).reshape(len(y), -1)
        return cls(
            luma, gradients, _roots(luma_by_red.T @ _CHROMA_BINS[cb]), _roots(structure + _GRADIENT_FLOOR)
        )


def _roots(histogram: Array) -> Array:
    roots: Array = np.sqrt(histogram.ravel() / histogram.sum(), dtype=np.float32)
    return roots


def distances(signatures: list[Signature], others: list[Signature]) -> Array:
    """(signatures, others): 0 for the same picture, about 0.15 within a shot, and 0.6 up across a cut."""

    def hellinger(part: str) -> Array:
        left, right = (
            np.array([getattr(signature, part) for signature in side]) for side in (signatures, others)
        )
        distance: Array = np.sqrt(np.maximum(2 - 2 * left @ right.T, 0))
        return distance

    return _COLOUR_SHARE * hellinger("colours") + (1 - _COLOUR_SHARE) * hellinger("structure")
