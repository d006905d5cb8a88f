import cv2
import numpy as np
import pytest

from tests import media
from vidence.decoder.framing import framed

PICTURE = media.real_picture(media.BUNNY, (480, 360))


def seen(frame):
    return framed(lambda *size: cv2.resize(frame, size, interpolation=cv2.INTER_AREA), 224)


def on(background):
    height, width = background.shape[:2]
    top, left = (height - 360) // 2, (width - 480) // 2
    background[top : top + 360, left : left + 480] = PICTURE
    return background


@pytest.mark.parametrize(
    "frame",
    [
        on(np.zeros((360, 1100, 3), np.uint8)),
        on(np.zeros((850, 480, 3), np.uint8)),
        on(np.zeros((600, 800, 3), np.uint8)),
        on(np.full((360, 800, 3), 255, np.uint8)),
        on(cv2.GaussianBlur(cv2.resize(PICTURE, (900, 360)), (0, 0), 15)),
        np.hstack([PICTURE, np.roll(PICTURE, 8, axis=1)]),
        (PICTURE * 0.15).astype(np.uint8),
    ],
    ids=["pillarbox", "letterbox", "window", "white bars", "blurred bars", "stereo", "dark"],
)
def test_the_model_is_shown_the_picture_itself(frame):
    found, expected = (
        cv2.resize(it, (16, 16), interpolation=cv2.INTER_AREA) for it in (seen(frame), PICTURE)
    )
    assert np.abs(found.astype(int) - expected).mean() < 12


@pytest.mark.parametrize(
    "frame",
    [
        *(media.real_picture(clip, (224, 224)) for clip in (media.BUNNY, media.BIKES, media.CAR)),
        media.shape("blue", "square", (224, 224)),
        np.zeros((224, 224, 3), np.uint8),
    ],
)
def test_an_ordinary_frame_is_left_alone(frame):
    np.testing.assert_array_equal(seen(frame), frame)
