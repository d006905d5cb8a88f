import shutil

import pytest

from tests import media
from vidence.client import Client


@pytest.fixture(scope="session")
def story_folder(tmp_path_factory):
    """A red circle and a green square among other pictures: in both orders, far apart, and repeated."""
    folder = tmp_path_factory.mktemp("stories")
    red, green, road = (
        media.shape("red"),
        media.shape("green", "square"),
        media.real_picture(media.BIKES, (192, 144)),
    )
    for name, scenes in {
        "red-green": [(road, 2), (red, 3), (road, 2), (green, 3)],
        "green-red": [(road, 2), (green, 3), (road, 2), (red, 3)],
        "far-apart": [(red, 3), (road, 12), (green, 3)],
        "twice": [(red, 2), (road, 4), (red, 3), (road, 3)],
        "road": [(road, 3)],
    }.items():
        media.write_video(folder / f"{name}.mp4", scenes, fps=10)
    return folder


@pytest.fixture(scope="session")
def indexed_stories(tmp_path_factory, story_folder):
    library = tmp_path_factory.mktemp("indexed-stories")
    with Client(library) as client:
        client.index(story_folder)
    return library


@pytest.fixture
def story_library(library, indexed_stories):
    return shutil.copytree(indexed_stories, library)


@pytest.fixture(params=[1, 3], ids=["one shard", "three shards"])
def stories(request, story_library, monkeypatch):
    monkeypatch.setenv("VIDENCE_SHARDS", str(request.param))
    with Client(story_library) as client:
        yield client
