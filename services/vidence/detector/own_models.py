"""Users' models. The library keeps each in its blob store, and a detector runs a copy from the cache."""

import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock

from vidence.common.errors import InvalidInput, NotReady, VidenceError
from vidence.common.storage import blob_keys
from vidence.common.storage.blobs import Blobs
from vidence.detector.model import Model

_MAX_DIMENSIONS = 8192


def fetched_folder(blobs: Blobs, cache: Path, name: str) -> Path:
    """`name` ends in a hash of the files, so a copy never goes stale."""
    folder, partial = cache / "own" / name, cache / "own" / "partial"
    with FileLock(cache / "own.lock"):
        if not folder.exists():
            keys = list(blobs.keys(blob_keys.model(name)))
            if not keys:
                raise NotReady(f"The library is indexed with {name}, which this Vidence does not have.")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            for key in keys:
                with blobs.local_file(key) as path:
                    shutil.copyfile(path, partial / key.rpartition("/")[2])
            partial.rename(folder)
    return folder


def try_out(model: Model) -> None:
    """Run it once, so that a mistake in its folder shows before any video is queued."""
    side = model.manifest.image_size
    try:
        [image] = model.embed_images(np.full((1, side, side, 3), 128, np.uint8))
        text = image if model.labels else model.embed_text("a photo")
    except VidenceError:
        raise
    except Exception as error:  # ONNX Runtime and the tokenizer raise errors of their own
        raise InvalidInput(f"The model cannot be run: {' '.join(str(error).split())[:300]}") from error
    if len(image) != len(text):
        raise InvalidInput(
            f"The model gives {len(image):,} numbers for an image and {len(text):,} for a text: "
            "name the right outputs in its manifest."
        )
    if len(image) > _MAX_DIMENSIONS or not np.isfinite([image, text]).all():
        raise InvalidInput(f"The model must give at most {_MAX_DIMENSIONS:,} finite numbers for an image.")
