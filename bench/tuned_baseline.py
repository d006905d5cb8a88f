"""The baseline as an expert would write it: the same frames a second, on OpenVINO, with less decoding."""

import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import av
import numpy as np

from vidence.common.machine import usable_cores
from vidence.common.settings import load_settings
from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array
from vidence.detector.siglip import DEFAULT

# OpenVINO reports its use to its makers, unless this module is missing.
sys.modules["openvino_telemetry"] = None
import openvino  # noqa: E402

_I_FRAME_GAP_SECONDS = 1.1
_SKIPPED_FROM_FPS = 10


def frames(path: Path) -> Iterator[Array]:
    """(224, 224, 3) uint8, one a second: only I-frames where those are close enough."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        packets = [packet for packet in container.demux(stream) if packet.size]
        keys = [packet for packet in packets if packet.is_keyframe]
        ticks = [*sorted(packet.pts for packet in keys), max(packet.pts for packet in packets)]
        due = 0.5
        if max(end - start for start, end in pairwise(ticks)) * stream.time_base <= _I_FRAME_GAP_SECONDS:
            packets, due, stream.codec_context.skip_frame = keys, -0.05, "NONKEY"
        elif (stream.average_rate or 0) >= _SKIPPED_FROM_FPS:
            stream.codec_context.skip_frame = "NONREF"
        for packet in [*packets, None]:
            for frame in stream.codec_context.decode(packet):
                if frame.pts * stream.time_base >= due:
                    due += 1
                    yield frame.reformat(224, 224, "rgb24", interpolation="BICUBIC").to_ndarray()


def _converted_tower() -> Path:
    path = load_settings().model_cache / f"baseline-{DEFAULT.revision[:12]}.xml"
    if not path.exists():
        import torch

        from bench.baseline import ImageTower

        tower = openvino.convert_model(
            ImageTower().model, example_input=torch.zeros(1, 3, 224, 224), input=[1, 3, 224, 224]
        )
        openvino.save_model(tower, path, compress_to_fp16=False)
    return path


class TunedImageTower:
    def __init__(self) -> None:
        model = openvino.compile_model(_converted_tower(), "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
        self.precision = model.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self._requests: queue.SimpleQueue[openvino.InferRequest] = queue.SimpleQueue()
        self._streams = model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        for _ in range(self._streams):
            self._requests.put(request := model.create_infer_request())
            request.infer(np.zeros((1, 3, 224, 224), np.float32))

    def embed(self, pixels: Array) -> Array:
        """(224, 224, 3) uint8 to (D,)."""
        request = self._requests.get()
        try:
            request.start_async(pixels.transpose(2, 0, 1)[None] / np.float32(127.5) - 1)
            request.wait()
            return unit(request.get_output_tensor(1).data[0])
        finally:
            self._requests.put(request)

    def index(self, paths: Sequence[Path]) -> dict[str, Array]:
        """Frame embeddings by file name. One file is decoded on each core while the model runs."""
        room = threading.Semaphore(256)
        with ThreadPoolExecutor(self._streams) as model, ThreadPoolExecutor(usable_cores()) as decoders:

            def submitted(path: Path) -> list:
                futures = []
                for pixels in frames(path):
                    room.acquire()
                    futures.append(model.submit(self.embed, pixels))
                    futures[-1].add_done_callback(lambda _: room.release())
                return futures

            return {
                path.name: np.array([future.result() for future in futures])
                for path, futures in zip(paths, decoders.map(submitted, paths), strict=True)
            }
