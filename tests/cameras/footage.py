"""Files that are encoded as cameras encode, and a receiver of webhooks."""

import json
import threading
from contextlib import contextmanager
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np

from tests import media

RATE = 10
_OPTIONS = {
    "libx264": {"preset": "veryfast", "sc_threshold": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0:scenecut=0"},
}


def picture(name, size):
    red = media.shape("red", size=size)
    return {
        "red": red,
        "red, moved": np.roll(red, 24, axis=1),
        "room": media.real_picture(media.BIKES, size),
    }[name]


def write_stream(
    path, scenes, *, codec="libx264", sound=None, size=(192, 144), group_seconds=0.5, b_frames=0
):
    pictures = [it for name, seconds in scenes for it in [picture(name, size)] * round(seconds * RATE)]
    with av.open(str(path), "w") as container:
        options = _OPTIONS[codec] | {"g": str(round(group_seconds * RATE)), "bf": str(b_frames)}
        video = container.add_stream(codec, RATE, options=options, width=size[0], height=size[1])
        audio = sound and container.add_stream(sound, 8000, layout="mono")
        for number, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            container.mux(video.encode(frame))
            if audio:
                tone = av.AudioFrame.from_ndarray(
                    np.sin(np.arange(800, dtype=np.float32)[None] * np.pi / 10) / 2, "flt", "mono"
                )
                tone.sample_rate, tone.pts = 8000, 800 * number
                container.mux(audio.encode(tone))
        container.mux(video.encode() + (audio.encode() if audio else []))
    return path


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, once `may_answer` is set."""

    def __init__(self, port):
        self.requests, self.status, self.answer_headers, self.may_answer = [], 204, {}, threading.Event()
        self.may_answer.set()
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/a@localhost?token=hidden"

    @property
    def messages(self):
        return [json.loads(body) for _, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status = self.server.status
        self.server.requests.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
        self.server.may_answer.wait()
        self.send_response(status)
        for header in self.server.answer_headers.items():
            self.send_header(*header)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def receiver(port=0):
    with Receiver(port) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()
