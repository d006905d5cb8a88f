import shutil

import numpy as np
import pytest
from PIL import Image

from tests import media
from tests.waiting import until
from vidence.client import Client
from vidence.client.concept_files import read_vocabulary
from vidence.common.errors import InvalidInput, NotFound
from vidence.common.tracks.pyramid import REGIONS, Pyramid


def seen_in(client, name):
    return {concept for moment in client.microshots(name) for concept in moment.concepts}


def test_a_named_concept_is_applied_with_no_decoding(client, shapes):
    client.index(shapes)
    shutil.rmtree(shapes)
    client.add_concepts({"Go signal": "a green circle", "Stop signal": "a red circle"})
    clearest = [client.microshots(name)[0].concepts[0] for name in ("green.mp4", "red.mp4")]
    assert clearest == ["Go signal", "Stop signal"]
    assert client.search("go signal")[0].name == "green.mp4"
    client.index(media.write_video(shapes / "later.mp4", [(media.shape("green"), 1)]))
    assert "Go signal" in seen_in(client, "later.mp4")

    client.remove_concepts("go SIGNAL")
    assert "Go signal" not in seen_in(client, "green.mp4")
    with pytest.raises(NotFound, match="no concept of its own"):
        client.remove_concepts("dog")


def test_concepts_trained_from_folders_are_found_and_outlast_the_model(
    vidence, client, shapes, colour_model, tmp_path
):
    client.index(shapes)
    for name, colour in {"Zorble": "red", "Quux": "blue"}.items():
        (folder := tmp_path / "labelled" / name).mkdir(parents=True)
        for number, size in enumerate([(200, 120), (150, 150), (120, 160)]):
            Image.fromarray(np.roll(media.shape(colour, size=size), 8, axis=1)).save(folder / f"{number}.JPG")
        (folder / "._0.JPG").write_text("attributes")
    (folder / "broken.png").write_text("not an image")
    away = shapes.rename(tmp_path / "away")
    trained = vidence("concepts", "train", tmp_path / "labelled")
    assert (trained.stdout, "broken.png" in trained.stderr) == ("Trained 2 concepts from 6 images.\n", True)
    away.rename(shapes)
    for model in (None, colour_model):
        client.reindex(model=model)
        assert [client.search(name)[0].name for name in ("zorble", "Quux")] == ["red.mp4", "blue.mp4"]
        found = [seen_in(client, f"{colour}.mp4") & {"Zorble", "Quux"} for colour in ("red", "blue", "green")]
        assert found == [{"Zorble"}, {"Quux"}, set()]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.txt",
            "\ufeffhurling  stick \r\n\r\n# mine\r\nHurling stick\r\nsliotar",
            {"hurling stick": "", "sliotar": ""},
        ),
        (
            "a.csv",
            "Mine;\nDescription;Name\na small ball, white;sliotar\n",
            {"sliotar": "a small ball, white"},
        ),
    ],
)
def test_a_vocabulary_is_read_as_people_save_it(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert read_vocabulary(tmp_path / name) == expected


def test_a_vocabulary_that_contradicts_itself_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("name,description\nbat,an animal\nBat,a club\n")
    with pytest.raises(InvalidInput, match=r"Line 3 .* second description"):
        read_vocabulary(tmp_path / "a.csv")


@pytest.mark.parametrize("later", [{}, {"my sky": "a yellow square"}])
def test_the_pyramid_keeps_its_meaning_when_concepts_go_or_change(library, shapes, monkeypatch, later):
    def in_pyramid():
        names = [concept.name for concept in client.concepts()]
        [path] = (library / "blobs" / "records" / client.get("blue.mp4").content_hash).glob("pyramid*")
        pyramid = Pyramid.from_bytes(path.read_bytes())
        assert (np.diff(pyramid.bins) > 0).all()
        return {
            (names[n // REGIONS], n % REGIONS): w for n, w in zip(pyramid.bins, pyramid.weights, strict=True)
        }

    monkeypatch.setenv("VIDENCE_REGIONS", "1")
    with Client(library) as client:
        client.add_concepts({"my sky": "a blue circle", "my dot": "a blue dot", "my cow": "a cow in a field"})
        client.index(shapes / "blue.mp4")
        before = in_pyramid()
        assert {name for name, _ in before if name.startswith("my ")} == {"my sky", "my dot"}
        client.add_concepts(later) if later else client.remove_concepts("my sky")
        until(lambda: len(list(library.glob("blobs/records/*/pyramid*"))) == 1)
        assert in_pyramid() == {place: weight for place, weight in before.items() if place[0] != "my sky"}


def test_the_pyramid_outlasts_a_concept_that_its_regions_showed(library, shapes, monkeypatch):
    monkeypatch.setenv("VIDENCE_REGIONS", "1")
    with Client(library) as client:
        client.add_concepts({"my sky": "a blue circle"})
        client.index(shapes)
        client.remove_concepts("my sky")
        for method in ("svm", "svm-rank"):
            assert client.search(like="blue.mp4", method=f"{method}:descriptor=pyramid")[0].name == "blue.mp4"


def test_a_name_is_the_same_however_its_accents_are_stored(client):
    client.add_concepts(["Rene\u0301"])
    assert [concept.name for concept in client.concepts() if concept.own] == ["Ren\u00e9"]
    client.remove_concepts("rene\u0301 ")
    assert not any(concept.own for concept in client.concepts())
