"""Frames as a player shows them."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from vidence.common.arrays import Array

# Without full chroma the scaler halves the colour resolution, which moves an embedding more than int8 does.
_SCALING = Interpolation.BICUBIC | Interpolation.FULL_CHR_H_INT


class Pictures:
    """Turns the frames of one stream into upright RGB arrays."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: Fraction | None) -> None:
        self._scaler = VideoReformatter()
        self._transposed, self._column_step, self._row_step = _orientation(first)
        size = round(first.width * (pixel_aspect or 1)), first.height
        self.displayed_width, self.displayed_height = size[::-1] if self._transposed else size

    def of(self, frame: av.VideoFrame, width: int, height: int) -> Array:
        """(height, width, 3) uint8, stretched to that size."""
        if self._transposed:
            width, height = height, width
        pixels = self._scaler.reformat(
            frame, width, height, "rgb24", interpolation=_SCALING, threads=1
        ).to_ndarray()
        upright = pixels.transpose(1, 0, 2) if self._transposed else pixels
        return np.ascontiguousarray(upright[:: self._row_step, :: self._column_step])


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether to swap the axes, and then the direction of the columns and of the rows.

    The display matrix sends (x, y) to (ax + cy, bx + dy). Unlike `frame.rotation`, it shows mirroring.
    """
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    across, down = (c, b) if transposed else (a, d)
    return transposed, -1 if across < 0 else 1, -1 if down < 0 else 1
