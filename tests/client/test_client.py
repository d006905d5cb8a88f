import asyncio
import subprocess
import sys
import threading
from http.server import HTTPServer
from socketserver import StreamRequestHandler
from unittest.mock import Mock

import pytest

from deploy.processes import free_port
from tests import media
from vidence.client import AsyncClient, Client
from vidence.client.connection import _likely_cause
from vidence.common.errors import Unavailable


def test_the_async_client_has_every_method():
    public = {name for name in dir(Client) if not name.startswith("_")}
    assert public <= set(dir(AsyncClient))


def test_the_async_client_indexes_searches_and_follows(library, tmp_path):
    async def use():
        async with AsyncClient(library) as client:
            await client.index(*media.write_patterns(tmp_path, 2))
            first, second = await asyncio.gather(client.search("a pattern"), client.search("a dog"))
            return (
                len(first),
                len(second),
                len([video async for video in client.videos()]),
                await anext(client.changes()),
            )

    *counts, change = asyncio.run(use())
    assert (counts, change.kind) == ([2, 2, 2], "queued")


def test_a_path_may_start_with_a_tilde(sample_library, tmp_path, monkeypatch):
    (video,) = media.write_patterns(tmp_path / "home" / "clips", 1)
    with Client(sample_library) as client:
        assert client.search("a pattern")  # opens the model, whose cache lies under the real home
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        assert client.search(like=f"~/clips/{video.name}")
        assert [it.name for it in client.index("~/clips").indexed] == [video.name]
        assert client.upload(f"~/clips/{video.name}").name == video.name
        client.clip(video.name, 0, 1, "~/clip.mp4")
        client.backup("~/backup.zip")
    assert {path.name for path in (tmp_path / "home").iterdir()} == {"clips", "clip.mp4", "backup.zip"}


def test_one_tag_to_remove_needs_no_list(sample_library):
    with Client(sample_library) as client:
        client.tag("car.mp4", tags={"owner": "me", "o": "kept"})
        client.tag("car.mp4", remove="owner")
        assert client.get("car.mp4").tags == {"o": "kept"}


class _Refusing(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
        self.rfile.read()


def test_a_web_server_is_told_from_a_gateway():
    with HTTPServer(("127.0.0.1", 0), _Refusing) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        with Client(server=f"127.0.0.1:{web.server_port}") as client, pytest.raises(Unavailable) as raised:
            client.status()
        web.shutdown()
    assert "web address" in str(raised.value)


def test_a_name_that_is_not_found_is_not_blamed_on_tls():
    error = Mock(**{"details.return_value": "errors resolving typo:50051: [field:hostname lookup error]"})
    assert "no host has that name" in _likely_cause(error)


def test_the_async_client_has_events_moments_and_maintenance(sample_library, tmp_path):
    async def use():
        async with AsyncClient(sample_library) as client:
            await client.save_event("red", "a red circle")
            assert (await client.judge("red", unlike="car.mp4")).unlike == (await client.event("red")).unlike
            assert await client.negative_clusters("red")
            new = media.write_video(tmp_path / "new.mp4", [(media.shape("red"), 1)])
            await client.upload(new, wait=True)
            assert [await anext(client.follow(cursor=0))] == [match async for match in client.matches()]
            [moment] = await client.moments("a red circle", video="shapes.mp4")
            await client.clip("shapes.mp4", moment.start_seconds, moment.end_seconds, tmp_path / "clip.mp4")
            assert [hits async for hits in client.look_closer("a red circle", budget_seconds=0.01)]
            await client.add_concepts(["my kite"])
            await client.backup(tmp_path / "backup.zip")
            await client.remove_concepts("my kite")
            await client.delete_event("red")
            assert await client.restore(tmp_path / "backup.zip", replace=True) == 5
            assert [it.name for it in await client.concepts() if it.own] == ["my kite"]
            return [event.name for event in await client.events()], (await client.doctor()).findings

    assert asyncio.run(use()) == (["red"], ())


def test_a_script_that_gives_up_on_an_async_stream_ends(serving):
    program = f"""
import asyncio
from vidence.client import AsyncClient

async def main():
    await asyncio.wait([asyncio.ensure_future(anext(client.follow()))], timeout=0.5)

client = AsyncClient(server={serving().address!r})
asyncio.run(main())
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (result.stderr, result.returncode) == ("", 0)


def test_remote_use_imports_nothing_heavier_than_grpc(sample_library, serving):
    program = f"""
import sys
from vidence.client import Client
assert Client(server={serving().address!r}).search("a car")
print(*sys.modules)
"""
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    assert "grpc" in loaded
    assert not loaded & {"numpy", "sqlalchemy", "onnxruntime", "av", "pydantic"}


def test_a_script_needs_no_main_guard_and_no_close(library, tmp_path):
    (video,), script = media.write_patterns(tmp_path, 1), tmp_path / "script.py"
    script.write_text(
        f"from vidence.client import Client\nclient = Client({str(library)!r})\n"
        f"print(len(client.index({str(video)!r}).indexed))"
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (result.stdout, result.stderr, result.returncode) == ("1\n", "", 0)


def test_progress_reaches_the_end(client, tmp_path):
    reports = []
    client.index(*media.write_patterns(tmp_path, 3), on_progress=reports.append)
    assert reports[0].scanning
    assert (reports[-1].videos_done, reports[-1].videos, reports[-1].bytes_done) == (3, 3, reports[-1].bytes)


def test_a_server_that_is_not_there_is_named():
    address = f"127.0.0.1:{free_port()}"
    with Client(server=address) as client, pytest.raises(Unavailable, match=address):
        client.status()
