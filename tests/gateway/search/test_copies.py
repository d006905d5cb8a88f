import av
import numpy as np
import pytest

from tests import media
from vidence.client import Client, Filter
from vidence.common.similarity import unit
from vidence.gateway.search.copies import grouping, pairing
from vidence.gateway.search.copies.alignment import Footage, Overlap, align
from vidence.gateway.search.copies.comparing import Compared
from vidence.microshot import sketches
from vidence.v1.video_pb2 import DATE_SOURCE_NAME


def frames_of(clip):
    with av.open(str(clip)) as container:
        every = round(container.streams.video[0].average_rate / 5)
        frames = list(container.decode(video=0))[::every]
        return [it.to_ndarray(width=256, height=160, format="rgb24") for it in frames][:20]


def write(path, frames):
    return media.write_video(path, [(np.ascontiguousarray(it), 0.2) for it in frames], fps=5)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    car, bunny = frames_of(media.CAR), frames_of(media.BUNNY)
    write(folder / "car.mp4", car)
    write(folder / "mirrored car.mp4", [it[8:-8, :12:-1][:, :230] for it in car])
    write(folder / "bunny.mp4", bunny)
    write(folder / "both.mp4", bunny + car)
    # The model can hardly tell these two apart.
    for seed in range(2):
        write(folder / f"pattern {seed}.mp4", [media.pattern(seed)] * 5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIDENCE_SHARDS", "2")
        with Client(folder / "library") as client:
            client.index(folder)
            yield client


def names(videos):
    return sorted(it.name for it in videos)


def test_copies_are_grouped_and_a_compilation_joins_each_group_at_its_place(archive, monkeypatch):
    groups = archive.duplicates()
    assert sorted(names(it.videos) for it in groups) == [
        ["both.mp4", "bunny.mp4"],
        ["both.mp4", "car.mp4", "mirrored car.mp4"],
    ]
    spans = sorted(
        (it.start_seconds, it.end_seconds) for group in groups for it in group.videos if it.name == "both.mp4"
    )
    assert np.allclose(spans, [(0, 4), (4, 8)], atol=0.5)
    monkeypatch.setattr(sketches, "_ROWS_PER_ANSWER", 2)
    assert archive.duplicates() == groups
    assert names(archive.duplicates(where=Filter(max_duration_seconds=5))[0].videos) == [
        "car.mp4",
        "mirrored car.mp4",
    ]


def test_the_copies_of_any_file_are_found(archive, tmp_path):
    boxed = write(
        tmp_path / "boxed.mp4", [np.pad(it, [(30, 30), (0, 0), (0, 0)]) for it in frames_of(media.BUNNY)[4:]]
    )
    [group] = archive.duplicates(boxed)
    assert names(group.videos) == ["both.mp4", "bunny.mp4"]
    assert archive.duplicates("pattern 0.mp4") == []
    assert archive.duplicates("car.mp4")[0].videos[0].name == "car.mp4"


def test_a_search_shows_a_group_once_over_all_its_pages(archive, monkeypatch):
    first, *rest = archive.search("a man in a car", group_copies=True)
    assert names([first, *first.copies]) == ["both.mp4", "car.mp4", "mirrored car.mp4"]
    assert names(rest) == ["bunny.mp4", "pattern 0.mp4", "pattern 1.mp4"]
    monkeypatch.setattr("vidence.common.limits.PAGE_SIZE", 1)
    monkeypatch.setattr("vidence.gateway.search.copies.folding._LOOK_AHEAD", 1)
    paged = archive.search("a man in a car", group_copies=True)
    assert [it.name for it in paged] == [it.name for it in (first, *rest)]


def test_a_fixed_cameras_recordings_are_told_apart_by_their_clocks():
    def recording(start):
        return Compared(footage(np.ones((20, 8))), str(start), filmed=(start, DATE_SOURCE_NAME))

    assert [recording(0).is_of_another_time(recording(it)) for it in (-60, 0, 30, 60)] == [
        True,
        False,
        False,
        True,
    ]


def footage(scenes, seconds=3):
    bounds = seconds * np.arange(len(scenes) + 1.0)
    return Footage(unit(scenes).astype(np.float32), bounds[:-1] + 1, bounds, np.arange(len(scenes)))


@pytest.mark.parametrize("seed", range(5))
def test_the_same_scenes_are_a_copy_only_in_the_same_order(seed):
    random = np.random.default_rng(seed)
    scenes, first = random.standard_normal((30, 64)), int(random.integers(20))
    part = scenes[first : first + 8] + 0.2 * random.standard_normal((8, 64))
    assert align(footage(scenes), footage(part)).overlap == (3 * first, 3 * first + 24, -3 * first, 90, 24)
    assert align(footage(scenes), footage(part[::-1])) is None


def test_a_group_inside_another_is_not_listed_again():
    links = {(1, 2): Overlap.whole(10), (3, 1): Overlap(0, 4, 2, 4, 10), (2, 4): Overlap(0, 10, 30, 10, 60)}
    links[3, 4] = Overlap(0, 4, 32, 4, 60)
    links[3, 2] = links[3, 1]
    overlaps = {key: {} for key in range(1, 5)}
    for (one, other), overlap in links.items():
        overlaps[one][other], overlaps[other][one] = overlap, overlap.reversed()
    [group] = grouping.groups(overlaps)
    assert {key: it.reversed()[:2] for key, it in group.items()} == {
        3: (0, 4),
        1: (2, 6),
        2: (2, 6),
        4: (32, 36),
    }


def test_pairing_finds_planted_copies_without_comparing_all():
    random = np.random.default_rng(0)
    videos = random.standard_normal((2_000, 4, 256), np.float32)
    videos[1_900:] = videos[:100] + 0.35 * random.standard_normal((100, 4, 256), np.float32)
    codes = sketches.codes_of(unit(videos).reshape(-1, 256))
    pairs = pairing.likely_pairs(np.repeat(np.arange(2_000), 4), codes, 0.88, lambda: None)
    assert (pairs[:, 1] - pairs[:, 0] == 1_900).all()
    assert len(pairs) >= 98
