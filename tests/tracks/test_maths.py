"""The parts of the speech, text and sound tracks that need no model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import media
from tests.tracks import sounds
from vidence.common.index import compaction, erasure, text_index
from vidence.common.index.checkpoints import Checkpoints
from vidence.common.index.segment import Segment
from vidence.common.index.view import View
from vidence.common.query import conditions
from vidence.common.sources.subtitle_files import subtitles_in
from vidence.common.tracks import sound, speech, voices
from vidence.common.tracks.letters import letters_of
from vidence.common.tracks.lines import Line, Lines
from vidence.common.tracks.screen import Screen
from vidence.common.tracks.track import Question
from vidence.detector.whisper.model import _aligned, _loop_length
from vidence.internal.v1.detector_pb2 import Box, WrittenLine
from vidence.ranker.scoring.frames import Runs


def segment_of(*transcripts):
    videos = []
    for key, texts in enumerate(transcripts, 1):
        lines = Lines.of([[Line(3 * at, 3 * at + 3, text) for at, text in enumerate(texts)]])
        rows = speech.TRACK.rows["ranker"](lines.arrays(), None)
        rows = {name: rows[name].astype(it.dtype) for name, it in speech.TRACK.columns.items()}
        videos.append(rows | dict.fromkeys(["keys", "stamps", "tie_breaks"], np.array([key])))
    return Segment.of_videos(videos)


def found(words, *texts, outright=True):
    question = Question(words, "", outright, False, None)
    return sorted(
        speech.TRACK.retriever(question, segment_of(texts), np.zeros(1, int)), key=lambda it: -it.log_odds
    )


@pytest.mark.parametrize(
    ("words", "text", "is_likely"),
    [
        ("cat", "Two cats sat.", True),
        ("set up", "The setup is done", True),
        ("Kubernetes cluster", "our kubernetis cluster", True),
        ("house", "a horse", False),
        ("adapter cursor", "a cursor and its adapter", False),
        ("สวัสดี", "เขาพูดว่าสวัสดีครับ", True),
        ("AB 123 CD", "AB-123CD", True),
    ],
)
def test_the_nearer_a_phrase_the_likelier(words, text, is_likely):
    assert (found(words, text)[0].log_odds > 0) is is_likely


@pytest.mark.parametrize(
    ("words", "text"), [("cat", "education"), ("cat", "a car"), ("good morning", "bad evening")]
)
def test_other_words_are_no_match(words, text):
    assert not found(words, text)


def test_a_phrase_is_timed_across_lines_and_a_short_one_says_little_in_a_plain_query():
    [span] = found("cc dd", "aa bb cc", "dd ee ff")
    assert (span.start_seconds, span.end_seconds, span.text) == (1.6, 4.4, "aa bb cc dd ee ff")
    assert found("cc dd", "aa bb cc", "dd ee ff", outright=False)[0].log_odds < 0


@given(st.lists(st.text(max_size=30), min_size=1, max_size=5), st.data())
def test_any_line_finds_itself(texts, data):
    words = data.draw(st.sampled_from(texts))
    assert not letters_of(words) or found(words, *texts)[0].log_odds > 4


@given(
    st.text(st.characters(exclude_characters='"“”„«»「」:'), max_size=20), st.text(min_size=1, max_size=20)
)
def test_a_condition_is_read_as_it_was_spelt(text, words):
    rest, [condition] = conditions.read(conditions.spelt(text, said=words))
    assert (letters_of(rest), condition.prefix) == (letters_of(text), "said")
    assert letters_of(condition.words) == letters_of(words)


@pytest.mark.parametrize(
    "text", ['a 12" record and a 7" one', "he said: hello", 'Definition: a "trick".', 'a " mark']
)
def test_not_every_quote_is_a_condition(text):
    assert conditions.read(text) == (text, [])


@given(st.lists(st.tuples(st.integers(0, 1), st.floats(0, 9.9)), max_size=6), st.floats(0.1, 4))
def test_cut_runs_cover_the_same_time_and_know_their_neighbours(cuts, near):
    starts, ends = np.array([0, 4, 0.0]), np.array([4, 10, 10.0])
    whole = Runs(np.array([0, 2]), np.array([0, 0, 1]), np.arange(3), starts, ends, starts + 1)
    runs = whole.cut(*np.reshape(cuts, (-1, 2)).T)
    assert np.bincount(runs.frames, runs.ends_seconds - runs.starts_seconds) == pytest.approx([4, 6, 10])
    assert runs.starts_seconds[runs.firsts].tolist() == [0, 0]
    values = np.random.default_rng(0).normal(size=len(runs.videos))
    close = (runs.ends_seconds >= runs.starts_seconds[:, None] - near) & (runs.videos == runs.videos[:, None])
    close &= runs.starts_seconds < runs.ends_seconds[:, None] + near
    assert runs.best_near(values, near).tolist() == np.where(close, values, -np.inf).max(axis=1).tolist()


@given(st.lists(st.tuples(st.booleans(), st.integers(20, 700)), min_size=1, max_size=8))
def test_every_voiced_frame_is_in_one_window_at_its_own_time(stretches):
    voice = np.concatenate([np.full(length, float(on)) for on, length in stretches])
    samples = np.repeat(np.arange(len(voice), dtype=np.int16), voices.FRAME_SAMPLES)
    windows = list(voices.voiced_windows([(samples, voice)]))
    frames = [frame for it in windows for frame in it.samples[:: voices.FRAME_SAMPLES].tolist()]
    assert frames == sorted(set(frames)) == [frame for it in windows for frame in it.frames]
    assert set(np.flatnonzero(voice)) <= set(frames) and len(frames) <= voice.sum() + 26 * len(stretches)
    assert all(len(it.samples) <= voices.WINDOW_SECONDS * voices.RATE for it in windows)


def test_words_follow_the_attention_and_a_loop_is_cut():
    attention = np.eye(6)[[1, 2, 0, 4]] + 0.1 * np.eye(6)[[0, 0, 3, 0]]
    assert _aligned(attention).tolist() == [1, 2, 3, 4]
    assert (_loop_length([9, *[1, 2, 3] * 4]), _loop_length([9, 8, 7, *[1, 2, 3] * 3])) == (9, 0)


def test_silent_and_steady_sound_costs_no_model_but_one_bark_does():
    size, random, spans = sound.WINDOW_SECONDS * sound.RATE, np.random.default_rng(0), []
    hum = [
        (3_000 * np.sin(np.arange(size) / 20) + random.normal(0, 3, size)).astype(np.int16) for _ in range(4)
    ]
    hum[3][90_000:99_000] = random.normal(0, 5_000, 9_000)
    assert len(list(sound.new_windows([np.zeros(size, np.int16), *hum], spans))) == 2
    assert spans == [[10, 40], [40, 50]]


def test_unless_it_is_asked_outright_a_sound_is_not_speech_and_does_not_prove_a_long_sentence():
    vector = np.eye(1, 512, dtype=np.float16)
    layers = (sound.Sounds(vector, np.zeros(1), np.array([it]), np.array([[0, 9.0]])) for it in (True, False))
    segment = Segment.of_videos(
        [{"keys": np.ones(1), **sound.TRACK.rows["ranker"](it.arrays(), None)} for it in layers]
    )
    for words, outright, videos in [
        ("a dog", True, [0, 1]),
        ("a dog", False, [1]),
        ("a dog " * 15, False, []),
    ]:
        question = Question(words, words, outright, False, lambda _: vector[0])
        assert [it.video for it in sound.TRACK.retriever(question, segment, np.arange(2))] == videos


def test_an_unchanged_screen_is_not_read_again_but_one_changed_digit_is():
    scene, screen = np.full((240, 320, 3), 200, np.uint8), Screen()
    noisy = (sounds.captioned(scene, "Gate 8") + np.random.default_rng(0).integers(0, 9, scene.shape)).astype(
        "B"
    )
    assert screen.show(scene, 0) is None
    assert screen.show(sounds.captioned(scene, "Gate 8"), 2).bottom < 100
    screen.note([WrittenLine(text="Gate 8", box=Box(left=15, top=15, right=120, bottom=50))])
    assert screen.show(noisy, 4) is None
    assert screen.show(sounds.captioned(scene, "Gate 3"), 6)
    assert list(screen.lines(9)) == [Line(1, 5, "Gate 8")]


def test_subtitle_files_go_with_the_video_that_they_name(tmp_path):
    for name in "a.mp4 a.2.mp4 b.MOV a.en.srt a.srt a.2.srt B.mov.pt-BR.ass a.3.srt ._a.srt c.srt".split():
        (tmp_path / name).touch()
    (tmp_path / "b.vtt").symlink_to(media.CAR)
    listed = {
        it.rsplit(b"/")[-1]: [path.rsplit(b"/")[-1] for path in paths]
        for it, paths in subtitles_in(bytes(tmp_path)).items()
    }
    assert listed == {
        b"a.mp4": [b"a.srt", b"a.en.srt"],
        b"a.2.mp4": [b"a.2.srt"],
        b"b.MOV": [b"B.mov.pt-BR.ass"],
    }


def test_the_text_index_names_near_misses_obeys_a_filter_and_forgets_what_is_erased(tmp_path, monkeypatch):
    monkeypatch.setattr(text_index, "_BLOCK_BYTES", 4_000)
    random = np.random.default_rng(0)
    texts = [["".join(random.choice(list("abcdefgh "), 400))] for _ in range(30)]
    texts[3].append("the quizzing of a wyvern")
    texts[25] += ["the quizzing of a wivern", "東京"]
    checkpoints, view = Checkpoints(tmp_path, "test"), View("library", 1, (segment_of(*texts),))
    with checkpoints.workshop() as workshop:
        view = checkpoints.save(view, compaction.compact(view.segments, [], workshop))

    def named(letters, wanted=None):
        index = checkpoints.load().segments[0].text_indexes["speech_letters"]
        return index.videos(letters, np.ones(30, bool) if wanted is None else wanted, 10, True).tolist()

    assert sorted(named("quizzingofawyvern")) == [3, 25]
    assert (named("quizzing", np.arange(30) > 3), named("東京")) == ([25], [25])
    erasure.erase(tmp_path, view.segments[0], np.array([3]))
    assert (named("quizzing"), named("wyv")) == ([25], [])
    checkpoints.discard()
    assert not list(tmp_path.glob("*.words"))
