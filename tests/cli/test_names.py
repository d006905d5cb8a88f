"""Files whose names are awkward, or shared."""

import json
import os

import pytest

from tests import media
from tests.conftest import Command
from tests.serving import server

NOT_UTF8, CONTROLS = os.fsdecode(b"caf\xe9.mp4"), "a\x1b[2J\u202eb.mp4"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    for name, colour in {"one/clip.mp4": "red", "two/clip.mp4": "blue", CONTROLS: "green"}.items():
        media.write_video(folder / name, [(media.shape(colour), 1)])
    media.write_patterns(folder, 1)[0].rename(folder / NOT_UTF8)
    return folder


@pytest.fixture(scope="module")
def served(folder, tmp_path_factory):
    """A server, so that each command starts quickly."""
    with server(library=tmp_path_factory.mktemp("library"), source_roots=str(folder)) as served:
        assert len(served.client().index(folder).indexed) == 4
        yield served


@pytest.fixture
def vidence(served):
    return Command({"VIDENCE_SERVER": served.address})


@pytest.fixture
def evaluate(vidence, tmp_path):
    def evaluate(*relevant, status=0):
        (tmp_path / "topics").write_text('{"id": "red", "text": "a red circle"}')
        (tmp_path / "qrels").write_text("".join(f"red 0 {video} 1\n" for video in relevant))
        return vidence("eval", tmp_path / "topics", tmp_path / "qrels", "--json", status=status)

    return evaluate


def test_eval_refuses_a_name_that_two_videos_share(evaluate, folder):
    assert f"{folder}/two/clip.mp4" in evaluate("clip.mp4", status=1).stderr


def test_eval_tells_namesakes_apart_by_path_or_id(evaluate, served, folder):
    red = served.client().get(folder / "one/clip.mp4")
    scores = [
        json.loads(evaluate(it).stdout.splitlines()[0])["AP"]
        for it in (red.path, red.video_id, "two/clip.mp4")
    ]
    assert scores[0] == scores[1] == 1 and 0 < scores[2] < 1
    assert "one video" in evaluate(red.video_id, "one/clip.mp4", status=1).stderr


def test_a_run_gives_the_id_of_a_video_whose_name_is_shared(vidence, served, folder):
    run = vidence("search", "a red circle", "--format", "trec", "--limit", "1").stdout
    assert run.split()[2] == served.client().get(folder / "one/clip.mp4").video_id


@pytest.mark.parametrize("form", ["text", "csv", "trec"])
def test_no_format_prints_a_control_character(vidence, form):
    assert r"a\x1b[2J\u202eb.mp4" in vidence("search", "a circle", "--format", form).stdout


def test_a_path_that_is_not_utf8_can_be_named(vidence, folder, tmp_path):
    path = folder / NOT_UTF8
    [video] = vidence.json("show", path)
    assert vidence.json("show", video["path"]) == [video]
    vidence("clip", f"{path}@0-0.5", "--out", tmp_path / "clip.mp4")
    assert (tmp_path / "clip.mp4").stat().st_size
    assert "Removed 1 video" in vidence("remove", path).stdout
