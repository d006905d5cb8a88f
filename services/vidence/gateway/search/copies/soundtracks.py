"""Tells apart videos of one still picture, such as a podcast's episodes, by what is said and heard."""

from itertools import pairwise

from vidence.common.similarity import dot
from vidence.common.tracks.letters import words_of
from vidence.common.tracks.lines import Lines
from vidence.common.tracks.records import Record

# A video with no more microshots than this has too little to show for its picture to prove a copy.
STILL_MICROSHOTS = 2
_SAME_SOUND = 0.9
# Of the pairs of words in the shorter transcript. Two hearings of one speech do not agree on every word.
_SHARED_WORDS = 0.4


def differ(first: Record, second: Record) -> bool:
    """A track that either lacks says nothing."""
    said, said_too = _word_pairs(first), _word_pairs(second)
    if said and said_too:
        return len(said & said_too) < _SHARED_WORDS * min(len(said), len(said_too))
    heard, heard_too = (it.tracks.get("sound", {}).get("embeddings") for it in (first, second))
    if heard is None or heard_too is None or not (len(heard) and len(heard_too)):
        return False
    return bool(dot(heard[:: 1 + len(heard) // 64], heard_too).max() < _SAME_SOUND)


def _word_pairs(record: Record) -> set[tuple[str, str]]:
    lines = Lines(**record.tracks["speech"]).first_set() if "speech" in record.tracks else []
    return set(pairwise(word for line in lines for word in words_of(line.text)))
