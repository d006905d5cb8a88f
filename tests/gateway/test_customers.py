"""What one customer does must not show to another, or harm it."""

import hashlib
import itertools
import os
import random
import shutil

import pytest

from tests import media
from vidence.client import Client, Erased, Filter
from vidence.common import limits
from vidence.common.errors import Conflict, Denied, InvalidInput, NotFound, NotReady
from vidence.gateway.search.service import token_of
from vidence.v1.search_pb2 import SearchRequest

TOKENS = {
    "write_token": "operator",
    "confined_tokens": [{"token": it, "tag": f"customer={it}", "write": True} for it in ("acme", "zenith")],
}


@pytest.fixture
def clips(tmp_path):
    return media.write_patterns(tmp_path / "root", 3)


def clients(served):
    return map(served.client, ("operator", "acme", "zenith"))


def content(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("database", ["sqlite", "postgres_url"])
def test_each_customer_has_ids_of_its_own(serving, clips, request, database):
    url = None if database == "sqlite" else request.getfixturevalue(database)
    operator, acme, zenith = clients(serving(**TOKENS, catalog_url=url))
    acme.upload(clips[0], video_id="door", wait=True)
    for _ in range(2):
        assert zenith.upload(clips[1], video_id="door", idempotency_key="k", wait=True).video_id == "door"
    assert zenith.upload(clips[2], video_id="door", wait=True).generation == 2
    assert [it.get("door").content_hash for it in (acme, zenith)] == [content(clips[0]), content(clips[2])]
    seen = [
        *zenith.videos(),
        *zenith.search("a pattern"),
        *itertools.islice(zenith.changes(), 4),
        *zenith.save_event("mine", like="door").like,
    ]
    assert [it.video_id for it in seen] == ["door"] * 7

    first, second = (video.video_id for video in operator.videos())
    assert (first, operator.get(second).tags) == ("door", {"customer": "zenith"})
    with pytest.raises(NotFound):
        zenith.get(second)
    zenith.remove("door")
    assert [video.tags for video in operator.videos()] == [{"customer": "acme"}]


def test_a_page_token_does_not_tell_that_an_id_is_shared(serving, clips):
    _, acme, zenith = clients(serving(**TOKENS))

    def last_ranks():
        for name in ("door", "gate"):
            zenith.upload(clips[0], video_id=name, wait=True)
        connection, request = zenith._connection, SearchRequest(text="a pattern", page_size=1)
        request.page_token = connection.call(connection.search.Search, request).next_page_token
        zenith.remove("door", "gate")
        return token_of(request).after

    alone = last_ranks()
    for name in ("door", "gate"):
        acme.upload(clips[1], video_id=name)
    assert last_ranks().tie_break == alone.tie_break


def test_the_operator_never_uploads_into_a_customers_video_by_accident(serving, clips):
    operator, acme, zenith = clients(serving(**TOKENS))
    own = acme.upload(clips[0], video_id="door", wait=True)
    with pytest.raises(Conflict, match="customer=acme"):
        operator.upload(clips[1], video_id="door")
    operator.upload(clips[1], video_id="door", tags={"customer": "zenith"}, wait=True)
    assert operator.upload(clips[0], tags={"case": "secret"}).tags == {"case": "secret"}
    assert (list(acme.videos()), zenith.get("door").content_hash) == ([own], content(clips[1]))
    assert operator.upload(clips[2], video_id="door", tags={"customer": "acme"}, wait=True).generation == 2


def test_the_operators_own_upload_stays_its_own_to_replace_and_hand_over(serving, clips):
    operator, acme, zenith = clients(serving(**TOKENS))
    operator.upload(clips[0], video_id="door", wait=True)
    assert zenith.upload(clips[2], video_id="door", wait=True).generation == 1
    operator.upload(clips[1], video_id="door", tags={"customer": "acme"}, wait=True)
    assert operator.upload(clips[1]).video_id == "door"
    assert acme.get("door").generation == 2


@pytest.mark.parametrize("database", ["sqlite", "postgres_url"])
def test_a_video_is_not_handed_to_a_customer_who_uses_its_id(serving, clips, request, database):
    url = None if database == "sqlite" else request.getfixturevalue(database)
    operator, acme, zenith = clients(serving(**TOKENS, catalog_url=url))
    operator.upload(clips[0], video_id="door")
    zenith.upload(clips[1], video_id="door")
    with pytest.raises(Conflict, match="customer=zenith has a video with the id 'door'"):
        operator.tag("door", tags={"customer": "zenith"})
    operator.tag("door", tags={"customer": "acme"})
    assert [it.get("door").content_hash for it in (acme, zenith)] == list(map(content, clips[:2]))


def test_an_untagged_copy_is_not_shown_to_a_customer_but_a_moved_file_stays_theirs(serving, library, clips):
    _, acme, _ = clients(serving(**TOKENS))
    with Client(library) as without_the_settings:
        without_the_settings.index(clips[0], tags={"customer": "acme"})
        without_the_settings.index(moved := clips[0].rename(clips[0].with_name("moved.mp4")))
        without_the_settings.index(shutil.copy(moved, moved.with_name("private.mp4")))
    assert [video.paths for video in acme.videos()] == [(str(moved),)]


def test_a_removal_keeps_only_what_says_whom_to_tell(serving, library, clips, tmp_path):
    _, acme, zenith = clients(serving(**TOKENS))
    acme.upload(clips[0], video_id="door", tags={"patient": "Wilhelmina"}, idempotency_key="k", wait=True)
    with Client(library) as without_the_settings:
        without_the_settings.remove(where=Filter(tags={"customer": "acme"}))
        without_the_settings.backup(tmp_path / "backup.zip")
    stored = (tmp_path / "backup.zip").read_bytes()
    assert [trace.encode() in stored for trace in ("acme", "Wilhelmina", content(clips[0]))] == [
        True,
        False,
        False,
    ]
    assert (next(acme.changes()).kind, zenith.upload(clips[1]).video_id) == (
        "deleted",
        next(zenith.changes()).video_id,
    )
    with pytest.raises(NotReady, match="deleted since"):
        acme.upload(clips[0], video_id="door", idempotency_key="k")


def test_files_that_are_overwritten_alike_stay_their_customers(serving, tmp_path, clips):
    operator, acme, zenith = clients(serving(**TOKENS, source_roots=str(tmp_path)))
    for customer, path in zip(("acme", "zenith"), clips, strict=False):
        operator.index(path, tags={"customer": customer})
    operator.index(clips[2])
    for path in clips[:2]:
        shutil.copy(clips[2], path)
    operator.index(clips[0].parent)
    for client, path in zip((acme, zenith), clips, strict=False):
        assert [(it.paths, it.content_hash) for it in client.videos()] == [((str(path),), content(clips[2]))]
    assert operator.get(clips[2]).tags == {}


@pytest.mark.parametrize("database", ["sqlite", "postgres_url"])
def test_one_call_erases_all_that_a_customer_has(serving, library, clips, request, database):
    url = None if database == "sqlite" else request.getfixturevalue(database)
    operator, acme, zenith = clients(serving(**TOKENS, catalog_url=url))

    def stored():
        return {
            path for path in (library / "blobs").rglob("*") if path.is_file() and "work" not in path.parts
        }

    zenith.upload(clips[0], idempotency_key="k", wait=True)
    zenith.save_event("own", like=clips[1].read_bytes())
    of_others = stored()
    acme.upload(clips[1], idempotency_key="k", wait=True)
    acme.save_event("own", like=clips[1].read_bytes())
    acme.search(like=clips[2].read_bytes())
    with pytest.raises(Denied):
        zenith.erase_customer("customer", "acme")
    with pytest.raises(InvalidInput, match="confined to: customer"):
        operator.erase_customer("year", "2004")
    assert operator.erase_customer("customer", "acme") == Erased(videos=1, events=1, example_files=2)
    assert (stored(), acme.events(), list(acme.videos())) == (of_others, [], [])
    assert zenith.search(event="own")
    acme.upload(clips[2], idempotency_key="k")
    with pytest.raises(Conflict):
        zenith.upload(clips[2], idempotency_key="k")


def test_text_at_its_limit_fits_in_postgresql_in_any_script(serving, postgres_url, clips):
    def chinese(length):
        return "".join(map(chr, random.Random(length).choices(range(0x20000, 0x2A6D0), k=length)))

    client = serving(catalog_url=postgres_url, source_roots=str(clips[0].parent)).client()
    tags, name = (
        {chinese(limits.TAG_NAME_CHARACTERS): chinese(limits.TAG_VALUE_CHARACTERS)},
        chinese(limits.NAME_CHARACTERS),
    )
    for _ in range(2):
        client.upload(clips[0], name=name, tags=tags, idempotency_key=name)
    assert [(video.name, video.tags) for video in client.videos(Filter(tags=tags))] == [(name, tags)]
    assert client.save_event(name, "a pattern").name == name
    os.renames(clips[1], clips[1].parent.joinpath(*(chinese(50 + it) for it in range(13)), "deep.mp4"))
    report = client.index(clips[0].parent, wait=False)
    assert len(report.pending + report.indexed) == 2 and "limit for a path" in report.problems[0]
