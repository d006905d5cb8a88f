import numpy as np
import pytest
from PIL import ExifTags, Image

from tests import media
from tests.decoder.decoding import decoded, difference
from vidence.common import limits
from vidence.common.errors import InvalidInput

PICTURE = media.pattern(1)


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "heic", "avif", "bmp", "tiff"])
def test_an_image_is_a_video_of_one_microshot(tmp_path, extension):
    Image.fromarray(PICTURE).save(path := tmp_path / f"photo.{extension}")
    result = decoded(path)
    assert (result.facts.width, result.facts.height, result.facts.microshots) == (192, 144, 1)
    assert difference(result.pixels[0], PICTURE) < 8


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "heic"])
@pytest.mark.parametrize(("orientation", "stored"), [(6, np.rot90(PICTURE)), (2, PICTURE[:, ::-1])])
def test_an_image_is_turned_as_its_exif_says(tmp_path, extension, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(path := tmp_path / f"photo.{extension}", exif=exif.tobytes())
    result = decoded(path)
    assert (result.facts.width, result.facts.height) == (192, 144)
    assert difference(result.pixels[0], PICTURE) < 8


def test_what_is_transparent_is_white_and_deep_grey_keeps_its_level(tmp_path):
    Image.new("RGBA", (9, 9), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((9, 9), 200 * 256, np.uint16)).save(tmp_path / "deep.png")
    assert (decoded(tmp_path / "clear.png").pixels == 255).all()
    assert (decoded(tmp_path / "deep.png").pixels == 200).all()


def test_an_image_is_refused_if_cut_short_too_large_or_given_for_indexing(tmp_path, monkeypatch):
    Image.fromarray(PICTURE).save(path := tmp_path / "photo.jpg")
    with pytest.raises(InvalidInput, match="still image"):
        decoded(path, videos_only=True)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InvalidInput, match="damaged or cut short"):
        decoded(path)
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 1000)
    with pytest.raises(InvalidInput, match="192×144, and the limit is 1,000 pixels"):
        decoded(path)
