import gc
import itertools
import json
import re
import ssl

import httpx2
import pytest

from tests import media
from tests.waiting import until
from vidence.common.errors import InvalidInput
from vidence.common.runtime.access import PUBLIC_CALLS
from vidence.gateway.maintenance import backups


def upload(served, path, headers=None, **header):
    first = {"header": {"name": path.name, "size_bytes": path.stat().st_size, **header}}
    return served.http.post(
        "/api/v1/UploadVideo",
        params={"request": json.dumps(first)},
        content=path.read_bytes(),
        headers=headers,
    )


def test_a_search_gives_what_it_gives_over_grpc(served):
    hits = served.call("Search", text="a red circle")["hits"]
    with served.client() as client:
        expected = list(client.search("a red circle"))
    assert [(hit["video"]["name"], hit["score"]) for hit in hits] == [
        (hit.name, hit.score) for hit in expected
    ]
    assert hits[0]["moments"][0]["start_seconds"] == pytest.approx(6, abs=0.5)


def test_every_public_method_is_there_and_no_internal_one(served):
    for path in PUBLIC_CALLS:
        if path.startswith("/vidence."):
            assert "has no method" not in served.http.get(f"/api/v1/{path.rpartition('/')[2]}").text
    assert "has no method" in served.error("Pull", 404)


def test_an_upload_can_be_followed_until_it_is_searchable(served, tmp_path):
    (path,) = media.write_patterns(tmp_path, 1)
    answer = upload(served, path, tags={"trip": "Åland"}).json()
    with served.http.stream("POST", "/api/v1/WatchChanges", json={"cursor": answer["cursor"]}) as response:
        changes = (json.loads(line)["change"] for line in response.iter_lines())
        video = next(change["video"] for change in changes if change["kind"] == "CHANGE_KIND_SEARCHABLE")
    assert (video["name"], video["tags"]) == (path.name, {"trip": "Åland"})
    served.call("DeleteVideos", selection={"videos": [video["video_id"]]})


def test_a_follower_that_leaves_gives_up_its_place(serving, sample_library):
    def follows():
        with served.http.stream("POST", "/api/v1/WatchChanges", json={}) as response:
            return response.status_code == 200

    served = serving(max_followers=1)
    assert follows()
    until(follows, 10)


def test_a_download_that_is_broken_off_gives_up_its_place(serving, monkeypatch):
    monkeypatch.setattr(backups, "back_up", lambda *_: itertools.repeat(bytes(1000)))
    gc.disable()  # which would free the place too, but only some time later
    try:
        served = serving(max_concurrent_requests=1)
        with served.http.stream("POST", "/api/v1/Backup") as response:
            assert "chunk" in next(response.iter_lines())
        until(lambda: served.http.post("/api/v1/GetStatus").status_code == 200, seconds=10)
    finally:
        gc.enable()


def test_videos_are_listed_newest_first_and_by_name(served):
    oldest_first = [video["name"] for video in served.call("ListVideos")["videos"]]
    first = served.call("ListVideos", newest_first=True, page_size=3)
    rest = served.call("ListVideos", newest_first=True, page_token=first["next_page_token"])
    assert [video["name"] for video in first["videos"] + rest["videos"]] == oldest_first[::-1]
    assert [video["name"] for video in served.call("ListVideos", name_contains="UNN")["videos"]] == [
        "bunny.mp4"
    ]
    assert not served.call("ListVideos", name_contains="%")["videos"]


def test_totals_follow_every_change(served):
    tagged = {"tags": {"kept": "yes"}}
    assert served.call("GetStatus", filter=tagged)["searchable"] == "0"
    served.call("TagVideos", selection={"videos": ["car.mp4"]}, set_tags=tagged["tags"])
    assert served.call("GetStatus", filter=tagged)["searchable"] == "1"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"{", "not a valid SearchRequest"),
        (b"\xff\xfe\xfd", "not a valid SearchRequest"),
        (b"[]", "JSON object"),
        (b"[" * 100_000, "not a valid SearchRequest"),
        (b'{"txet": "a dog"}', 'no field named "txet"'),
        (b'{"text": "a dog", "page_size": "many"}', "page_size"),
        (b'{"text": "a dog", "page_size": -1}', "page_size is -1"),
        (b'{"text": "\\ud800"}', "text"),
        (b'{"text": "a dog", "filter": 5}', "not a valid SearchRequest"),
    ],
    ids=range(9),
)
def test_a_malformed_request_is_refused_with_its_cause(served, body, message):
    response = served.http.post("/api/v1/Search", content=body)
    assert response.status_code == 400
    assert message in response.json()["error"]["message"]


def test_a_get_changes_nothing(served):
    assert "takes POST" in served.http.get("/api/v1/DeleteVideos").json()["error"]["message"]


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"host": "localhost.rebound.example:80", "origin": "http://localhost.rebound.example:80"},
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_website_can_neither_read_nor_change_the_library(served, headers):
    served.call("DeleteVideos", 403, headers, selection={"videos": ["car.mp4"]})
    assert served.media("GetThumbnail", headers, video="car.mp4").status_code == 403
    assert served.call("GetVideo", headers={"origin": served.url}, video="car.mp4")


def test_a_certificate_turns_on_https_and_a_secure_cookie(serving, certificate):
    served = serving(tls_cert=certificate, tls_key=certificate, read_token=["reader"])
    trust = ssl.create_default_context(cafile=certificate)
    with httpx2.Client(verify=trust, trust_env=False) as http:
        response = http.post(f"{served.url}/api/session", headers={"authorization": "Bearer reader"})
    assert served.url.startswith("https://") and "Secure" in response.headers["set-cookie"]


def test_the_app_is_not_served_to_the_network_without_a_token(serving):
    with pytest.raises(InvalidInput, match="no token"):
        serving(http_listen="0.0.0.0:0")


def test_only_the_apps_own_files_are_static(served):
    assert served.http.get("/static/%2e%2e/server.py").status_code == 404


def test_tokens_apply_to_calls_media_and_pages(serving, sample_library):
    def bearer(token):
        return {"authorization": f"Bearer {token * 16}"}

    confined = [{"token": "c" * 16, "tag": "customer=acme"}]
    served = serving(write_token=["w" * 16], read_token=["r" * 16], confined_tokens=confined)
    acme = {"selection": {"videos": ["car.mp4"]}, "set_tags": {"customer": "acme"}}
    served.call("TagVideos", 401, **acme)
    served.call("TagVideos", 403, bearer("r"), **acme)
    served.call("TagVideos", 200, bearer("w"), **acme)
    for method in ("GetThumbnail", "GetPreview", "GetSegment", "GetOriginal"):
        assert served.media(method, video="car.mp4").status_code == 401
        assert served.media(method, bearer("c"), video="car.mp4").status_code == 200
        assert served.media(method, bearer("c"), video="bikes.mp4").status_code == 404

    assert served.http.get("/library").status_code == 401
    assert served.http.post("/api/session", headers=bearer("x")).status_code == 401
    signed_in = served.http.post("/api/session", headers=bearer("r"))
    assert signed_in.json().items() >= {"may_write": False, "has_token": True}.items()
    assert re.search("HttpOnly.*SameSite=lax", signed_in.headers["set-cookie"])
    assert served.media("GetThumbnail", video="car.mp4").status_code == 200
    assert (
        "default-src 'none'"
        in served.http.get("/library").raise_for_status().headers["content-security-policy"]
    )
    served.http.delete("/api/session")
    assert served.media("GetThumbnail", video="car.mp4").status_code == 401
