"""Frames as a player shows them."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    Interpolation,
    VideoReformatter,
)

from vidence.common.storage.arrays import Array
from vidence.decoder.tone_mapping import HLG, PQ, tone_mapped

# Without full chroma the scaler halves the colour resolution, which moves an embedding more than int8 does.
_SCALING = Interpolation.BICUBIC | Interpolation.FULL_CHR_H_INT
# By ITU-T H.273: BT.709, FCC, the two of BT.601, SMPTE 240M and BT.2020.
_MATRICES = {1, 4, 5, 6, 7, 9}
# Sides are rounded to even numbers, and so small a difference calls for no bars.
_SAME_SHAPE = 0.03


class Pictures:
    """Turns the frames of one stream into upright RGB arrays."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: Fraction | None) -> None:
        self._scaler = VideoReformatter()
        self._transposed, self._column_step, self._row_step = _orientation(first)
        self.displayed_width, self.displayed_height = self.size_of(first, pixel_aspect)

    def size_of(self, frame: av.VideoFrame, pixel_aspect: Fraction | None) -> tuple[int, int]:
        """The width and height at which a frame is displayed, which may change in mid-stream."""
        size = max(1, round(frame.width * (pixel_aspect or 1))), frame.height
        return size[::-1] if self._transposed else size

    def boxed(self, frame: av.VideoFrame, pixel_aspect: Fraction | None, width: int, height: int) -> Array:
        """Like `of`, but a frame of another shape keeps it, between black bars."""
        own = self.size_of(frame, pixel_aspect)
        scale = min(width / own[0], height / own[1])
        across, down = (
            max(0, whole - max(1, round(side * scale)))
            for whole, side in zip((width, height), own, strict=True)
        )
        if max(across / width, down / height) < _SAME_SHAPE:
            return self.of(frame, width, height)
        bars = [(gap // 2, gap - gap // 2) for gap in (down, across, 0)]
        return np.pad(self.of(frame, width - across, height - down), bars)

    def of(self, frame: av.VideoFrame, width: int, height: int) -> Array:
        """(height, width, 3) uint8, stretched to that size."""
        if self._transposed:
            width, height = height, width
        transfer, wide_gamut = frame.color_trc, frame.color_primaries != ColorPrimaries.BT709
        if transfer in {PQ, HLG}:
            pixels = tone_mapped(
                self._scaled(frame, width, height, "rgb48le"), transfer, wide_gamut=wide_gamut
            )
        else:
            # The same pixels as "rgb24" in half the time, because only planes are written with SIMD.
            pixels = self._scaled(frame, width, height, "gbrp")
        upright = pixels.transpose(1, 0, 2) if self._transposed else pixels
        return np.ascontiguousarray(upright[:: self._row_step, :: self._column_step])

    def _scaled(self, frame: av.VideoFrame, width: int, height: int, layout: str) -> Array:
        # The two fields of an interlaced frame show two moments, and together they give a ghost.
        rows = frame.height if frame.interlaced_frame else height
        pixels = self._scaler.reformat(
            frame,
            width,
            rows,
            layout,
            src_colorspace=_guessed_matrix(frame),
            src_color_range=frame.color_range,
            interpolation=_SCALING,
            threads=1,
        ).to_ndarray()
        if frame.interlaced_frame:
            return cv2.resize(pixels[::2], (width, height), interpolation=cv2.INTER_AREA)
        return pixels


def _guessed_matrix(frame: av.VideoFrame) -> Colorspace | None:
    """Where the tag is missing or odd, a player goes by the size. Full range is a sign of JPEG's matrix."""
    if frame.colorspace in _MATRICES or frame.format.is_rgb:
        return None
    is_hd = frame.width >= 1280 or frame.height > 576
    return Colorspace.ITU709 if is_hd and frame.color_range != ColorRange.JPEG else Colorspace.ITU601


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
