import io
import os
from datetime import datetime

import numpy as np
import pytest

from tests import media
from vidence.client import Client, Example, Filter, Step
from vidence.common.errors import InvalidInput, NotReady


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with Client(tmp_path_factory.mktemp("empty")) as client:
        yield client


def test_several_may_be_given_as_one_collection(client, tmp_path):
    paths = media.write_patterns(tmp_path / "clips", 3)
    assert len(client.index(paths[:1], os.fsencode(paths[1])).indexed) == 2
    assert client.index(paths[0].parent.glob("*.mp4")).unchanged == 2
    assert len(client.search("a pattern", like=iter(paths[:1]), limit=np.int64(1))) == 1
    assert client.tag({path.name for path in paths}, tags={"place": "caf\udce9"}) == 3
    assert client.remove(video.video_id for video in client.videos()) == 3


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda it: it.index(".", tags={"year": 2020}), r"tags\['year'\] must be text, not int"),
        (lambda it: it.index(".", tags={1: "a"}), "A name in tags must be text"),
        (lambda it: it.index(".", tags=["a=b"]), "tags must be a mapping or None, not list"),
        (lambda it: it.index(".", {"a": "b"}), "Each of paths must be text or a path, not dict"),
        (lambda it: it.index(None), "Each of paths must be"),
        (lambda it: it.index("a\0b"), "null character"),
        (lambda it: it.index(".", on_progress=True), "on_progress must be a function"),
        (lambda it: it.index(".", quality=["fast"]), "quality must be text"),
        (lambda it: it.remove([], where=Filter(state="failed")), "videos is empty"),
        (lambda it: it.remove(Filter(state="failed")), "Each of videos must be"),
        (lambda it: it.videos({"tags": {}}), "where must be a Filter, not dict"),
        (lambda it: it.status(Filter(tags={"a": None})), r"where.tags\['a'\] must be text, not None"),
        (lambda it: it.status(Filter(recorded_after=2020)), "where.recorded_after must be a datetime"),
        (lambda it: it.status(Filter(recorded_after=datetime.min)), "after is out of range"),  # noqa: DTZ901
        (lambda it: it.search(["a dog", "a cat"]), "text must be text, not list"),
        (lambda it: it.search("\ud800"), "text is not valid Unicode"),
        (lambda it: it.search("a dog", limit="5"), "limit must be a whole number or None"),
        (lambda it: it.search("a dog", min_probability="high"), "min_probability must be a number"),
        (lambda it: it.search(like=[7]), "Each of like must be"),
        (lambda it: it.search(like=Example("a.mp4", "1:05")), "like.start_seconds must be a number"),
        (lambda it: it.search("a dog", then=Step(None)), "then.text must be text"),
        (lambda it: it.changes(2**70), "cursor is out of range"),
        (lambda it: it.upload(b"content"), "file must be text, a path or a binary file, not bytes"),
        (lambda it: it.upload(io.StringIO("content")), "binary mode"),
        (lambda it: it.upload(io.RawIOBase()), "seekable"),
        (lambda it: it.backup("a.zip", replace="no"), "replace must be True or False"),
        (lambda it: it.train_concepts("pets/"), "images must be a mapping"),
        (lambda it: Client(server=50051), "server must be text or None"),
        (lambda it: Client("grpcs://localhost:1"), "server="),
    ],
)
def test_misuse_is_refused_by_name(empty, tmp_path, monkeypatch, misuse, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInput, match=message):
        misuse(empty)


def test_a_closed_client_says_so(client):
    client.close()
    for call in (client.status, client.retry, lambda: client.upload(io.BytesIO(b"x"))):
        with pytest.raises(NotReady, match="closed"):
            call()


def test_a_programs_own_subclass_needs_no_annotations(library):
    class Archive(Client):
        def __init__(self, folder):
            super().__init__(folder)

        def count(self, state):
            return len(list(self.videos(Filter(state=state))))

    with Archive(library) as archive:
        assert archive.count("failed") == 0
