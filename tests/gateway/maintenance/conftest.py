import pytest

from tests import media, own_models


@pytest.fixture(scope="session")
def colour_model(tmp_path_factory):
    return own_models.colour_model(tmp_path_factory.mktemp("models") / "colours")


@pytest.fixture
def shapes(tmp_path):
    """A folder of red.mp4, green.mp4 and blue.mp4."""
    for colour in ("red", "green", "blue"):
        media.write_video(tmp_path / "shapes" / f"{colour}.mp4", [(media.shape(colour), 2)], fps=5)
    return tmp_path / "shapes"
