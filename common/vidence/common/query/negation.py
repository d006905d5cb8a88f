"""Reads "without", "no" and "not" in an English query. The model ignores them, and finds what they name."""

import re
from dataclasses import dataclass

from vidence.common.query.kits import is_kit

_PLACES = "in|on|at|near|under|inside|outside|beside|behind|by|during|while|along|across|through|into|around"
_LINKS = "with|but|and|there|that|which|who|is|are|was|were|do|does|did|has|have|having|showing|containing"
_NEGATION = re.compile(
    r"(?<![\w'’-])(?:without|w/o|no|not|(?:is|are|was|were|do|does|did)n['’]?t)(?=\s+\S)"
    r"|\b(?=(?:nobody|no[ -]one)\b)",
    re.IGNORECASE,
)
# Here the word is part of a name, a notice or an idiom, and negates nothing.
_LITERAL = re.compile(
    r"""["“][^"”]*["”]|(?<!\w)['‘][^'’]*['’](?!\w)"""
    r"|\b(?:says?|saying|reads?|reading|written|marked|labell?ed|called|named|titled|the\s+words?)\b:?\s+"
    r"(?:do\s+)?(?:no|not|don['’]t|without)\b.*"
    r"|\b(?:a|an|the|shak\w+\s+\w+\s+head|vot\w+|answer\w*|yes\s+(?:or|and))\s+(?:no|not)\b"
    r"|(?<!with )\bno\s+(?:[\w-]+\s+){1,2}(?:sign|zone|area|notice|symbol|sticker)\b"
    r"|\bno\s+(?:m[ae]n['’]?s?[ -]land|parking|entry|smoking|trespassing"
    r"|longer|matter|doubt|bake|look\s+pass|\d)"
    r"|\b(?:do\s+not|don['’]t)\s+(?:enter|cross|disturb|touch|walk)\b"
    r"|\bnot\s+(?:only|just|so|very|quite|guilty)\b|\bforget\s+me\s+not|\bwithout\s+borders\b",
    re.IGNORECASE,
)
# What is negated ends where the sentence goes back to its subject, as in "a man without a hat on a beach".
_RESUMES = re.compile(
    rf"(?<=\w)[,;]?\s+(?=(?:{_PLACES}|but|who|is|are)\s)"
    r"|(?<=\w)(?<!\ba)(?<!\ban)(?<!\bor)(?<!\band)(?<!\bthe)(?<!\bany),?\s+(?=\w{3,}ing\s+(?:an?|the|"
    + _PLACES
    + r"|down|up)\s)",
    re.IGNORECASE,
)
_LISTED = re.compile(r"\s*(?:[,;]|\b(?:or|nor|and)\b)\s*", re.IGNORECASE)
_DANGLING = re.compile(rf"(?:[\s,;:(-]|\b(?:{_LINKS})\b)+$", re.IGNORECASE)
_NOBODY = re.compile(r"(?:nobody|no[ -]one|one|anybody|anyone)\b(?:\s+(?:there|around|else))?", re.IGNORECASE)
# A longer text is a description, in which a "not" may be about anything.
_MAX_WORDS = 40


@dataclass(frozen=True)
class Reading:
    wanted: str
    unwanted: tuple[str, ...] = ()


def read(text: str) -> Reading:
    if len(text.split()) > _MAX_WORDS or is_kit(text):
        return Reading(text)
    literal = [it.span() for it in _LITERAL.finditer(text)]
    negations = [it for it in _NEGATION.finditer(text) if not any(a <= it.start() < b for a, b in literal)]
    if not negations:
        return Reading(text)
    wanted, unwanted = [text[: negations[0].start()]], []
    for negation, end in zip(negations, [*(it.start() for it in negations[1:]), len(text)], strict=True):
        negated, *rest = _RESUMES.split(text[negation.end() : end].strip(), maxsplit=1)
        wanted += [it for it in rest if not re.fullmatch(r"\w+ (it|them|sight)\W*", it)]
        unwanted += [_thing(it) for it in _LISTED.split(negated)]
    kept = [part for it in wanted if (part := _DANGLING.sub("", it).strip())]
    things = tuple(dict.fromkeys(filter(None, unwanted)))
    return Reading(" ".join(kept), things) if things else Reading(text)


def _thing(words: str) -> str:
    words = _DANGLING.sub("", words.strip(" .!?)")).removeprefix("any ")
    return "a person" if _NOBODY.fullmatch(words) else words if any(map(str.isalnum, words)) else ""
