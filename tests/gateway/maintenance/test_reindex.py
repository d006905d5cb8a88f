import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tests import media, own_models
from tests.waiting import until
from vidence.client import Client
from vidence.common.errors import Conflict, Denied, InvalidInput, NotReady
from vidence.common.runtime.record_store import RecordStore
from vidence.v1.search_pb2 import SearchRequest
from vidence.v1.search_pb2_grpc import SearchServiceStub


def best(client, *words, **options):
    return client.search(*words, **options)[0].name


def layers(library):
    return sorted(
        path.name for path in (library / "blobs" / "records").glob("*/*") if "example" not in path.name
    )


def test_a_real_classifier_takes_over_and_saved_events_carry_over(samples, library, tmp_path, monkeypatch):
    samples.save_event("cycling", like=["bikes.mp4@2"], unlike=["bunny.mp4"])
    before = [hit.name for hit in samples.search(event="cycling")]
    folder = own_models.resnet_50(tmp_path / "resnet-50")
    samples.reindex(model=folder)
    shutil.rmtree(folder)
    monkeypatch.setenv("VIDENCE_MODEL_CACHE", str(tmp_path / "empty-cache"))
    with Client(library) as client:
        assert client.status().model.startswith("resnet-50@")
        hit = client.search("a seat belt")[0]
        assert hit.name == "car.mp4"
        assert best(client, event="cycling") == before[0]
        with pytest.raises(InvalidInput, match="none of its labels"):
            client.search("serendipity")
        with pytest.raises(InvalidInput, match="train the concept from images"):
            client.add_concepts(["serendipity"])


@pytest.mark.parametrize("shards", [1, 3])
def test_every_search_is_answered_while_the_model_changes(serving, shapes, colour_model, library, shards):
    client, done = (
        serving(source_roots=[str(shapes), str(colour_model)], shards=shards).client(),
        threading.Event(),
    )
    client.index(shapes)

    def search_meanwhile():
        answers = set()
        while not done.is_set():
            hits = client.search("green")
            answers.add((hits[0].name, len(hits)))
        return answers

    with ThreadPoolExecutor() as pool:
        answers = pool.submit(search_meanwhile)
        try:
            client.reindex(model=colour_model)
            assert client.status().model.startswith("colours@")
            until(lambda: all("colours" in name for name in layers(library)))
            client.reindex(model="default")
        finally:
            done.set()
    assert answers.result() == {("green.mp4", 3)}


def test_a_missing_file_holds_the_switch_until_it_is_back(
    client, shapes, colour_model, tmp_path, monkeypatch
):
    client.index(shapes)
    old, scores = client.status().model, [hit.score for hit in client.search("blue")]
    (shapes / "red.mp4").rename(tmp_path / "away")
    with pytest.raises(NotReady, match=r"1 of 3 videos .* red\.mp4: The file cannot be read"):
        client.reindex(model=colour_model)
    assert (client.status().model, [hit.score for hit in client.search("blue")]) == (old, scores)
    with pytest.raises(Conflict, match="under way"):
        client.reindex(quality="fast")

    client.index(media.write_video(shapes / "yellow.mp4", [(media.shape("yellow"), 1)]))
    client.remove("green.mp4")
    assert best(client, "yellow") == "yellow.mp4"
    until(lambda: client.reindexing().done == 2)
    (tmp_path / "away").rename(shapes / "red.mp4")
    client.reindex()
    assert [best(client, colour) for colour in ("red", "yellow")] == ["red.mp4", "yellow.mp4"]
    assert (client.status().model != old, len(client.search("green"))) == (True, 3)


def test_the_next_index_is_built_before_the_switch(client, shapes, colour_model, monkeypatch):
    client.index(shapes)
    loaded, load = [], RecordStore.load
    monkeypatch.setattr(
        RecordStore, "load", lambda self, keys: loaded.append(keys["microshots"]) or load(self, keys)
    )
    (shapes / "red.mp4").unlink()
    with pytest.raises(NotReady):
        client.reindex(model=colour_model)
    until(lambda: len({key for key in loaded if "colours" in key}) == 2)
    client.reindex(force=True)
    assert {hit.name for hit in client.search("red")} == {"green.mp4", "blue.mp4"}
    assert client.get("red.mp4").state == "failed"


def test_cancelling_leaves_the_library_as_it_was(client, shapes, colour_model, library):
    client.index(shapes)
    before = layers(library)
    (shapes / "red.mp4").unlink()
    with pytest.raises(NotReady):
        client.reindex(model=colour_model)
    assert [client.cancel_reindex() for _ in range(2)] == [True, False]
    assert (layers(library), best(client, "a red circle")) == (before, "red.mp4")


def test_the_quality_can_go_down_and_postgresql_can_hold_the_move(serving, postgres_url, shapes):
    client = serving(catalog_url=postgres_url, source_roots=[str(shapes)]).client()
    client.index(shapes)
    client.reindex(quality="fast")
    assert {video.quality for video in client.videos()} == {"fast"}
    assert best(client, "a blue circle") == "blue.mp4"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image_size": 64}, "The model cannot be run"),
        ({"image_mean": None}, "needs image_mean"),
        ({"imagesize": 32}, "not valid at 'imagesize'"),
    ],
)
def test_a_mistake_in_a_model_shows_before_any_work(client, colour_model, tmp_path, changes, message):
    manifest = shutil.copytree(colour_model, tmp_path / "mine") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))
    with pytest.raises(InvalidInput, match=message):
        client.reindex(model=manifest.parent)
    assert (client.reindexing(), client.status().model) == (None, "")


def test_a_remote_caller_cannot_name_a_path_and_a_customer_cannot_touch_the_whole(
    serving, colour_model, tmp_path
):
    served = serving(write_token="writer", confined_tokens=[{"token": "acme", "tag": "a=b", "write": True}])
    writer, customer = served.client("writer"), served.client("acme")
    for call in (
        lambda: writer.reindex(model=colour_model),
        lambda: writer.restore(tmp_path / "backup.zip"),
        lambda: customer.backup(tmp_path / "backup.zip"),
        lambda: customer.add_concepts(["secret"]),
        customer.reindex,
        customer.reindexing,
        customer.cancel_reindex,
        customer.doctor,
    ):
        with pytest.raises(Denied):
            call()


def test_the_next_page_of_a_search_is_refused_after_a_reindex(serving, colour_model, shapes):
    served = serving(source_roots=[str(colour_model)])
    client = served.client()
    client.index(shapes)
    with grpc.insecure_channel(served.address) as channel:
        search, request = SearchServiceStub(channel).Search, SearchRequest(text="red", page_size=1)
        request.page_token = search(request).next_page_token
        client.reindex(model=colour_model)
        with pytest.raises(grpc.RpcError, match="reindexed since the first page"):
            search(request)
