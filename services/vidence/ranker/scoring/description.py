"""What one step of a search looks for, with its words embedded and its examples read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vidence.common.errors import InvalidInput
from vidence.common.index.columns import columns
from vidence.common.index.segment import Segment
from vidence.common.query.conditions import spelt
from vidence.common.query.kits import sounds, visual_parts
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import Record
from vidence.internal.v1.ranker_pb2 import EventDescription, ExampleRecord


@dataclass(frozen=True)
class Description:
    text: str  # for the picture
    asked: str  # for the other tracks
    # The (parts, D) embeddings of the text's visual parts, and their (parts,) weights.
    words: tuple[Array, Array]
    without: Array  # (things, D) the embedding of each thing that must not be seen
    # One video for each example, the positive ones first. An outside file has the key 0.
    examples: Segment | None
    positive: Array  # (examples,) bool
    extents_seconds: Array  # (examples, 2). A moment ends where it starts, and a whole video never ends.

    @classmethod
    def of(cls, step: EventDescription, embed_texts: Callable[[Sequence[str]], Array]) -> Self:
        parts, examples = visual_parts(step.text), [*step.like, *step.unlike]
        if step.text and not (parts or sounds(step.text)):
            raise InvalidInput("The query has no words for anything that can be seen or heard.")
        embeddings = embed_texts([*(text for text, _ in parts), *step.without])
        extents = [
            (
                it.start_seconds,
                max(it.start_seconds, it.end_seconds) if it.HasField("start_seconds") else np.inf,
            )
            for it in examples
        ]
        return cls(
            step.text if parts else "",
            # A kit with only an audio section asks for that outright.
            step.asked if parts else spelt(step.asked, heard=sounds(step.text)),
            (embeddings[: len(parts)], np.array([weight for _, weight in parts])),
            embeddings[len(parts) :],
            segment_of(examples) if examples else None,
            np.arange(len(examples)) < len(step.like),
            np.reshape(extents, (-1, 2)),
        )


def segment_of(records: Sequence[ExampleRecord]) -> Segment:
    return Segment.of_videos(
        [{"keys": np.array([it.video_key]), **columns(Record.from_layers(it.layers))} for it in records]
    )
