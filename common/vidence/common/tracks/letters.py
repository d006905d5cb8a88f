"""Text as it is compared: in one case, with no accents, punctuation or spaces."""

import re
import unicodedata

# Each sign of these scripts says about as much as two and a half letters.
_DENSE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_DENSE_WEIGHT = 2.5
# These join words with no space, so any sign may start one: the dense scripts, Thai, Lao, Burmese and Khmer.
_UNSPACED = f"{_DENSE}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# Python does not take the vowel signs of the Indic scripts for letters.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])(?:[^\W_]|[\u0900-\u0963\u0971-\u0dff]))+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001


def words_of(text: str) -> list[str]:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _WORD.findall(unicodedata.normalize("NFC", bare).translate(_PLAIN))


def letters_of(text: str) -> str:
    return "".join(words_of(text))


def weight_of(letters: str) -> float:
    """How many letters of an alphabet these are worth."""
    return len(letters) + (_DENSE_WEIGHT - 1) * len(re.findall(f"[{_DENSE}]", letters))


def starts_a_word(piece: str) -> bool:
    return bool(re.match(rf"\s|[{_UNSPACED}]", piece))
