"""Still images, as a viewer shows them."""

import struct
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.storage.arrays import Array
from vidence.decoder.container import is_bare_mjpeg
from vidence.decoder.framing import framed

# GIF is missing because it is read as a video.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF")
_SIDEWAYS_ORIENTATIONS = {5, 6, 7, 8}
_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error)

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `read_still` has a limit of its own, which admits a phone's 200 megapixels


def is_still(file: IO[bytes]) -> bool:
    try:
        Image.open(file, formats=_FORMATS)
    except _UNREADABLE:
        return False
    finally:
        file.seek(0)
    return not is_bare_mjpeg(file)


def read_still(file: IO[bytes], side: int) -> tuple[Array, tuple[int, int]]:
    """(side, side, 3) uint8 RGB, upright and framed, and the width and height as displayed."""
    try:
        image = Image.open(file, formats=_FORMATS)
        width, height = image.size
        if width * height > limits.IMAGE_PIXELS:
            raise InvalidInput(
                f"The image is {width}×{height}, and the limit is {limits.IMAGE_PIXELS:,} pixels."
            )
        image.draft(None, (2 * side, 2 * side))  # a large JPEG then decodes at a fraction of its size
        if image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS:
            width, height = height, width
        ImageOps.exif_transpose(image, in_place=True)
        opaque = _opaque_rgb(image)
        return framed(lambda *size: np.asarray(opaque.resize(size, Image.Resampling.BICUBIC)), side), (
            width,
            height,
        )
    except _UNREADABLE as error:
        raise InvalidInput("The image is damaged or cut short.") from error


def _opaque_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # converting would clip its levels, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
