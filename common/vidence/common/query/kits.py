"""Cuts a query's text, up to a whole event kit, into parts that the text model can take whole."""

import re
import textwrap
import unicodedata

# Even a list of rare words has three characters to a token, so this many fit in the model's 64.
_PART_CHARACTERS = 180
_HEADING = re.compile(
    r"(?:^|(?<=[.;]\s))[\s#*-]*(event\s+name|event|title|definition|explication|evidential\s+description|scenes?"
    r"|objects?\s*(?:/|and)\s*people|objects|activities|audio|sounds?)\**\s*:\**",
    re.IGNORECASE | re.MULTILINE,
)
_UNSEEN = {"audio", "sound", "sounds"}
# The name and the definition say what the event is. The other sections also hold for many other events.
_WEIGHTS = {"event name": 3.0, "event": 3.0, "title": 3.0, "": 3.0, "definition": 2.0}


def visual_parts(text: str) -> list[tuple[str, float]]:
    """Each part with its weight. The weights sum to 1, and a section's parts share that section's."""
    parts = []
    for name, body in _sections(text):
        if name not in _UNSEEN:
            pieces = _pieces(body)
            parts += [(piece, _WEIGHTS.get(name, 1.0) / len(pieces)) for piece in pieces]
    total = sum(weight for _, weight in parts)
    return [(piece, weight / total) for piece, weight in parts]


def sounds(text: str) -> str:
    """A kit's audio section."""
    return " ".join(piece for name, body in _sections(text) if name in _UNSEEN for piece in _pieces(body))


def _sections(text: str) -> list[tuple[str, str]]:
    before, *headed = _HEADING.split(unicodedata.normalize("NFC", text))
    names = (" ".join(heading.lower().split()) for heading in headed[::2])
    return [("", before), *zip(names, headed[1::2], strict=True)]


def _pieces(body: str) -> list[str]:
    """Whole sentences, as many to a piece as fit."""
    pieces: list[str] = []
    for sentence in re.split(r"(?<=[.!?;])\s+", " ".join(body.split())):
        for line in textwrap.wrap(sentence, _PART_CHARACTERS):
            if pieces and len(pieces[-1]) + len(line) < _PART_CHARACTERS:
                pieces[-1] += f" {line}"
            else:
                pieces.append(line)
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def is_kit(text: str) -> bool:
    return bool(_HEADING.search(text))
