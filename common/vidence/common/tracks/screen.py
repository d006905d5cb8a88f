"""Follows the text on screen from frame to frame, so that a model reads only what may be new."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.letters import letters_of
from vidence.common.tracks.lines import Line
from vidence.internal.v1.detector_pb2 import Box, WrittenLine

# In grey levels. One changed digit passes the first, and the noise of a camera or a codec does not.
_CHANGE, _CHANGE_PATCH = 24, (5, 5)
# Writing has strokes of this contrast, over this share of a patch.
_STROKE_CONTRAST, _STROKE_SHARE, _STROKE_PATCH = 40, 0.3, (25, 9)
_MARGIN_PIXELS = 32


@dataclass
class _Sighting:
    line: WrittenLine
    start_seconds: float
    end_seconds: float = np.inf


class Screen:
    def __init__(self) -> None:
        self._as_read: Array | None = None
        self._seconds = self._changed_at = 0.0
        self._showing: list[_Sighting] = []
        self._just_changed: dict[str, _Sighting] = {}
        self._all: list[_Sighting] = []

    def show(self, frame: Array, seconds: float) -> Box | None:
        """Take the next frame, and return the part of it that has to be read, if any."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        # A change came at some time since the last frame.
        self._changed_at, self._seconds = (self._seconds + seconds) / 2, seconds
        changed = np.ones(grey.shape, bool)
        if self._as_read is not None:
            changed = cv2.blur(cv2.absdiff(grey, self._as_read), _CHANGE_PATCH) > _CHANGE
            if not changed.any():
                return None
        strokes = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _STROKE_CONTRAST
        like_writing = cv2.blur(strokes.astype(np.float32), _STROKE_PATCH) > _STROKE_SHARE
        rows = np.asarray((changed & like_writing).any(axis=1))
        before, self._showing, self._just_changed = self._showing, [], {}
        for it in before:
            box = it.line.box
            if changed[box.top : box.bottom, box.left : box.right].any():
                it.end_seconds, rows[box.top : box.bottom] = self._changed_at, True
                self._just_changed[letters_of(it.line.text)] = it
            else:
                self._showing.append(it)
        if not rows.any():
            return None  # `_as_read` stays, so that text which fades in slowly is noticed in the end
        self._as_read, (top, bottom) = grey, np.flatnonzero(rows)[[0, -1]]
        return Box(top=max(0, top - _MARGIN_PIXELS), bottom=bottom + _MARGIN_PIXELS, right=grey.shape[1])

    def known(self) -> list[Box]:
        return [it.line.box for it in self._showing]

    def note(self, found: Iterable[WrittenLine]) -> None:
        """Take what was read in the last frame."""
        for line in _in_reading_order(found):
            if sighting := self._just_changed.pop(letters_of(line.text), None):
                sighting.line, sighting.end_seconds = line, np.inf  # only what is behind it has changed
            else:
                sighting = _Sighting(line, self._changed_at)
                self._all += [sighting] if line.text else []
            self._showing.append(sighting)

    def lines(self, duration_seconds: float) -> Iterator[Line]:
        return (
            Line(it.start_seconds, min(it.end_seconds, duration_seconds), it.line.text) for it in self._all
        )


def _in_reading_order(lines: Iterable[WrittenLine]) -> list[WrittenLine]:
    rows: list[list[WrittenLine]] = []
    for line in sorted(lines, key=lambda it: it.box.top):
        if not rows or line.box.top > (2 * rows[-1][0].box.top + rows[-1][0].box.bottom) / 3:
            rows.append([])
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda it: it.box.left)]
