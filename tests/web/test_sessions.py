"""Signing out, and the key that lets the server's owner choose its folders, over HTTP."""

import base64
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests import media
from tests.waiting import until
from vidence.common.settings import load_settings
from vidence.gateway.web.folders import Folders

TOKENS = {
    "write_token": ["owner"],
    "read_token": ["reader"],
    "confined_tokens": [{"token": it, "tag": f"customer={it}", "write": True} for it in ("acme", "zenith")],
}


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def sign_in(served, token):
    """Return the headers of a browser in the new session."""
    response = served.http.post("/api/session", headers=bearer(token))
    cookie = response.headers["set-cookie"].partition(";")[0]
    assert token not in cookie
    served.http.cookies.clear()
    return {"cookie": cookie, "x-vidence-session": response.json()["session_id"]}


def encoded(path):
    return base64.b64encode(os.fsencode(path)).decode()


def test_signing_out_at_one_gateway_ends_the_sessions_streams_at_another(serving):
    one, other = serving(**TOKENS), serving(**TOKENS)
    leaving, staying = sign_in(one, "acme"), sign_in(one, "acme")
    there = leaving | {"host": one.url.removeprefix("http://")}  # as behind one load balancer
    with other.http.stream("POST", "/api/v1/FollowMatches", headers=there) as response:
        lines = response.iter_lines()
        assert "cursor" in next(lines)
        one.http.delete("/api/session", headers=leaving)
        assert json.loads(list(lines)[-1])["error"]["code"] == "UNAUTHENTICATED"
    one.call("ListVideos", 401, leaving)
    one.call("ListVideos", 200, staying)
    assert one.http.get("/library", headers=staying).headers["cache-control"] == "no-store"

    # The cookie is no token, and is worth nothing where its token has been revoked.
    revoked = serving(write_token=["owner"])
    revoked.call("ListVideos", 401, staying | {"host": there["host"]})
    one.call("ListVideos", 401, {"cookie": staying["cookie"][:-8] + "0" * 8})


def test_an_upload_is_never_stored_after_a_sign_out_or_as_the_next_user(serving, library, tmp_path):
    served = serving(**TOKENS)
    content = media.write_patterns(tmp_path, 1)[0].read_bytes()
    first = {"request": json.dumps({"header": {"name": "a.mp4", "size_bytes": len(content)}})}
    acme, zenith, signed_out = sign_in(served, "acme"), sign_in(served, "zenith"), threading.Event()

    def upload(headers, body):
        url = f"{served.url}/api/v1/UploadVideo"
        return httpx2.post(url, params=first, content=body, headers=headers, trust_env=False, timeout=120)

    def slowly():
        yield content[:100]
        signed_out.wait(120)
        yield content[100:]

    assert upload(acme | {"cookie": zenith["cookie"]}, content).status_code == 401
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(upload, acme, slowly())
        until(lambda: list(library.glob("blobs/uploads/*")))
        served.http.delete("/api/session", headers=acme)
        signed_out.set()
        assert running.result().status_code == 401
    assert not served.call("ListVideos", 200, bearer("owner"))["videos"]


def test_only_the_owners_key_with_a_full_token_opens_the_machines_folders(serving, tmp_path):
    served = serving(**TOKENS)
    folder = tmp_path / "videos"
    (folder / os.fsdecode(b"caf\xe9")).mkdir(parents=True)
    media.write_patterns(folder, 1)
    key = {"x-vidence-owner-key": served.runtime.listening["folders"].partition("#key=")[2]}

    def statuses(headers):
        listing = served.http.get("/api/folders", params={"path": encoded(folder)}, headers=headers)
        adding = served.http.post("/api/v1/RegisterFiles", json={"paths": [encoded(folder)]}, headers=headers)
        return listing.status_code, adding.status_code

    wrong_key = {"x-vidence-owner-key": "guess"}
    for headers in (
        bearer("owner"),
        bearer("owner") | wrong_key,
        bearer("reader") | key,
        bearer("acme") | key,
    ):
        assert statuses(headers) == (403, 403)
    assert statuses(key) == (401, 401)
    assert statuses(bearer("owner") | key) == (200, 200)
    listing = served.http.get("/api/folders", params={"path": encoded(folder)}, headers=bearer("owner") | key)
    assert (listing.json()["videos"], [it["name"] for it in listing.json()["folders"]]) == (1, ["caf\\xe9"])
    for path in ("?", encoded("relative"), encoded(folder / "none"), encoded("/a\0b")):
        assert (
            served.http.get("/api/folders", params={"path": path}, headers=bearer("owner") | key).status_code
            == 400
        )


@pytest.mark.parametrize("settings", [{"http_listen": "0.0.0.0:0"}, {"nats_url": "nats://127.0.0.1:1"}])
def test_a_server_for_others_has_no_owners_key(settings):
    assert Folders(load_settings()).owner_key
    assert not Folders(load_settings(**settings)).owner_key
