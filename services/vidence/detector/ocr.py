"""Finds lines of text in a frame and reads them, with the PP-OCR models in RapidOCR's package."""

import importlib.util
import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from vidence.common.storage.arrays import Array
from vidence.detector.sessions import open_session
from vidence.internal.v1.detector_pb2 import Box, WrittenLine

# Text is looked for in a frame with so many pixels, and with the second number where it is small.
_COARSE_PIXELS, _FINE_PIXELS = 480 * 270, 960 * 540
_SMALL_CORE_PIXELS = 4
_CORE_PROBABILITY, _LINE_PROBABILITY = 0.3, 0.55
# The detector marks only the core of a line, which is this much smaller: Liao et al. (2020), Eq. 10.
_UNCLIP_RATIO = 1.6
_LINE_HEIGHT, _MAX_LINE_WIDTH = 48, 2_400
_LEAST_CONFIDENCE = 0.75
_MAX_LINES = 200


class Reader:
    def __init__(self) -> None:
        package = importlib.util.find_spec("rapidocr")  # importing it would be slow, and of no use
        assert package and package.origin
        models = Path(package.origin).with_name("models")
        self._finder = open_session(models / "PP-OCRv6_det_small.onnx", threads=1)
        self._reader = open_session(models / "PP-OCRv6_rec_small.onnx", threads=1)
        letters = self._reader.get_modelmeta().custom_metadata_map["character"].splitlines()
        self._letters = ["", *letters, " "]

    def read(self, frame: Array, region: Box, known: list[Box]) -> Iterator[WrittenLine]:
        """The lines in a region of a (height, width, 3) frame. One that is not legible has no text."""
        bgr, area = frame[..., ::-1], frame.shape[0] * frame.shape[1]
        part, scale = (
            bgr[region.top : region.bottom, region.left : region.right],
            (_COARSE_PIXELS / area) ** 0.5,
        )
        cores = self._cores(part, scale)
        if (
            area > 2 * _COARSE_PIXELS
            and sum(min(size) * scale < _SMALL_CORE_PIXELS for _, size, _ in cores) > 1
        ):
            cores = self._cores(part, min(1, (_FINE_PIXELS / area) ** 0.5))
        for (x, y), (width, height), degrees in cores[:_MAX_LINES]:
            x, y, margin = x + region.left, y + region.top, _UNCLIP_RATIO * width * height / (width + height)
            line = (x, y), (width + margin, height + margin), degrees
            left, top, across, down = cv2.boundingRect(cv2.boxPoints(line))
            if not any(
                it.left < x - width / 2 + height
                and x + width / 2 - height < it.right
                and it.top < y < it.bottom
                for it in known
            ):
                box = Box(left=max(left, 0), top=max(top, 0), right=left + across, bottom=top + down)
                yield WrittenLine(text=self._text(bgr, cv2.boxPoints(line), line[1]), box=box)

    def _cores(
        self, picture: Array, scale: float
    ) -> list[tuple[tuple[float, float], tuple[float, float], float]]:
        """Each line's centre, size and angle, in the picture's own pixels."""
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        small = np.pad(small, [(0, -small.shape[0] % 32), (0, -small.shape[1] % 32), (0, 0)], "edge")
        probabilities = self._finder.run(None, {"x": _tensor(small)})[0][0, 0]
        count, labels = cv2.connectedComponents((probabilities > _CORE_PROBABILITY).astype(np.uint8))
        sizes, totals = np.bincount(labels.ravel()), np.bincount(labels.ravel(), probabilities.ravel())
        cores = []
        for label in range(1, count):
            if sizes[label] >= 10 and totals[label] >= _LINE_PROBABILITY * sizes[label]:
                (x, y), (width, height), degrees = cv2.minAreaRect(
                    cv2.findNonZero((labels == label).view(np.uint8))
                )
                if round(degrees / 90) % 2:
                    width, height = height, width
                size = (width + 1) / scale, (height + 1) / scale
                cores.append((((x + 0.5) / scale, (y + 0.5) / scale), size, (degrees + 45) % 90 - 45))
        return cores

    def _text(self, picture: Array, corners: Array, size: tuple[float, float]) -> str:
        width, height = (max(2, round(it)) for it in size)
        upright = np.array([[0, height], [0, 0], [width, 0]], np.float32)
        to_line = cv2.getAffineTransform(corners[:3], upright)
        line = cv2.warpAffine(picture, to_line, (width, height), borderMode=cv2.BORDER_REPLICATE)
        if height > 2 * width:
            line, width, height = np.rot90(line), height, width
        width = int(np.clip(width * _LINE_HEIGHT / height, 16, _MAX_LINE_WIDTH))
        line = cv2.resize(line, (width, _LINE_HEIGHT), interpolation=cv2.INTER_CUBIC)
        probabilities = self._reader.run(None, {"x": _tensor(line)})[0][0]
        best, certainty = probabilities.argmax(axis=1), probabilities.max(axis=1)
        text = "".join(self._letters[letter] for letter, _ in itertools.groupby(best)).strip()
        is_legible = sum(map(str.isalnum, text)) >= 2 and certainty[best > 0].mean() >= _LEAST_CONFIDENCE
        return text if is_legible else ""


def _tensor(picture: Array) -> Array:
    return np.ascontiguousarray(picture.transpose(2, 0, 1)[None], np.float32) / 127.5 - 1
