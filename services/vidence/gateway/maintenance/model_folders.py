"""Takes a user's model into the blob store, from where every detector and every backup gets it."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from vidence.common.errors import InvalidInput
from vidence.common.storage import blob_keys
from vidence.gateway.context import Library
from vidence.gateway.ingest.source_roots import permitted_sources

_REQUIRED = (["manifest.json"], ["image.onnx"], ["labels.txt", "text.onnx"])
# With the weights that a large graph keeps beside it.
_PATTERNS = ("manifest.json", "labels.txt", "tokenizer.json", "image.onnx*", "text.onnx*", "*.onnx?data")


def store(library: Library, path: bytes) -> str:
    """Return the model's name, which ends in a hash of its files."""
    permitted_sources(library.runtime, [path])
    folder = Path(os.fsdecode(path))
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder: give the folder that holds the model's manifest.json.")
    files = sorted({file for pattern in _PATTERNS for file in folder.glob(pattern) if file.is_file()})
    permitted_sources(library.runtime, list(map(os.fsencode, files)))  # they may be links
    for choices in _REQUIRED:
        if not any(folder / name in files for name in choices):
            raise InvalidInput(f"The model's folder {folder} has no {' or '.join(choices)}.")
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as opened:
            digest.update(os.fsencode(file.name) + hashlib.file_digest(opened, "sha256").digest())
    name = f"{re.sub(r'[^A-Za-z0-9-]+', '-', folder.name)[:64]}@{digest.hexdigest()[:12]}"
    library.keep_for_a_day(blob_keys.model(name))
    for file in files:
        with (
            file.open("rb") as opened,
            library.runtime.blobs.writer(f"{blob_keys.model(name)}/{file.name}") as copy,
        ):
            shutil.copyfileobj(opened, copy)
    return name
