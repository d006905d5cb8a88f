import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import media
from vidence.client import Client, Filter
from vidence.common.errors import InvalidInput, NotReady
from vidence.detector.model import Model
from vidence.v1.search_pb2 import SearchRequest


@pytest.mark.parametrize(
    ("words", "name"),
    [("a cartoon rabbit", "bunny.mp4"), ("bicycles in a street", "bikes.mp4"), ("a man in a car", "car.mp4")],
)
def test_words_find_the_video_that_shows_them(samples, words, name):
    hits = samples.search(words)
    assert hits[0].name == name
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert hits[0].likely


def test_the_first_moment_is_the_brief_event(samples):
    best = samples.search("a red circle")[0]
    assert best.name == "shapes.mp4"
    assert 5.8 <= best.moments[0].start_seconds < best.moments[0].end_seconds <= 7.2


def test_a_file_name_is_no_ranking_signal(tmp_path):
    shutil.copy(media.CAR, tmp_path / "a cartoon rabbit.mp4")
    shutil.copy(media.BUNNY, tmp_path / "x.mp4")
    with Client(tmp_path / "renamed") as renamed:
        renamed.index(tmp_path / "a cartoon rabbit.mp4", tmp_path / "x.mp4")
        assert [hit.name for hit in renamed.search("a cartoon rabbit")] == ["x.mp4", "a cartoon rabbit.mp4"]


def test_a_filter_applies_before_the_limit(samples):
    last = samples.search("a cartoon rabbit")[-1]
    samples.tag(last.video_id, tags={"keep": "yes"})
    hits = samples.search("a cartoon rabbit", where=Filter(tags={"keep": "yes"}), limit=1)
    assert [hit.name for hit in hits] == [last.name]


def test_pages_add_up_to_the_whole_ranking(samples):
    request, names = SearchRequest(text="a street", page_size=1), []
    while not names or request.page_token:
        page = samples._connection.search.Search(request)
        names += [hit.video.name for hit in page.hits]
        request.page_token = page.next_page_token
    assert names == [hit.name for hit in samples.search("a street", limit=None)]


def test_three_shards_rank_as_one_does(sample_library, monkeypatch):
    with Client(sample_library) as client:
        expected = client.search("a street")
    monkeypatch.setenv("VIDENCE_SHARDS", "3")
    with Client(sample_library) as client:
        assert client.search("a street") == expected


@pytest.mark.parametrize("words", ["", "  \n", "?!"])
def test_a_query_with_no_words_is_refused(samples, words):
    with pytest.raises(InvalidInput, match=r"empty|no words"):
        samples.search(words)


def test_an_empty_library_says_so(client):
    with pytest.raises(NotReady, match="no searchable video"):
        client.search("a dog")


def test_searches_wait_for_the_model_side_by_side(samples, monkeypatch):
    both, embed = threading.Barrier(2, timeout=20), Model.embed_text

    def embed_together(model, text):
        both.wait()
        return embed(model, text)

    monkeypatch.setattr(Model, "embed_text", embed_together)
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(samples.search, ["a rabbit on its own", "bicycles side by side"]))
