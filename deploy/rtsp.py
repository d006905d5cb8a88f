"""A private RTSP server on loopback, and cameras that play files to it in real time without encoding them."""

import json
import threading
import time
from contextlib import suppress
from pathlib import Path

import av

from deploy.processes import Server, free_port, is_listening

USER, PASSWORD = "viewer", "s3cr3t@#$"


class RtspServer(Server):
    """MediaMTX, not yet started. Anyone may publish, and reading takes the password."""

    def __init__(self, folder: Path, certificate: Path | None = None) -> None:
        self.port, self.tls_port, config = free_port(), free_port(), folder / "mediamtx.yml"
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspTransports": ["tcp"],
            "rtspAddress": f"127.0.0.1:{self.port}",
            "writeQueueSize": 8192,
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if certificate:
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.tls_port}"}
            settings |= dict.fromkeys(["rtspServerKey", "rtspServerCert"], str(certificate))
        config.write_text(json.dumps(settings))
        super().__init__(
            "mediamtx", ["mediamtx", config], folder / "mediamtx.log", lambda: is_listening(self.port)
        )

    def url(self, path: str, *, password: str = PASSWORD, tls: bool = False) -> str:
        return f"rtsp{'s' * tls}://{USER}:{password}@127.0.0.1:{self.tls_port if tls else self.port}/{path}"


class Publisher(threading.Thread):
    """Plays one file again and again, and connects anew whenever the server goes. `play` changes the file."""

    def __init__(self, server: RtspServer, path: str, file: Path) -> None:
        super().__init__(daemon=True)
        self._url, self._file = f"rtsp://127.0.0.1:{server.port}/{path}", file
        self._queue: list[tuple[Path, threading.Event]] = []
        self._stopping = threading.Event()
        self.is_live = threading.Event()
        self.file_started_at = 0.0  # when the present file began
        self.jump_seconds = 0.0  # is added to the timestamps

    def __enter__(self) -> "Publisher":
        self.start()
        assert self.is_live.wait(60), "the RTSP server took no stream"
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.join()

    def play(self, file: Path) -> threading.Event:
        """Put in a file of the same encoding once, after the present one. The event is set when it begins."""
        self._queue.append((file, begun := threading.Event()))
        return begun

    def run(self) -> None:
        while not self._stopping.is_set():
            with suppress(av.FFmpegError):
                self._publish()
            self.is_live.clear()
            self._stopping.wait(0.2)

    def _publish(self) -> None:
        with av.open(self._url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as output:
            with av.open(str(self._file)) as source:
                tracks = [output.add_stream_from_template(it) for it in source.streams]
            output.start_encoding()
            started_at, played = time.time(), 0.0
            while not self._stopping.is_set():
                file, begun = self._queue.pop(0) if self._queue else (self._file, threading.Event())
                self.file_started_at = started_at + played
                begun.set()
                with av.open(str(file)) as source:
                    for packet in source.demux():
                        if packet.dts is None or not 0 <= packet.pts * packet.time_base < _length(source):
                            continue
                        due = self.file_started_at + float(packet.dts * packet.time_base)
                        if self._stopping.wait(max(0, due - time.time())):
                            return
                        shift = round((1 + played + self.jump_seconds) / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = tracks[packet.stream.index]
                        output.mux(packet)
                        self.is_live.set()
                    played += _length(source)


def _length(source: av.container.InputContainer) -> float:
    video = source.streams.video[0]
    return float((video.start_time + video.duration) * video.time_base)
