"""Times each track beside its peer on some videos: `python -m bench.track_peers VIDEO…`.

The measure is CPU seconds, which other work on the machine hardly moves. Each peer of the speech, text and
sound tracks runs on one thread, where it wastes least, and its time leaves out loading its model. Vidence's
runs from start to exit.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np

from bench import processes
from vidence.cli.output import print_table
from vidence.common.settings import load_settings
from vidence.common.storage.arrays import Array
from vidence.detector import clap, whisper
from vidence.detector.track_models import sound_folder, speech_folder

Peer = Callable[[Path], object]


def samples(path: Path, rate: int) -> Array:
    with av.open(str(path)) as container:
        resampler = av.AudioResampler("flt", "mono", rate)
        frames = container.decode(audio=0) if container.streams.audio else ()
        pieces = [piece.to_ndarray()[0] for frame in frames for piece in resampler.resample(frame)]
    return np.concatenate([np.zeros(0, np.float32), *pieces])


def frames(path: Path) -> Iterator[Array]:
    with av.open(str(path)) as container:
        due = 0.5
        for frame in container.decode(video=0):
            if frame.time >= due:
                due += 1
                yield frame.to_ndarray(format="bgr24")


def picture_peer() -> Peer:
    from bench.tuned_baseline import TunedImageTower

    tower = TunedImageTower()
    return lambda path: tower.index([path])


def speech_peer() -> Peer:
    """faster-whisper: base, int8, greedy, with its voice detector."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    if not (folder := load_settings().model_cache / "baseline-whisper").exists():
        converter = TransformersConverter(whisper.REPOSITORY, copy_files=["tokenizer.json"])
        converter.convert(str(folder), quantization="int8")
    model = WhisperModel(str(folder), compute_type="int8", cpu_threads=1)
    options = {"beam_size": 1, "temperature": 0, "vad_filter": True}
    return lambda path: len(sound := samples(path, 16_000)) and list(model.transcribe(sound, **options)[0])


def text_peer() -> Peer:
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)
    read = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": 1, "Global.log_level": "error"})
    return lambda path: [read(frame).txts for frame in frames(path)]


def sound_peer() -> Peer:
    import torch
    from transformers import ClapFeatureExtractor, ClapModel

    torch.set_num_threads(1)
    features, model = (it.from_pretrained(clap.REPOSITORY) for it in (ClapFeatureExtractor, ClapModel))

    @torch.inference_mode()
    def embed(path: Path) -> None:
        sound = samples(path, 48_000)
        for start in range(0, len(sound) - 24_000, 480_000):
            model.get_audio_features(
                **features(sound[start : start + 480_000], sampling_rate=48_000, return_tensors="pt")
            )

    return embed


PEERS = {"picture": picture_peer, "speech": speech_peer, "text": text_peer, "sound": sound_peer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--tracks", nargs="+", choices=list(PEERS), default=list(PEERS))
    parser.add_argument(
        "--library", type=Path, help="one that has these videos' pictures, and no other tracks"
    )
    arguments, rows, totals = (
        parser.parse_args(),
        [("CPU seconds", "peer", "Vidence", "ratio", "peak MB")],
        [0, 0],
    )
    speech_folder(load_settings().model_cache), sound_folder(load_settings().model_cache)
    with tempfile.TemporaryDirectory() as temporary:
        library = arguments.library or temporary
        for track in arguments.tracks:
            peer, started = PEERS[track](), time.process_time()
            for video in arguments.videos:
                peer(video)
            theirs = time.process_time() - started
            ours = processes.run(
                processes.VIDENCE, "index", *arguments.videos, "--tracks", track, "--library", library
            )
            totals = [totals[0] + theirs, totals[1] + ours.cpu_seconds]
            figures = theirs, ours.cpu_seconds, theirs / ours.cpu_seconds, ours.peak_bytes / 1e6
            rows.append((track, *(f"{it:,.1f}" for it in figures)))
    rows.append(("together", *(f"{it:,.1f}" for it in (*totals, totals[0] / totals[1])), ""))
    print_table(rows, right_aligned=range(1, 5))


if __name__ == "__main__":
    main()
