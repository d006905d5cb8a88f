"""Fills a model cache ahead of time, for a machine that has no network."""

import shutil
from pathlib import Path

from filelock import FileLock

from vidence.detector import clap, regions, siglip, whisper
from vidence.detector.model import built_folder, folder_name
from vidence.detector.track_models import sound_folder, speech_folder


def fetch(checkpoint: siglip.Checkpoint, weight_bits: int, target: Path, own_cache: Path) -> Path:
    """Put one form of a model in `target`, and return its folder. What `own_cache` has is only copied."""
    _copy(folder_name(checkpoint, weight_bits), target, own_cache)
    folder = built_folder(target, weight_bits, checkpoint)
    # This graph is otherwise written on first use, and the folder may be read-only by then.
    if not (folder / "regions.onnx").exists():
        regions.write_graph(folder)
    return folder


def fetch_track(track: str, target: Path, own_cache: Path) -> Path:
    """The same for the model of the track "speech" or "sound". That of "text" is installed with Vidence."""
    name, build = {"speech": (whisper.FOLDER, speech_folder), "sound": (clap.FOLDER, sound_folder)}[track]
    _copy(name, target, own_cache)
    return build(target)


def _copy(name: str, target: Path, own_cache: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    with FileLock(target / "build.lock"):
        if (own_cache / name).exists() and not (target / name).exists():
            shutil.rmtree(target / "partial", ignore_errors=True)
            shutil.copytree(own_cache / name, target / "partial")
            (target / "partial").rename(target / name)
