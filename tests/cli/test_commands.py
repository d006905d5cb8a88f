import json
import signal

import pytest

from deploy.processes import free_port
from tests import media
from tests.waiting import until
from vidence.client import Client


def test_bad_files_fail_with_their_reasons_and_stop_no_other(vidence, tmp_path):
    folder = media.write_patterns(tmp_path / "videos", 1)[0].parent
    for name, data in [
        ("empty.mp4", b""),
        ("empty too.MOV", b""),
        ("text.avi", b"hello\0" * 99),
        ("notes.txt", b"x"),
    ]:
        (folder / name).write_bytes(data)
    media.write_sound(folder / "sound.mp4")
    result = vidence("index", folder, status=3)
    assert "Indexed 1 video" in result.stdout and "4 failed, 1 other file passed over" in result.stdout
    errors = {video["name"]: video["error"] for video in vidence.json("list", "--state", "failed")}
    for name, reason in [
        ("empty.mp4", "empty"),
        ("empty too.MOV", "empty"),
        ("text.avi", "not a video"),
        ("sound.mp4", "sound"),
    ]:
        assert reason in errors[name] and f"{name}: {errors[name]}" in result.stderr
    assert "1 failed" in vidence("retry", "text.avi", status=3).stdout


def test_search_show_tag_status_and_remove(vidence, sample_library, sample_folder):
    (hit,) = vidence.json("search", "a red circle", "--limit", "1")
    expected = {
        "name": "shapes.mp4",
        "path": str(sample_folder / "shapes.mp4"),
        "state": "searchable",
        "error": None,
    }
    expected |= {
        "recorded_at": "2020-05-17T10:00:00+00:00",
        "duration_seconds": 20,
        "width": 192,
        "height": 144,
    }
    assert expected.items() <= hit.items()
    assert hit["moments"][0].keys() >= {"start_seconds", "end_seconds", "concepts"}
    vidence("tag", "shapes.mp4", "kind = a=b", "draft=yes")
    vidence("tag", "--tag", "kind=a=b", "--remove", "draft")
    assert "kind=a=b\n" in vidence("show", hit["video_id"]).stdout
    assert "Removed 1 video" in vidence("remove", "--tag", "kind=a=b").stdout
    assert vidence.json("status")[0]["searchable"] == 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["search", ""], "empty"),
        (["search", "a dog"], "no searchable video"),
        (["show", "nobody.mp4"], "no video"),
        (["index", "/no/such/folder"], "no file or folder"),
        (["remove"], "name a video"),
        (["list", "--tag", "oops"], "NAME=VALUE"),
        (["list", "--after", "01/02/2024"], "2024-12-31"),
        (["upload", "nobody.mp4"], "nobody.mp4"),
        (["clip", "a.mp4@1-2", "-o", "a.mov"], ".mp4 file"),
    ],
)
def test_a_mistake_gets_one_sentence(vidence, arguments, words):
    (line,) = vidence(*arguments, status=1).stderr.splitlines()
    assert words in line


def test_an_empty_answer_names_its_likely_cause(vidence, tmp_path):
    assert f"no library at {tmp_path / 'typo'}" in vidence("list", "--library", tmp_path / "typo").stderr
    assert "no library" not in vidence("list", "--library", tmp_path / "typo").stderr
    assert "no library" in vidence("list", "--library", tmp_path).stderr
    assert "No video passes the filters" in vidence("list", "--after", "yesterday").stderr


def test_a_model_that_cannot_be_downloaded_gets_one_sentence(vidence, sample_folder, tmp_path):
    nothing_cached = {"VIDENCE_MODEL_CACHE": str(tmp_path / "models"), "HF_HOME": str(tmp_path / "hub")}
    result = vidence("index", sample_folder, status=1, HF_HUB_OFFLINE="1", **nothing_cached)
    assert "could not be downloaded" in result.stderr.splitlines()[-1]
    assert not vidence.json("list")


def test_a_cached_model_needs_no_network(vidence, indexed_samples, tmp_path):
    unreachable = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path / "hub")}
    vidence("index", *media.write_patterns(tmp_path, 1), **unreachable)
    assert vidence.json("search", "a pattern", **unreachable)


def test_eval_agrees_with_trec_eval_on_the_run_that_it_writes(vidence, sample_library, tmp_path):
    topics, qrels, run = (tmp_path / name for name in ("topics.jsonl", "qrels", "runs/new"))
    topics.write_text(
        "".join(json.dumps({"id": word, "text": f"a {word}"}) + "\n" for word in ("rabbit", "street"))
    )
    qrels.write_text("rabbit 0 bunny.mp4 1\nstreet 0 bunny.mp4 1\nstreet 0 gone.mp4 1\nstreet 0 car.mp4 0\n")
    printed = {row["topic"]: row["AP"] for row in vidence.json("eval", topics, qrels, "--run", run)}
    ir_measures = pytest.importorskip("ir_measures", reason="trec_eval has no wheel for Linux on Arm")
    judged, ranked = ir_measures.read_trec_qrels(str(qrels)), ir_measures.read_trec_run(str(run))
    expected = {
        it.query_id: it.value for it in ir_measures.pytrec_eval.iter_calc([ir_measures.AP], judged, ranked)
    }
    assert printed == pytest.approx(expected | {"all": sum(expected.values()) / 2})
    assert printed["rabbit"] == 1 > printed["street"]
    assert len(run.read_text().splitlines()) == 8


def test_a_run_names_its_videos_in_any_locale(vidence, tmp_path):
    vidence("index", media.write_video(tmp_path / "café.mp4", [(media.shape("red"), 1)]))
    assert " café.mp4 " in vidence("search", "red", "--format", "trec", PYTHONIOENCODING="ascii").stdout


def contents(library):
    with Client(library) as client:
        found = list(client.videos()), client.search("a pattern", limit=None)
    blobs = library / "blobs"
    # A kill during a write leaves a partial file, which nothing reads and which goes with its video.
    whole = (path for path in blobs.rglob("*") if path.is_file() and path.suffix != ".partial")
    return found, {path.relative_to(blobs): path.read_bytes() for path in whole}


@pytest.fixture(scope="module")
def clean_run(tmp_path_factory):
    folder, library = tmp_path_factory.mktemp("videos"), tmp_path_factory.mktemp("clean")
    media.write_patterns(folder, 60)
    with Client(library) as client:
        client.index(folder)
    return folder, contents(library)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_index_is_searchable_and_resumes_to_the_same_library(
    vidence, library, clean_run, stop
):
    folder, expected = clean_run
    indexing = vidence.start("index", folder, VIDENCE_WORKERS="1")
    with Client(library) as other_terminal:
        until(lambda: other_terminal.status().searchable >= 3)
        assert other_terminal.search("a pattern")
        indexing.send_signal(stop)
        assert "Traceback" not in indexing.communicate()[1]
        assert other_terminal.status().searchable < 60
    vidence("index", folder)
    assert contents(library) == expected


def test_two_index_commands_share_a_library(vidence, tmp_path):
    folders = [media.write_patterns(tmp_path / str(first), 10, first)[0].parent for first in (0, 10)]
    for process in [vidence.start("index", folder) for folder in folders]:
        assert "Indexed 10 videos" in process.communicate()[0]
    assert len(vidence.json("search", "a pattern", "--limit", "99")) == 20
