import numpy as np
import pytest

from vidence.common.index import compaction, neighbours
from vidence.common.index.checkpoints import Checkpoints
from vidence.common.index.segment import Segment
from vidence.common.index.view import View
from vidence.common.similarity import dot, unit

CENTRES = np.random.default_rng(0).normal(size=(40, 64))


def video(key, generation=0):
    random = np.random.default_rng([key, generation])
    vectors = unit(CENTRES[key % 40] + 0.7 * random.normal(size=(1 + key % 9, 64))).astype(np.float16)
    stamp = np.array([key * 10 + generation])
    return {"keys": np.array([key]), "tie_breaks": np.array([-key]), "stamps": stamp, "vectors": vectors}


def found(segments, query, count, keys=None, **options):
    allowed = [it.live & (keys is None or np.isin(it["keys"], keys)) for it in segments]
    best = neighbours.nearest(segments, allowed, "vectors", query, count, **options)
    places = zip(best.segments, best.videos, best.rows, strict=True)
    return [(int(segments[number]["keys"][video]), int(row)) for number, video, row in places]


def contents(view):
    return {
        int(segment["keys"][video]): segment.rows("vectors", video).tobytes()
        for segment in view.segments
        for video in np.flatnonzero(segment.live)
    }


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    videos = Segment.of_videos([video(key) for key in range(6_000)])
    return compaction.compact([videos], ["vectors"], tmp_path_factory.mktemp("large"))


@pytest.fixture
def few_lists(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 0)
    monkeypatch.setattr(neighbours, "_SPARE_ROWS", 400)
    monkeypatch.setattr(neighbours, "_SCANNED_ROWS", 10_000)


def test_a_small_index_is_exact_however_it_is_split():
    videos, query = [video(key) for key in range(60)], unit(CENTRES[3])
    rows = [
        (-score, -key, key, row)
        for key, it in enumerate(videos)
        for row, score in enumerate(dot(it["vectors"], query[None])[:, 0])
    ]
    for split in ([videos], [videos[:7], videos[7:]]):
        assert found(list(map(Segment.of_videos, split)), query, 25) == [it[2:] for it in sorted(rows)[:25]]


def test_a_large_index_finds_the_neighbours_from_a_few_rows(large, few_lists):
    queries = unit(CENTRES[:10] + 0.5 * np.random.default_rng(1).normal(size=(10, 64)))
    shared = [set(found([large], it, 50)) & set(found([large], it, 50, exact=True)) for it in queries]
    assert np.mean(list(map(len, shared))) >= 0.95 * 50
    scored = []

    def measure(segment, rows):
        scored.extend(rows)
        return np.zeros(len(rows))

    found([large], queries[0], 50, measure=measure)
    assert len(scored) < len(large["vectors"]) / 40


def test_answers_that_all_lie_in_one_small_segment_are_found(large, few_lists, tmp_path):
    random = np.random.default_rng(2)
    query = unit(random.normal(size=64))
    alike = unit(query + 0.1 * random.normal(size=(1_000, 2, 64))).astype(np.float16)
    recent = Segment.of_videos([video(key) | {"vectors": rows} for key, rows in enumerate(alike, 10_000)])
    segments = [large, compaction.compact([recent], ["vectors"], tmp_path)]
    assert len(set(found(segments, query, 50)) & set(found(segments, query, 50, exact=True))) >= 0.9 * 50


@pytest.mark.parametrize("dimensions", [3, 50, 200])
def test_vectors_of_any_length_and_spread_are_found(dimensions, few_lists, tmp_path):
    random = np.random.default_rng(dimensions)
    vectors = unit(random.normal(size=(2_500, 1, dimensions))).astype(np.float16)
    videos = Segment.of_videos([video(key) | {"vectors": rows} for key, rows in enumerate(vectors)])
    segments = [compaction.compact([videos], ["vectors"], tmp_path)]
    for query in vectors[:10, 0].astype(float):
        assert found(segments, query, 1) == found(segments, query, 1, exact=True)


def test_rows_that_are_all_the_same_can_be_indexed(few_lists, tmp_path):
    videos = Segment.of_videos([video(key) | {"vectors": video(0)["vectors"]} for key in range(2_500)])
    assert len(found([compaction.compact([videos], ["vectors"], tmp_path)], CENTRES[0], 10)) == 10


def test_a_filter_that_is_far_from_the_query_still_fills_the_page(large, few_lists):
    keys = np.arange(6_000)[np.arange(6_000) % 40 == (CENTRES @ CENTRES[0]).argmin()]
    best = found([large], unit(CENTRES[0]), 50, keys)
    assert len(best) == 50
    assert {key for key, _ in best} <= set(keys)


def test_one_long_video_cannot_crowd_out_the_others(tmp_path, few_lists):
    long = video(0) | {"vectors": np.repeat(video(0)["vectors"], 3_000, axis=0)}
    videos = Segment.of_videos([long, *map(video, range(1, 500))])
    segments, query = [compaction.compact([videos], ["vectors"], tmp_path)], long["vectors"][0].astype(float)
    assert len(dict(found(segments, query, 10))) == 1
    best = found(segments, query, 10, one_per_video=True)
    assert len(dict(best)) == 10
    assert best == found(segments, query, 10, one_per_video=True, exact=True)


def test_adds_and_deletes_show_at_once_and_rebuild_nothing(large, few_lists):
    query = video(7)["vectors"][0].astype(np.float32)
    assert found([large], query, 1) == [(7, 0)]
    view = View("a", 1, (large,)).updated(2, [7, 9_000], [video(9_000) | {"vectors": video(7)["vectors"]}])
    best = found(view.segments, query, 20)
    assert best[0] == (9_000, 0)
    assert 7 not in dict(best)
    assert view.segments[0].ivf_indexes is large.ivf_indexes


def test_changes_made_during_a_compaction_outlast_it_and_a_restart(tmp_path):
    checkpoints = Checkpoints(tmp_path, "test")
    view = checkpoints.save(View("a").updated(1, [], [video(key) for key in range(500)]))
    with checkpoints.workshop() as workshop:
        with Checkpoints(tmp_path, "test").workshop() as second:
            assert second is None
        compacted = compaction.compact(view.segments, ["vectors"], workshop)
        view = view.updated(2, [3, 4, 600], [video(4, generation=1), video(600)])
        checkpoints.save(view, compacted)
    restarted = Checkpoints(tmp_path, "test").load()
    assert contents(restarted) == contents(view)
    assert [(int(it.live.sum()), list(it.ivf_indexes)) for it in restarted.segments] == [
        (498, ["vectors"]),
        (2, []),
    ]

    # A process that knew nothing of the compaction takes it up, and does not undo it.
    later = view.updated(3, [5], [])
    saved = Checkpoints(tmp_path, "test").save(later)
    assert contents(saved) == contents(later)
    assert saved.segments[0].name == compacted.name


def test_compaction_keeps_few_segments_and_erases_deleted_videos(tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "MIN_BYTES", 1)
    view = View("a")
    for key in range(32):
        view = view.updated(key, [], [video(9 * key)])
        view = view.absorbing(compaction.compact(compaction.due(view.segments), [], tmp_path), key)
        assert len(view.segments) <= 5
    assert not compaction.due(view.segments)
    view = view.updated(99, list(range(0, 200, 9)), [])
    while segments := compaction.due(view.segments):
        view = view.absorbing(compaction.compact(segments, [], tmp_path), 99)
    assert sum(map(len, view.segments)) == len(contents(view)) == 9
