"""What the other tracks cost a plain query at scale: `python -m bench.track_scale REAL GENERATED`.

GENERATED is made by bench.generate, and its index is changed: each video gains one window of sound, mixed
from those of the library REAL, every other one 30 words of speech, and every fourth 10 of text, drawn from
REAL's own. Queries are then timed in turns with and without those tracks.
"""

import dataclasses
import json
import sys
import time
import uuid
from pathlib import Path

import numpy as np

from bench.queries import Queries, milliseconds
from vidence.client import Client
from vidence.common.index.checkpoints import Checkpoints
from vidence.common.index.ivf import IvfIndex
from vidence.common.index.ivf_training import write_ivf_index
from vidence.common.index.segment import Segment, merged_file
from vidence.common.index.text_index import write_text_index
from vidence.common.similarity import unit
from vidence.common.storage.arrays import Array
from vidence.common.storage.checksums import with_checksum
from vidence.common.tracks.letters import words_of
from vidence.common.tracks.registry import TRACKS

_TURNS, _QUERIES = 5, 20


def checkpoints_of(library: Path) -> Checkpoints:
    folder = library / "indexes/ranker-0"
    return Checkpoints(folder, json.loads((folder / "manifest.json").read_text())["layout"])


def made_up(real: Segment, videos: int, random: np.random.Generator) -> dict[str, tuple[Array, Array]]:
    """Each column's rows, and how many each video has."""
    sounds, ones = real["sound_embeddings"].astype(np.float32), np.ones(videos, np.int64)
    pairs = random.integers(len(sounds), size=(videos, 2))
    mixed = [
        unit(2 * sounds[it[:, 0]] + sounds[it[:, 1]]).astype(np.float16) for it in np.array_split(pairs, 200)
    ]
    columns = {
        "sound_embeddings": (np.concatenate(mixed), ones),
        "sound_reference_logits": (real["sound_reference_logits"][pairs[:, 0]], ones),
        "sound_is_speech": (real["sound_is_speech"][pairs[:, 0]], ones),
        "sound_spans_seconds": (np.tile(np.float32([0, 10]), (videos, 1)), ones),
    }
    for track, every, length in (("speech", 2, 30), ("text", 4, 10)):
        words = np.array(words_of(real[f"{track}_text"].tobytes().decode()), object)
        has = (np.arange(videos) % every == 0).astype(np.int64)
        lines = words[random.integers(len(words), size=(has.sum(), length))]
        for column, space, end in (("letters", "", ""), ("text", " ", "\n")):
            texts, sizes = [f"{space.join(it)}{end}".encode() for it in lines], has.copy()
            sizes[has > 0] = list(map(len, texts))
            columns[f"{track}_{column}"] = np.frombuffer(b"".join(texts), np.uint8), sizes
        columns[f"{track}_spans_seconds"] = np.tile(np.float32([0, 10]), (len(lines), 1)), has
        columns[f"{track}_line_ends"] = np.array([sum(map(len, it)) for it in lines], np.int32), has
    return columns


def add_tracks(real: Segment, library: Path) -> None:
    checkpoints, folder, segments = checkpoints_of(library), library / "indexes/ranker-0", []
    view, random = checkpoints.load(), np.random.default_rng(0)
    for old in view.segments:
        arrays, name, indexes = dict(old.arrays), uuid.uuid4().hex, dict(old.ivf_indexes)
        for column, (rows, counts) in made_up(real, len(old), random).items():
            arrays |= {column: rows, f"{column}.offsets": np.concatenate([[0], np.cumsum(counts)])}
        segment = Segment(arrays, old.live, name, old.compacted_at)
        if old.compacted_at:  # the picture's neighbour index takes long to make, and is kept
            with (folder / f"{name}.segment").open("wb") as file:
                file.writelines(with_checksum(merged_file([segment])))
            (folder / f"{old.name}.embeddings.cells").rename(folder / f"{name}.embeddings.cells")
            write_ivf_index(
                path := folder / f"{name}.sound_embeddings.cells", arrays["sound_embeddings"], time.time
            )
            indexes["sound_embeddings"] = IvfIndex(path)
            for column in ("speech_letters", "text_letters"):
                write_text_index(folder / f"{name}.{column}.words", arrays[column], segment.offsets(column))
        segments.append(dataclasses.replace(segment, ivf_indexes=indexes))
    (folder / "manifest.json").unlink()
    checkpoints.save(dataclasses.replace(view, segments=tuple(segments)))


def main() -> None:
    real, library = map(Path, sys.argv[1:])
    if not len(checkpoints_of(library).load().segments[0]["sound_embeddings"]):
        add_tracks(Segment.merged(checkpoints_of(real).load().segments), library)
    muted = {name: dataclasses.replace(it, retriever=None, sound_column="") for name, it in TRACKS.items()}
    sides, times = {"the picture alone": muted, "all tracks": dict(TRACKS)}, {}
    with Client(library) as client:
        queries = Queries(client.status().searchable)
        milliseconds(lambda: client.search(queries.text()), 2 * _QUERIES)
        for name, tracks in _TURNS * list(sides.items()):
            TRACKS.update(tracks)
            times.setdefault(name, []).extend(milliseconds(lambda: client.search(queries.text()), _QUERIES))
        times["--said"] = milliseconds(lambda: client.search(said=queries.text()), _QUERIES)
        times["--heard"] = milliseconds(lambda: client.search(heard=queries.text()), _QUERIES)
    for name, own in times.items():
        print("{}: p50 {:.0f} ms, p95 {:.0f} ms".format(name, *np.percentile(own, [50, 95])))


if __name__ == "__main__":
    main()
