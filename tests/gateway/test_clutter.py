import shlex
import shutil

import pytest

from tests import media
from vidence.client import VidenceError
from vidence.common.sources.clutter import Exclusions
from vidence.common.sources.walk import Walk

CLUTTER = [
    "@eaDir/a.mp4/FILM_M.mp4",
    "#recycle/a.mp4",
    ".Trash-1000/files/a.mp4",
    "x/.trashed-17-a.mp4",
    "cache/deep/a.mp4",
]


def names(client):
    return sorted(video.name for video in client.videos())


def test_a_walk_passes_clutter_over_unless_it_is_named(tmp_path):
    for name in [*CLUTTER, "cache/.nomedia", "trash day/a.mp4", ".hidden/a.mp4"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    def found(*paths):
        return {
            it.decode().removeprefix(f"{tmp_path}/") for it in Walk([bytes(tmp_path / it) for it in paths])
        }

    assert found("") == {"trash day/a.mp4", ".hidden/a.mp4"}
    assert found("", "#recycle", "cache") - found("") == {"#recycle/a.mp4", "cache/deep/a.mp4"}


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("*.mov", "a.mov b/proxy/c.mov"),
        ("proxy/", "proxy b/proxy"),
        ("**/proxy/*", "b/proxy/c.mov"),
        ("./proxy", "proxy"),
        ("/root/b/*", "b/proxy b/proxy/c.mov"),
        ("root", ""),
    ],
)
def test_a_glob_matches_a_name_or_the_end_of_a_path_in_its_folder(glob, expected):
    exclusions = Exclusions([(b"/root", glob)])
    paths = ["a.mov", "proxy", "no-proxy", "b/proxy", "b/proxy/c.mov"]
    assert [it for it in paths if f"/root/{it}".encode() in exclusions] == expected.split()
    assert b"/rooted/a.mov" not in exclusions


def test_exclusions_and_removals_hold_in_later_scans(client, tmp_path):
    folder = tmp_path / "videos"
    _, removed, _ = media.write_patterns(folder / "day", 3)
    (folder / "index.ts").write_text("export {};")
    (folder / "page.mp4").write_text("<html>Not found</html>", "utf-16")
    report = client.index(folder, exclude="*2.mp4")
    assert (len(report.indexed), report.failed, report.passed_over) == (2, [], 3)
    assert report.notes == [f"{folder}/page.mp4 is passed over, because it holds text and no video."]
    client.remove(removed)
    assert client.index(folder / "day").removed_earlier == 1
    moved = shutil.move(removed, folder / "moved.mp4")
    assert (client.index(tmp_path / "videos").removed_earlier, names(client)) == (1, ["pattern-000.mp4"])
    client.index(moved)
    client.index(folder, forget_exclude="*2.mp4")
    assert names(client) == ["moved.mp4", "pattern-000.mp4", "pattern-002.mp4"]
    with pytest.raises(VidenceError, match="is not excluded"):
        client.index(folder, forget_exclude="*2.mp4")
    client.remove(moved)
    assert [it.name for it in client.index(folder, include_removed=True).indexed] == ["moved.mp4"]


def test_indexed_clutter_is_reported_with_the_command_that_removes_it(client, vidence, tmp_path):
    folder = tmp_path / "my videos"
    kept, _ = media.write_patterns(folder / "#recycle", 2)
    shutil.copy(kept, folder)
    (folder / "go.mod").write_text("module example")
    client.index(folder, folder / "#recycle", folder / "go.mod")
    report = client.index(folder)
    assert (len(report.clutter), report.failed, len(names(client))) == (3, [], 3)
    command = vidence("index", folder).stderr.partition("Remove it with: vidence ")[2]
    vidence(*shlex.split(command))
    assert [video.paths for video in client.videos()] == [(str(folder / kept.name),)]
