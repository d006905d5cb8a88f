"""Records of some of a video's microshots."""

import dataclasses
import math
from typing import TypeVar

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Concepts, Microshots, Record, Timeline

# Two decodings of a video put the same bound this far apart at most.
_SLACK_SECONDS = 0.05

AnyTimeline = TypeVar("AnyTimeline", bound=Timeline)


def every(stride: int, timeline: AnyTimeline) -> AnyTimeline:
    """A microshot that is kept also stands for those that follow it and are not."""
    return dataclasses.replace(
        timeline,
        key_seconds=timeline.key_seconds[::stride],
        interestingness=timeline.interestingness[::stride],
        run_microshots=timeline.run_microshots // stride,
    )


def thinned(record: Record, max_microshots: int) -> Record:
    """What describes the video as a whole is left as it is. The hand-made descriptors are left out."""
    microshots, concepts = record.microshots, record.concepts
    stride = math.ceil(len(microshots.key_seconds) / max_microshots)
    return dataclasses.replace(
        record,
        tracks={name: layer for name, layer in record.tracks.items() if name != "descriptors"},
        microshots=dataclasses.replace(every(stride, microshots), embeddings=microshots.embeddings[::stride]),
        concepts=dataclasses.replace(
            concepts,
            frame_concepts=concepts.frame_concepts[::stride],
            frame_scores=concepts.frame_scores[::stride],
        ),
    )


def one_microshot(record: Record, number: int) -> Record:
    microshots, concepts, own = record.microshots, record.concepts, slice(number, number + 1)
    present = np.sort(concepts.frame_concepts[number])
    return Record(
        Microshots(
            microshots.key_seconds[own],
            microshots.interestingness[own],
            microshots.spans_seconds[number],
            np.zeros(1, np.int32),
            microshots.embeddings[own],
        ),
        # All of one frame's concepts have the same count, which Eq. 3.3 turns into 1.
        Concepts(
            concepts.frame_concepts[own],
            concepts.frame_scores[own],
            present,
            np.ones(len(present), np.float32),
        ),
    )


def spliced(record: Record, part: Record) -> Record:
    """The record with a closer view of some span in the place of its own runs there."""
    old, new = record.microshots, part.microshots
    bounds, runs = old.run_bounds_seconds, old.run_microshots
    before = bounds[bounds < new.run_bounds_seconds[0] - _SLACK_SECONDS]
    after = bounds[bounds > new.run_bounds_seconds[-1] + _SLACK_SECONDS]
    runs = np.concatenate(
        [runs[: len(before)], new.run_microshots + len(old.key_seconds), runs[len(runs) - len(after) :]]
    )
    kept = np.unique(runs)
    kept = kept[np.argsort(np.concatenate([old.key_seconds, new.key_seconds])[kept], kind="stable")]
    numbers = np.zeros(kept.max() + 1, np.int32)
    numbers[kept] = np.arange(len(kept))

    def joined(first: object, second: object, *names: str) -> dict[str, Array]:
        return {name: np.concatenate([getattr(first, name), getattr(second, name)])[kept] for name in names}

    microshots = Microshots(
        run_bounds_seconds=np.concatenate([before, new.run_bounds_seconds, after]),
        run_microshots=numbers[runs],
        **joined(old, new, "key_seconds", "interestingness", "embeddings"),
    )
    by_frame = joined(record.concepts, part.concepts, "frame_concepts", "frame_scores")
    return dataclasses.replace(
        record, microshots=microshots, concepts=dataclasses.replace(record.concepts, **by_frame)
    )
