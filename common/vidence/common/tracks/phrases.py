"""Finds a phrase in recognised text, which has misheard letters and misplaced spaces.

A match counts by its length and its errors alone, so it is as probable whatever else a library holds.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from vidence.common.tracks.letters import weight_of, words_of
from vidence.common.tracks.track import Question

_MAX_EXACT, _MAX_NEAR = 1_000, 4
# A near miss may begin or end this many letters away from where one of the phrase's own length would.
_SLACK = 3
# An error undoes this many right letters, in a phrase that is asked for outright and in a plain query.
_ERROR_COST = {True: 2.5, False: 3.5}
_LEAST_LIKENESS = {True: 65, False: 75}
_EXACT_LOG_ODDS, _LEAST_LOG_ODDS, _MENTION_PENALTY = 5, -2.5, 2.5
# The longer words of a phrase count for something in any order, if they lie within so many letters.
_KEYWORD_WEIGHT, _KEYWORD_REACH, _KEYWORD_WORTH = 4, 80, 0.5


class Match(NamedTuple):
    first: int
    end: int
    log_odds: float


class Phrase:
    def __init__(self, question: Question) -> None:
        words, self._question = words_of(question.words), question
        self.letters = "".join(words)
        self._weight = weight_of(self.letters)
        keywords = [word for word in dict.fromkeys(words) if weight_of(word) >= _KEYWORD_WEIGHT]
        self._keywords = sorted(keywords, key=len, reverse=True) if keywords[1:] else []
        self.can_match = bool(self.letters) and self._log_odds(0) >= _LEAST_LOG_ODDS

    def matches(self, letters: str, is_boundary: Callable[[int], bool]) -> list[Match]:
        """`is_boundary` says whether a word begins or ends at a place among the letters."""
        found = []
        for place in itertools.islice(re.finditer(f"{re.escape(self.letters)}(e?s)?", letters), _MAX_EXACT):
            first, end = place.start(), place.start() + len(self.letters)
            if not is_boundary(end) and is_boundary(place.end()):
                end = place.end()  # a plural
            found.append(Match(first, end, self._log_odds(2 - is_boundary(first) - is_boundary(end))))
        if self._log_odds(1) >= _LEAST_LOG_ODDS:
            rest = letters.replace(self.letters, " " * len(self.letters))
            found += self._near_misses(rest, is_boundary)
        found = [it for it in found if it.log_odds >= _LEAST_LOG_ODDS]
        if all(it.log_odds < 0 for it in found):
            found += itertools.islice(self._scattered(letters, is_boundary), _MAX_NEAR)
        return found

    def _near_misses(self, letters: str, is_boundary: Callable[[int], bool]) -> Iterator[Match]:
        # The padding lets a miss be shorter than the phrase.
        letters, least = letters.ljust(len(self.letters) + 1), _LEAST_LIKENESS[self._question.outright]
        for _ in range(_MAX_NEAR):
            if not (near := fuzz.partial_ratio_alignment(self.letters, letters, score_cutoff=least)):
                return
            firsts, ends = (
                [(it, not is_boundary(it)) for it in range(max(0, at - _SLACK), at + _SLACK + 1)]
                for at in (near.dest_start, near.dest_end)
            )
            errors, first, end = min(
                (Levenshtein.distance(self.letters, letters[first:end]) + splits + splits_too, first, end)
                for (first, splits), (end, splits_too) in itertools.product(firsts, ends)
            )
            if first < end:
                yield Match(first, end, self._log_odds(errors))
            letters = letters[: near.dest_start].ljust(near.dest_end) + letters[near.dest_end :]

    def _scattered(self, letters: str, is_boundary: Callable[[int], bool]) -> Iterator[Match]:
        if not self._keywords or not all(it in letters for it in self._keywords):
            return
        log_odds = self._plain_log_odds(_KEYWORD_WORTH * weight_of("".join(self._keywords)))
        for place in re.finditer(re.escape(self._keywords[0]), letters):
            around = max(0, place.start() - _KEYWORD_REACH), place.end() + _KEYWORD_REACH
            places = [(letters.find(it, *around), len(it)) for it in self._keywords]
            if log_odds >= _LEAST_LOG_ODDS and all(at >= 0 and is_boundary(at) for at, _ in places):
                # They are not the phrase, so for a user who has asked for it they are only a guess.
                most = -0.2 if self._question.outright else 1
                yield Match(min(places)[0], max(map(sum, places)), min(log_odds, most))

    def _log_odds(self, errors: int) -> float:
        worth = self._weight * (1 - _ERROR_COST[self._question.outright] * errors / len(self.letters))
        if errors and worth < 2:
            return -math.inf
        if self._question.outright:
            return 4 * math.tanh((worth - 6) / 10) if errors else _EXACT_LOG_ODDS
        return self._plain_log_odds(worth)

    def _plain_log_odds(self, worth: float) -> float:
        """Seven letters are as likely to be what was meant as to have turned up by chance."""
        return 6 * math.tanh((worth - 7) / 12) - _MENTION_PENALTY * self._question.names_a_sight
