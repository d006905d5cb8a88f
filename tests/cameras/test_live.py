"""Cameras that play in real time to a real RTSP server."""

import io
import json
import signal
import socket
import socketserver
import threading
from types import SimpleNamespace

import av
import psutil
import pytest

from deploy.processes import free_port
from deploy.rtsp import PASSWORD, Publisher
from tests.cameras.footage import write_stream
from tests.host.test_access import TOKENS
from tests.waiting import until
from vidence.client import Filter
from vidence.common.errors import Denied, InvalidInput, NotFound, Unavailable
from vidence.decoder.streams import live_index, recorder
from vidence.detector import service as detector


def reaches(client, state):
    return until(lambda: next((it for it in client.cameras() if it.state == state), None))


def camera_process():
    (process,) = (
        it
        for it in psutil.Process().children()
        if it.status() != "zombie" and "streams.worker" in " ".join(it.cmdline())
    )
    return process


def test_each_visit_is_one_alert_whatever_is_killed(
    serving, rtsp, room, visit, tmp_path, caplog, monkeypatch
):
    frames, embed = [], detector._embed
    monkeypatch.setattr(detector, "_embed", lambda *given: frames.append(1) or embed(*given))
    served = serving(allowed_hosts="127.0.0.0/8", lease_seconds=2)
    client = served.client()
    client.save_event("red", "a red circle")

    def visited(alerts):
        camera.play(visit).wait()
        start = camera.file_started_at + 0.5
        until(
            lambda: (
                len(found := list(client.matches())) == alerts
                and found[0].end_seconds > found[0].start_seconds + 0.7
            )
        )
        return start

    with Publisher(rtsp, "door", room) as camera:
        client.add_camera("door", rtsp.url("door"), tags={"place": "porch"})
        reaches(client, "recording")
        starts = [visited(1)]
        assert PASSWORD not in " ".join(camera_process().cmdline())
        rtsp.kill()
        assert reaches(client, "offline").problem
        rtsp.start()
        reaches(client, "recording")
        assert len(frames) <= 3  # the room, and the circle in two places
        camera_process().kill()
        until(lambda: len(client.camera_timeline("door").recordings) == 3)
        starts.append(visited(2))
        assert client.camera_picture("door").startswith(b"\xff\xd8")
        timeline = client.camera_timeline("door")
        said = json.dumps(served.call("ListCameras")) + caplog.text
        client.remove_camera("door")

    assert "s3cr3t" not in said
    assert timeline.gaps
    assert [it.tags for it in timeline.matches] == [{"camera": "door", "place": "porch"}] * 2
    moments = sorted(
        client.moments("a red circle", where=Filter(recorded_after="1h")), key=lambda it: it.clock_time
    )
    assert [it.clock_time.timestamp() for it in moments] == pytest.approx(starts, abs=3)
    first = moments[0]
    client.clip(first.video_id, first.start_seconds, first.end_seconds, tmp_path / "clip.mp4")
    with av.open(str(tmp_path / "clip.mp4")) as clip:
        assert max(abs(it.to_ndarray()).max() for it in clip.decode(audio=0)) > 0.2
    red, green, _ = _thumbnail(served, first.video_id, first.start_seconds + 0.5)[72, 100]
    assert red > 150 > green
    original = served.media("GetOriginal", video=first.video_id).content
    with av.open(io.BytesIO(original)) as whole:
        assert len(original) == first.size_bytes
        assert len(list(whole.decode(video=0))) / 10 == pytest.approx(first.duration_seconds, abs=0.3)
    assert not client.doctor().findings


def _thumbnail(served, video, seconds):
    with av.open(io.BytesIO(served.media("GetThumbnail", video=video, seconds=seconds).content)) as picture:
        return next(picture.decode()).to_ndarray(format="rgb24")


def test_recording_goes_on_while_indexing_cannot_and_stops_for_a_full_disk(
    serving, rtsp, room, visit, monkeypatch
):
    def down(*_):
        raise Unavailable("No replica of the detector can be reached.")

    monkeypatch.setattr(live_index.LiveIndex, "_detect", down)
    client = serving(allowed_hosts="127.0.0.1", lease_seconds=2).client()
    client.save_event("red", "a red circle")
    with Publisher(rtsp, "door", room) as camera:
        client.add_camera("door", rtsp.url("door"), check=False)
        reaches(client, "recording")
        camera.play(visit).wait()
        seen_at = camera.file_started_at + 2
        until(lambda: (end := client.cameras()[0].recorded_until) and end.timestamp() > seen_at)
        assert until(lambda: client.cameras()[0].lag_seconds > 1) and not list(client.matches())
        monkeypatch.setattr(recorder, "shutil", SimpleNamespace(disk_usage=lambda _: SimpleNamespace(free=1)))
        camera.play(visit)
        assert "VIDENCE_MIN_FREE_BYTES" in reaches(client, "paused").problem
        # The recording has ended, and so is indexed from its file.
        match = until(lambda: list(client.matches()))[-1]
        assert match.clock_time
        monkeypatch.undo()
        reaches(client, "recording")


def test_a_clip_runs_on_into_the_next_recording(serving, rtsp, room, tmp_path):
    client = serving(allowed_hosts="127.0.0.1", lease_seconds=2).client()
    with Publisher(rtsp, "door", room):
        client.add_camera("door", rtsp.url("door"), check=False)
        until(lambda: client.status().searchable)
        camera_process().send_signal(signal.SIGUSR1)
        until(lambda: client.status().searchable == 2)
        first, second = client.videos()
    end = (second.recorded_at - first.recorded_at).total_seconds() + 0.2
    client.clip(first.video_id, 0, end, tmp_path / "clip.mp4")
    with av.open(str(tmp_path / "clip.mp4")) as clip:
        assert clip.streams.video[0].frames == pytest.approx(10 * first.duration_seconds + 2, abs=1)


class _Redirecting(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            if line.lower().startswith(b"cseq"):
                self.wfile.write(
                    b"RTSP/1.0 302 Moved\r\n" + line + b"Location: " + self.server.target + b"\r\n\r\n"
                )


def test_a_wrong_address_or_password_gets_one_sentence(client, rtsp, tmp_path, certificate, monkeypatch):
    def refusal(url, **options):
        with pytest.raises(InvalidInput) as raised:
            client.add_camera("door", url, **options)
        assert "s3cr3t" not in str(raised.value)
        return str(raised.value)

    with Publisher(rtsp, "door", write_stream(tmp_path / "hevc.mp4", [("room", 1)], codec="libx265")):
        assert "password" in refusal(rtsp.url("door", password="s3cr3t-not"))
        assert "no stream at that path" in refusal(rtsp.url("gate"))
        assert "Nothing accepts" in refusal(f"rtsp://a:s3cr3t@127.0.0.1:{free_port()}/")
        assert "certificate" in refusal(rtsp.url("door", tls=True))
        assert not client.cameras()
        client.add_camera("trusting", rtsp.url("door", tls=True), trust_any_certificate=True)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (
            client.add_camera("signed", rtsp.url("door", tls=True)).address
            == f"rtsps://127.0.0.1:{rtsp.tls_port}"
        )
    for url in (
        "file:///s3cr3t",
        "http://127.0.0.1/s3cr3t",
        "rtsp://",
        "rtsp://a:s3cr3t@127.0.0.1:99999",
        "rtsp://127.0.0.1/\r\ns3cr3t",
    ):
        assert "The URL must" in refusal(url)
    with (
        socketserver.TCPServer(("127.0.0.1", 0), _Redirecting) as moved,
        socket.create_server(("127.0.0.1", 0)) as target,
    ):
        for scheme in (b"rtsp", b"tcp"):
            moved.target = b"%s://127.0.0.1:%d/door" % (scheme, target.getsockname()[1])
            threading.Thread(target=moved.handle_request, daemon=True).start()
            assert "not followed" in refusal(f"rtsp://127.0.0.1:{moved.server_address[1]}/door")
        target.setblocking(False)
        with pytest.raises(BlockingIOError):
            target.accept()


def test_only_the_operator_adds_and_only_allowed_hosts(serving):
    served, port = serving(allowed_hosts="127.0.0.1", **TOKENS), free_port()
    operator, reader, acme, zenith = map(served.client, ("writer", "reader", "acme", "zenith"))
    url = f"rtsp://127.0.0.1:{port}/password=s3cr3t"
    for client in (reader, acme):
        with pytest.raises(Denied):
            client.add_camera("door", url, check=False)
        with pytest.raises(Denied):
            client.add_webhook("hook", f"http://127.0.0.1:{port}")
        with pytest.raises(Denied):
            client.webhooks()
        with pytest.raises(Denied):
            client.set_retention(keep="1d")
    for host in ("localhost", "127.0.0.2", "127.0.0.1@localhost"):
        with pytest.raises(Denied, match="VIDENCE_ALLOWED_HOSTS"):
            operator.add_camera("door", f"rtsp://{host}:{port}/")
        with pytest.raises(Denied, match="VIDENCE_ALLOWED_HOSTS"):
            operator.add_webhook("hook", f"http://{host}:{port}/")
    assert (
        operator.add_camera("door", url, check=False, tags={"customer": "acme"}).address
        == f"rtsp://127.0.0.1:{port}"
    )
    assert [[it.address for it in who.cameras()] for who in (reader, acme, zenith)] == [[None], [None], []]
    with pytest.raises(NotFound):
        zenith.camera_timeline("door")
    with pytest.raises(Denied):
        acme.remove_camera("door")
    operator.erase_customer("customer", "acme")
    assert not operator.cameras()
