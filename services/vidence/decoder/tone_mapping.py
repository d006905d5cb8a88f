"""High dynamic range to what an ordinary screen shows, which is also what the model was trained on."""

from functools import cache

import numpy as np
from av.video.reformatter import ColorTrc

from vidence.common.storage.arrays import Array

PQ, HLG = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67

_WHITE_NITS = 203  # of paper in the scene: ITU-R BT.2408
_HLG_PEAK_NITS = 1000
_HLG_SYSTEM_GAMMA = 1.2
# Up to this share of white, light is shown as it is. All that is brighter shares the range above it.
_KNEE = 0.5
_SCREEN_GAMMA = 2.2
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_mapped(signal: Array, transfer: int, *, wide_gamut: bool) -> Array:
    """(height, width, 3) uint16 RGB in the PQ or HLG curve, to uint8."""
    light = _light_by_level(transfer)[signal >> 4]
    if transfer == HLG:
        light *= (_HLG_PEAK_NITS / _WHITE_NITS * (light @ _LUMINANCE) ** (_HLG_SYSTEM_GAMMA - 1))[..., None]
    if wide_gamut:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    # Scaling the three channels together keeps the hue of a highlight.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], _KNEE))
    excess = (peak - _KNEE) / (1 - _KNEE)
    light *= ((_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak)[..., None]
    pixels: Array = (255 * light ** (1 / _SCREEN_GAMMA) + 0.5).astype(np.uint8)
    return pixels


@cache
def _light_by_level(transfer: int) -> Array:
    """(4096,) by ITU-R BT.2100: for PQ the screen's light, with white at 1, and for HLG the scene's."""
    level = np.linspace(0, 1, 4096)
    if transfer == PQ:
        root = level ** (1 / 78.84375)
        share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        light = share * 10_000 / _WHITE_NITS
    else:
        light = np.where(
            level <= 0.5, level**2 / 3, (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        )
    return np.asarray(light, np.float32)
