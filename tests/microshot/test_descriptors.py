import itertools

import cv2
import numpy as np
import pytest

from tests import media
from tests.waiting import until
from vidence.client import Client
from vidence.common.errors import Conflict, InvalidInput, NotReady
from vidence.decoder.handmade.codebooks import soft_histogram
from vidence.gateway.catalog import reindexing

MOTIONS = {"left": (-2, 0), "right": (2, 0), "down": (0, 2)}


def moving(path, motion, seed):
    """A patch slides over a still ground, and is at the centre in the middle frame whatever its motion."""
    random = np.random.default_rng(seed)
    ground, patch = (
        cv2.resize(random.integers(0, 256, (side // 6, side // 6, 3), np.uint8), (side, side))
        for side in (128, 48)
    )
    frames = []
    for step in range(-10, 11):
        x, y = 40 + step * np.array(MOTIONS[motion])
        frames.append(ground.copy())
        frames[-1][y : y + 48, x : x + 48] = patch
    return media.write_video(path, [(frame, 1 / 15) for frame in frames])


@pytest.fixture(scope="module")
def motions(tmp_path_factory):
    """Three textures in each of three motions."""
    folder = tmp_path_factory.mktemp("motions")
    for motion in MOTIONS:
        for seed in range(3):
            moving(folder / "videos" / f"{motion}-{seed}.mp4", motion, seed)
    with Client(folder / "library") as client:
        client.index(folder / "videos")
        assert list(client.add_descriptors())[-1].done == 9
        yield client


def best_three(client, like, method):
    return sorted(hit.name.removesuffix(".mp4") for hit in client.search(like=like, method=method, limit=3))


@pytest.mark.parametrize("descriptor", ["mbh", "flow", "mbh+flow", "mbh+flow,fusion=early"])
@pytest.mark.parametrize("method", ["microshot", "svm"])
def test_motion_descriptors_tell_apart_clips_that_differ_only_in_motion(
    motions, tmp_path, method, descriptor
):
    for motion in MOTIONS:
        unseen = moving(tmp_path / f"{motion}.mp4", motion, seed=7)
        assert best_three(motions, unseen, f"{method}:descriptor={descriptor}") == [
            f"{motion}-{n}" for n in range(3)
        ]


@pytest.mark.parametrize("descriptor", ["sift", "hog", "embedding+sift,fusion=early"])
def test_appearance_descriptors_go_by_the_texture(motions, descriptor):
    found = best_three(motions, "left-1.mp4@0.5", f"microshot:descriptor={descriptor}")
    assert found == ["down-1", "left-1", "right-1"]


def test_descriptors_are_added_to_an_existing_library_and_follow_its_codebooks(client, vidence, tmp_path):
    method = "microshot:descriptor=sift"
    client.index(moving(tmp_path / "a.mp4", "left", 0))
    with pytest.raises(NotReady, match="vidence describe"):
        client.search(like="a.mp4", method=method)
    first = list(client.add_descriptors())[-1]

    client.index(moving(tmp_path / "b.mp4", "down", 1), gone := moving(tmp_path / "gone.mp4", "right", 2))
    hits = client.search(like="b.mp4", method=method)
    assert [hit.name for hit in hits] == ["a.mp4"]
    assert "2 videos lack" in hits.notes[0]
    gone.unlink()
    steps = list(client.add_descriptors())
    assert (steps[-1].total, steps[-1].codebooks) == (2, first.codebooks)
    assert [step.problem.split(":")[0] for step in steps if step.problem] == ["gone.mp4"]

    assert "Described 2 videos" in vidence("describe", "--relearn", status=3).stdout
    assert list(client.add_descriptors())[-1].codebooks != first.codebooks
    assert [hit.name for hit in client.search(like="b.mp4", method=method)] == ["b.mp4", "a.mp4"]
    with pytest.raises(InvalidInput, match="no descriptor"):
        client.search(like="a.mp4", method="microshot:descriptor=smell")


def test_describing_announces_nothing_anew_and_leaves_no_old_codebooks(client, vidence, library, tmp_path):
    described = vidence("index", moving(tmp_path / "a.mp4", "left", 0), "--descriptors")
    assert "Described 1 video " in described.stdout
    client.index(moving(tmp_path / "b.mp4", "down", 1))
    assert "1 videos lack" in client.search(like="a.mp4", method="svm:descriptor=sift").notes[0]
    version = list(client.add_descriptors(relearn=True))[-1].codebooks

    kinds = [change.kind for change in itertools.islice(client.changes(), client.status().cursor)]
    assert kinds.count("searchable") == 2
    assert [path.name for path in (library / "blobs" / "codebooks").iterdir()] == [version]
    assert len(list(library.glob("blobs/records/*/descriptors*"))) == 2


def test_descriptors_and_their_codebooks_come_back_from_a_backup(motions, library, tmp_path):
    query = {"like": moving(tmp_path / "unseen.mp4", "down", 7), "method": "microshot:descriptor=mbh"}
    motions.backup(tmp_path / "backup.zip")
    with Client(library) as restored:
        restored.restore(tmp_path / "backup.zip")
        assert restored.search(**query) == motions.search(**query)
        next(library.glob("blobs/codebooks/*/words")).unlink()
        assert ["codebooks are gone" in it.problem for it in restored.doctor().findings] == [True]


def test_describing_waits_for_a_reindex_after_which_the_descriptors_are_made_again(
    client, tmp_path, monkeypatch
):
    client.index(moving(tmp_path / "a.mp4", "left", 0), moving(tmp_path / "b.mp4", "down", 1))
    list(client.add_descriptors())
    with monkeypatch.context() as patch:
        patch.setattr(reindexing, "_is_whole", lambda *_: False)
        client.reindex(quality="fast", wait=False)
        with pytest.raises(Conflict, match="reindex is under way"):
            list(client.add_descriptors(relearn=True))
    until(lambda: not client.reindexing())
    client.retry()
    hits = client.search(like="a.mp4", method="svm:descriptor=sift")
    assert ([hit.tracks["descriptors"].state for hit in hits], hits.notes) == (["searchable"] * 2, ())


def test_a_flipped_byte_in_the_descriptors_is_found_and_repaired(client, library, vidence, tmp_path):
    client.index(moving(tmp_path / "a.mp4", "left", 0))
    list(client.add_descriptors())
    client.close()
    [path] = library.glob("blobs/records/*/descriptors*")
    whole = path.read_bytes()
    path.write_bytes(whole[:-100] + bytes([whole[-100] ^ 64]) + whole[-99:])
    assert "does not match its checksum" in (said := vidence("doctor").stdout)
    assert ("1 problem, 1 repaired" in said, path.read_bytes() == whole) == (True, True)


def test_an_example_in_which_nothing_moves_has_no_trajectories_and_says_so(motions, tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), media.pattern(0))
    assert len(motions.search(like=tmp_path / "still.png", method="microshot:descriptor=sift")) == 9
    with pytest.raises(InvalidInput, match="nothing moves"):
        motions.search(like=tmp_path / "still.png", method="microshot:descriptor=mbh")


def test_a_feature_is_shared_between_the_words_that_it_lies_between():
    words = np.eye(3, dtype=np.float32)
    histogram = soft_histogram(np.array([[0.7, 0.7, 0], [0, 0, 1]], np.float32), words, 4)
    assert histogram == pytest.approx([0.5, 0.5, 1, 0], abs=1e-6)
