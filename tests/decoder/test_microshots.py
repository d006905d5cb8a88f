import os
from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import media
from vidence.common.tracks.records import KeyFrames, Timeline
from vidence.decoder.decode import decode
from vidence.decoder.interestingness import THRESHOLD, entropy, frame_interestingness
from vidence.decoder.microshots import sample
from vidence.decoder.playback import Shown
from vidence.decoder.selection import BUDGETS, choose
from vidence.decoder.signatures import Signature
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.media_pb2 import File, Source
from vidence.v1.video_pb2 import QUALITY_DEFAULT, QUALITY_FAST, QUALITY_THOROUGH

QUALITIES = [QUALITY_FAST, QUALITY_DEFAULT, QUALITY_THOROUGH]


def timeline_of(path, quality=QUALITY_DEFAULT):
    responses = []
    source = Source(file=File(path=os.fsencode(path)))
    decode(DecodeRequest(source=source, quality=quality, image_size=224), responses.append)
    timeline = Timeline.from_bytes(responses[-1].decoded.timeline)
    batches = [KeyFrames.from_bytes(response.key_frames) for response in responses if response.key_frames]
    assert sum(len(batch.pixels) for batch in batches) == len(timeline.key_seconds)
    return timeline


@pytest.fixture(scope="module")
def still_video(tmp_path_factory):
    scene = media.real_picture(media.BUNNY, (192, 144)), 130
    return media.write_video(tmp_path_factory.mktemp("still") / "still.mp4", [scene], fps=4, noise=3)


@pytest.mark.parametrize("quality", QUALITIES)
def test_a_still_scene_costs_one_frame_however_long(still_video, quality):
    timeline = timeline_of(still_video, quality)
    assert timeline.weights_seconds == pytest.approx([130])


@pytest.mark.parametrize("quality", [QUALITY_DEFAULT, QUALITY_THOROUGH])
@pytest.mark.parametrize("start", [0, 7.2, 20])
def test_a_brief_distinct_scene_is_never_skipped(tmp_path, quality, start):
    usual, brief = media.real_picture(media.BUNNY, (192, 144)), media.real_picture(media.CAR, (192, 144))
    timeline = timeline_of(
        media.write_video(tmp_path / "a.mp4", [(usual, start), (brief, 0.4), (usual, 20 - start)]), quality
    )
    assert len(timeline.key_seconds) == 2
    assert np.any((start <= timeline.key_seconds + 1e-3) & (timeline.key_seconds < start + 0.4))


@pytest.mark.parametrize(("seconds", "kept"), [(1, 1), (3, 2)])
def test_a_dull_and_nearly_distinct_scene_is_kept_if_it_lasts(seconds, kept):
    budget = BUDGETS[QUALITY_DEFAULT]
    times = np.arange(60.0)
    is_other = (times >= 30) & (times < 30 + seconds)
    # The usual scene is restless, so that the other one does not stand out from it.
    distances = np.where(is_other[:, None] != is_other, 0.95 * budget.distinct, 0.2) * (1 - np.eye(60))
    ones = np.ones(60)
    chosen = choose(distances, np.zeros((60, 60)), ones, 0 * ones, ones, budget)
    assert len(chosen) == kept


def test_the_sharpest_moment_of_a_shot_stands_for_it(tmp_path):
    sharp = media.real_picture(media.CAR, (192, 144))
    soft = cv2.GaussianBlur(sharp, (0, 0), 0.8)
    timeline = timeline_of(media.write_video(tmp_path / "a.mp4", [(soft, 0.5), (sharp, 0.5), (soft, 3)]))
    assert len(timeline.key_seconds) == 1
    assert 0.5 <= timeline.key_seconds[0] < 1


def test_a_small_change_stands_out_in_calm_footage(tmp_path):
    calm = media.real_picture(media.BUNNY, (192, 144))
    visited = calm.copy()
    visited[40:110, 60:130] = media.shape("red", size=(70, 70))
    timeline = timeline_of(media.write_video(tmp_path / "a.mp4", [(calm, 10), (visited, 0.4), (calm, 10)]))
    assert np.any((timeline.key_seconds >= 10) & (timeline.key_seconds < 10.4))


def test_a_scene_that_returns_is_a_second_run_of_one_microshot(tmp_path):
    first, second = media.pattern(1), media.pattern(2)
    timeline = timeline_of(media.write_video(tmp_path / "a.mp4", [(first, 3), (second, 2), (first, 1)]))
    assert timeline.run_microshots.tolist() == [0, 1, 0]
    assert timeline.run_bounds_seconds == pytest.approx([0, 3, 5, 6], abs=0.25)


@pytest.mark.parametrize("seconds", [1 / 15, 5])
def test_a_black_video_of_any_length_keeps_a_microshot(tmp_path, seconds):
    timeline = timeline_of(
        media.write_video(tmp_path / "a.mp4", [(np.zeros((48, 64, 3), np.uint8), seconds)])
    )
    assert timeline.interestingness.tolist() == [0]


def test_a_higher_quality_keeps_more():
    fast, default, thorough = (len(timeline_of(media.BIKES, quality).key_seconds) for quality in QUALITIES)
    assert fast < default < thorough


def test_motion_lifts_a_dim_picture_over_the_papers_threshold():
    picture = media.real_picture(media.BUNNY) // 3
    now, panned = Signature.of(picture), Signature.of(np.roll(picture, 10, axis=1))
    still = frame_interestingness(now.gradients, now.luma, now.luma)
    assert still == pytest.approx(0.3 * entropy(now.gradients))
    assert still < THRESHOLD < frame_interestingness(now.gradients, now.luma, panned.luma)


@given(st.integers(1, 256))
def test_equally_likely_levels_have_the_entropy_of_their_number(levels):
    assert entropy(np.arange(levels).repeat(3)) == pytest.approx(np.log(levels))


@given(st.lists(st.floats(0.001, 5), min_size=1, max_size=60), st.sampled_from([1, 3, 4]))
def test_sampling_covers_the_video_and_misses_no_frame_that_stays(durations, per_second):
    bounds = np.concatenate([[0], np.cumsum(durations)])
    frames = [Shown(None, start, end) for start, end in pairwise(bounds)]
    sampled, starts, ends = zip(*sample(frames, per_second), strict=True)
    assert (*starts, bounds[-1]) == (0, *ends)
    assert {frame for frame in frames if frame.end_seconds - frame.start_seconds > 1.011 / per_second} <= set(
        sampled
    )


def test_a_frame_that_is_never_on_screen_is_not_sampled():
    frames = [Shown(None, start, end) for start, end in pairwise([0, 2, 2, 4])]
    assert list(sample(frames, 3)) == [(frames[0], 0, 2), (frames[2], 2, 4)]
