"""Reads what a query asks of single tracks: "words in quotes", said:"…", written:"…" and heard:"…"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from vidence.common.query.kits import is_kit

# In the order of how exactly each tells the time.
TRACKS_BY_PREFIX = {"said": ("speech",), "written": ("text",), "": ("speech", "text"), "heard": ("sound",)}
_QUOTES = '"“”„«»「」'
_PREFIXED = rf"(?<!\S)(said|written|heard):(?:\s*[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]|([^\s{_QUOTES}]+))"
# After a digit, a straight quote is a size in inches.
_QUOTED = rf'(?!(?<=\d)")[{_QUOTES}]([^{_QUOTES}\n]+)[{_QUOTES}]'


@dataclass(frozen=True)
class Condition:
    prefix: str
    words: str

    @property
    def tracks(self) -> tuple[str, ...]:
        return TRACKS_BY_PREFIX[self.prefix]


def read(text: str) -> tuple[str, list[Condition]]:
    """Return the rest of the text, and its conditions. Quotes in an event kit are only quotes."""
    found: list[Condition] = []

    def take(match: re.Match[str]) -> str:
        prefix, *words = match.groups("")
        found.append(Condition(prefix.lower(), " ".join("".join(words).split())))
        return ""

    rest = re.sub(_PREFIXED if is_kit(text) else f"{_PREFIXED}|{_QUOTED}", take, text, flags=re.IGNORECASE)
    found.sort(key=lambda it: list(TRACKS_BY_PREFIX).index(it.prefix))
    if found:
        rest = re.sub(" +", " ", rest).strip() * any(map(str.isalnum, rest))
    return rest, list(dict.fromkeys(found))


def spelt(text: str, **by_prefix: str | Iterable[str]) -> str:
    """Return the text with conditions added, such as said="good morning"."""
    conditions = (
        f'{prefix}:"{" ".join(re.sub(f"[{_QUOTES}]", " ", words).split())}"'
        for prefix, given in by_prefix.items()
        for words in (filter(None, [given]) if isinstance(given, str) else given)
    )
    return " ".join(filter(None, [text, *conditions]))
