"""The speech, text and sound tracks, with their real models."""

import csv
import io
import shutil

import numpy as np
import pysubs2
import pytest

from tests import media
from tests.tracks import sounds
from vidence.client import Client, Line, Step
from vidence.common.errors import InvalidInput, NotReady
from vidence.detector import download
from vidence.detector.service import Detector

ALL = "speech,text,sound"
SQUARE = media.shape("blue", "square")


def names(hits):
    return [hit.name for hit in hits]


def likely(hits):
    return [hit.name for hit in hits if hit.likely]


def cue(number, start, end, words):
    return f"{number}\n00:00:{start:02},000 --> 00:00:{end:02},000\n{words}\n\n"


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    sounds.write_talk(folder / "talk.mp4")
    sounds.write_film(folder / "siren.mp4", [(SQUARE, 20)], np.r_[sounds.silence(10), sounds.siren(10)])
    sounds.write_film(folder / "music.mp4", [(media.pattern(1), 5)], sounds.tune(5), sounds.silence(5))
    cues = [(1, 3, "Die Straße zum Café"), (20, 22, "明日は東京に行きます"), (24, 26, "we will not give up")]
    sounds.write_film(folder / "subtitled.mkv", [(SQUARE, 10), (media.shape("green"), 20)], subtitles=cues)
    return folder


@pytest.fixture(scope="module")
def heard_library(tmp_path_factory, films):
    progress = []
    with Client(library := tmp_path_factory.mktemp("heard")) as client:
        assert len(client.index(films, tracks=ALL, on_progress=progress.append).indexed) == 4
    assert progress[-1].tracks == dict.fromkeys(["picture", "speech", "text", "sound"], (4, 4))
    assert any(it.tracks["picture"] == (4, 4) and it.tracks["speech"][0] < 4 for it in progress if it.tracks)
    return library


@pytest.fixture
def heard(library, heard_library):
    with Client(shutil.copytree(heard_library, library)) as client:
        yield client


def test_each_track_gives_its_video_its_time_and_its_words(heard):
    [said] = heard.search(said="history of the world")
    assert (said.name, said.likely, said.moments[0].track) == ("talk.mp4", True, "speech")
    assert 8 < said.moments[0].start_seconds < 11 and "history of the world" in said.moments[0].text

    [written] = heard.moments(written="platform 947")
    assert (written.name, written.track, written.text) == ("talk.mp4", "text", "Platform 947")
    assert (written.start_seconds, written.end_seconds) == pytest.approx((3, 5), abs=1)

    siren = heard.search(heard="a siren")
    assert (likely(siren), "subtitled.mkv" in names(siren)) == (["siren.mp4"], False)
    assert (siren[0].moments[0].track, round(siren[0].moments[0].start_seconds)) == ("sound", 10)
    assert not heard.search(said="platform 947") and not heard.search(written="history of the world")


def test_a_plain_query_weighs_all_tracks_and_quotes_ask_for_the_words(heard):
    for words, name, track in [
        ("the history of the world", "talk.mp4", "speech"),
        ("Platform 947", "talk.mp4", "text"),
        ("we will not give up", "subtitled.mkv", "speech"),
        ("a red circle", "talk.mp4", "picture"),
    ]:
        best = heard.search(words)[0]
        assert (best.name, best.likely, best.moments[0].track) == (name, True, track)
    assert names(heard.search("“platform 947”")) == names(heard.search('"good morning"')) == ["talk.mp4"]
    assert not heard.search('"a red circle"')
    assert heard.search("Event name: an emergency\nAudio: a siren wailing")[0].moments[0].track == "sound"


@pytest.mark.parametrize("words", ["STRASSE ZUM CAFE", "die strase zum caffe", "東京", "東京に行きまず"])
def test_case_accents_spaces_and_near_misses_do_not_hide_a_phrase(heard, words):
    assert likely(heard.search(said=words)) == ["subtitled.mkv"]


def test_conditions_combine_with_words_examples_judgments_steps_and_events(heard):
    assert likely(heard.search("a green circle", said="give up")) == ["subtitled.mkv"]
    [apart] = heard.search("a blue square", said="give up")  # the square has long gone by then
    assert 0.1 < apart.probability < 0.5
    assert names(heard.search(like="siren.mp4", said="zum Café")) == ["subtitled.mkv"]
    assert not likely(heard.search(said="give up", unlike="subtitled.mkv@25"))

    [ordered] = heard.search(written="platform", then=Step(said="good morning"))
    assert [moment.track for moment in ordered.moments] == ["text", "speech"]
    assert not heard.search(said="good morning", then=Step(written="platform"))

    heard.save_event("greeting", said="good morning")
    assert names(heard.search(event="greeting")) == ["talk.mp4"]
    assert not heard.search(event="greeting", said="give up")
    *_, closer = heard.look_closer(said="good morning", budget_seconds=0.1)
    assert closer[0].moments[0].track == "speech"
    with pytest.raises(InvalidInput, match="knows only the picture"):
        heard.search("a circle", said="good morning", method="mrf")
    with pytest.raises(InvalidInput, match="to be said has no letters"):
        heard.search(said="?!")


def test_silence_and_music_yield_no_words_and_a_second_stream_a_warning(heard):
    assert heard.transcript("music.mp4") == heard.transcript("siren.mp4") == []
    assert heard.get("music.mp4").warning == "It has 2 sound streams, and only the main one is searched."


def test_removing_a_video_erases_its_words(heard, library):
    assert names(heard.search(said="give up")) == ["subtitled.mkv"]
    heard.remove("subtitled.mkv")
    heard.close()
    everything = b"".join(path.read_bytes() for path in library.rglob("*") if path.is_file())
    assert b"goodmorning" in everything and b"giveup" not in everything and b"give up" not in everything


def test_a_library_gains_tracks_with_no_second_pass_and_follows_its_subtitle_files(
    client, tmp_path, monkeypatch
):
    video = media.write_video(tmp_path / "in/Talk.mp4", [(SQUARE, 9)], fps=5)
    client.save_event("farewell", said="goodbye for now")
    client.index(video.parent)
    assert "'vidence retry --tracks speech'" in client.search(said="hello").notes[0]
    with pytest.raises(NotReady, match="has no speech track"):
        client.transcript("Talk.mp4")
    monkeypatch.setattr(Detector, "work", None)

    def transcript():
        report = client.index(video.parent, tracks="Picture, speech")
        return len(report.indexed), client.transcript("Talk.mp4")

    (srt := video.with_name("talk.en.SRT")).write_text(cue(7, 5, 6, "<i>Second</i>") + cue(7, 1, 2, "First"))
    assert transcript() == (1, [Line(1, 2, "First"), Line(5, 6, "Second")])
    assert transcript()[0] == 0
    assert not list(client.matches())

    srt.unlink()
    (vtt := video.with_suffix(".vtt")).write_text(
        "WEBVTT\n\n00:03.000 --> 00:04.000\nGoodbye<00:03.500> for now\n"
    )
    assert transcript() == (1, [Line(3, 4, "Goodbye for now")])
    [match] = client.matches()
    assert (match.event, match.track, match.text) == ("farewell", "speech", "Goodbye for now")

    vtt.write_bytes(cue(1, 1, 2, "Café").encode("cp1252"))
    assert transcript() == (1, [])
    assert "Talk.vtt is not UTF-8" in client.get("Talk.mp4").warning
    vtt.unlink()
    assert (transcript(), client.get("Talk.mp4").warning) == ((1, []), None)
    with pytest.raises(InvalidInput, match="'voice' is no track"):
        client.index(video, tracks="voice")


def test_a_model_that_cannot_be_had_fails_its_track_alone(library, films, tmp_path, monkeypatch):
    from vidence.detector import track_models

    def unreachable(*_, **__):
        raise OSError

    monkeypatch.setattr(download.huggingface_hub, "hf_hub_download", unreachable)
    folder = track_models.sound_folder
    monkeypatch.setattr(track_models, "sound_folder", lambda _: folder(tmp_path))
    with Client(library) as client:
        [video] = client.index(films / "music.mp4", tracks="sound,speech").indexed
        assert [it.state for it in video.tracks.values()] == ["searchable", "failed", "searchable"]
        assert "could not be downloaded" in video.tracks["sound"].error


def test_damaged_sound_is_indexed_as_far_as_it_plays(client, tmp_path):
    path = sounds.write_film(tmp_path / "broken.mp4", [(SQUARE, 1)], sounds.siren(6))
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2_000] = b"\xff" * 2_000
    path.write_bytes(data)
    [video] = client.index(path, tracks="sound").indexed
    assert "Parts of the sound are damaged" in video.warning
    assert client.search(heard="a siren")[0].moments[0].track == "sound"


def test_the_command_prints_transcripts_and_keeps_words_as_text(heard, vidence, tmp_path):
    video = media.write_video(tmp_path / "odd.mp4", [(media.pattern(2), 2)], fps=5)
    video.with_suffix(".vtt").write_text(
        "WEBVTT\n\n00:01.000 --> 00:02.000\n=1+1 &lt;b&gt;bold claim --&gt; \x1b[31m\n"
    )
    heard.index(video, tracks="speech")
    heard.close()
    [row] = csv.DictReader(io.StringIO(vidence("search", "--said", "bold claim", "--format", "csv").stdout))
    assert (row["track"], row["text"][0], "\x1b" in row["text"]) == ("speech", "'", False)
    assert "&lt;b&gt;bold claim --&gt;" in vidence("transcript", "odd.mp4", "--format", "vtt").stdout
    cues = pysubs2.SSAFile.from_string(vidence("transcript", "subtitled.mkv", "--format", "srt").stdout)
    assert [(it.start, it.text) for it in cues][:2] == [
        (1_000, "Die Straße zum Café"),
        (20_000, "明日は東京に行きます"),
    ]
    shown = vidence("search", "--written", "platform", "--then", "said:good morning").stdout
    assert "written: “Platform 947”" in shown and "said: “Good morning" in shown


def test_videos_of_one_still_picture_are_copies_only_if_they_say_the_same(client, tmp_path):
    cover, news = media.real_picture(media.BIKES), "the harbour bridge opens in spring"
    for name, seconds, words in [("a", 9, news), ("b", 8, news), ("c", 9, "how to bake bread at home")]:
        sounds.write_film(tmp_path / f"{name}.mkv", [(cover, seconds)], subtitles=[(1, 4, words)])
    client.index(*tmp_path.glob("*.mkv"))
    assert [sorted(names(group.videos)) for group in client.duplicates()] == [["a.mkv", "b.mkv", "c.mkv"]]
    client.retry(tracks="speech")
    assert [sorted(names(group.videos)) for group in client.duplicates()] == [["a.mkv", "b.mkv"]]
