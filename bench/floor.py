"""The least that indexing could cost: bare decoding and bare inference of just the frames that it kept."""

import argparse
import time
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np

from vidence.client import Client
from vidence.common.settings import load_settings
from vidence.detector.model import load_model

_TIMED_FRAMES = 100


def decode_only(path: str, wanted_seconds: list[float]) -> None:
    """Decode each group of pictures that holds a wanted frame, and only as far as that frame."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        packets = [packet for packet in container.demux(stream) if packet.size]
        seconds = [float((packet.pts - (stream.start_time or 0)) * stream.time_base) for packet in packets]
        keys = [number for number, packet in enumerate(packets) if packet.is_keyframe or not number]
        targets = {int(np.abs(np.array(seconds) - wanted).argmin()) for wanted in wanted_seconds}
        ends = {keys[bisect_right(keys, target) - 1]: target for target in sorted(targets)}
        for start, end in ends.items():
            for number in range(start, end + 1):
                stream.codec_context.skip_frame = "DEFAULT" if number in targets else "NONREF"
                stream.codec_context.decode(packets[number])
            stream.codec_context.flush_buffers()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="one that bench.compare --keep has left")
    with Client(parser.parse_args().library) as client:
        kept = {
            video.path: [(it.start_seconds + it.end_seconds) / 2 for it in client.microshots(video.video_id)]
            for video in client.videos()
        }
    settings, frames = load_settings(), sum(map(len, kept.values()))
    model = load_model(settings)
    pixels = np.random.default_rng(0).integers(0, 256, (_TIMED_FRAMES, 1, 224, 224, 3), np.uint8)
    model.embed_images(pixels[0])
    with ThreadPoolExecutor(settings.workers) as pool:
        started = time.perf_counter()
        list(pool.map(decode_only, kept, kept.values()))
        decoded = time.perf_counter()
        list(pool.map(model.embed_images, pixels))
        inference = (time.perf_counter() - decoded) * frames / _TIMED_FRAMES
    decoding = decoded - started
    print(f"Decoding {decoding:.1f} s + inference {inference:.1f} s = {decoding + inference:.1f} s")


if __name__ == "__main__":
    main()
