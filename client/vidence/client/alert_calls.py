"""The calls that read standing events' matches."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from vidence.client.connection import Connected
from vidence.client.moment_calls import FoundMoment
from vidence.client.references import wire_text
from vidence.client.watching import resuming
from vidence.common import limits
from vidence.v1 import alerts_pb2 as api


@dataclass(frozen=True)
class Match(FoundMoment):
    """A new video's best moment for a saved event, or one of a camera's moments."""

    match_id: str  # the same however often it is delivered
    cursor: int
    event: str
    matched_at: datetime
    answer: bool | None  # whether it shows the event, if that has been answered

    @classmethod
    def of_match(cls, match: api.Match) -> Self:
        own = {name: getattr(match, name) for name in ("match_id", "cursor", "event")}
        own["answer"] = match.answer if match.HasField("answer") else None
        return cls.of_moment(match.video, match.moment, **own, matched_at=match.matched_at.ToDatetime(UTC))


class AlertCalls(Connected):
    def follow(
        self, *events: str, cursor: int | None = None, min_probability: float | None = None
    ) -> Iterator[Match]:
        """The alerts of these saved events, or of all, in order and without end.

        It starts after `cursor`: by default now, and with 0 at the oldest that is kept. With
        `min_probability` it gives every match that is so probable, and not only alerts.
        """
        request = api.FollowMatchesRequest(filter=_filter(events, min_probability), cursor=cursor)
        for response in resuming(self._connection, self._connection.alerts.FollowMatches, request):
            request.cursor = response.cursor
            if response.HasField("match"):
                yield Match.of_match(response.match)

    def matches(self, *events: str, min_probability: float | None = None) -> Iterator[Match]:
        """Those that are kept, the newest first."""
        request = api.ListMatchesRequest(filter=_filter(events, min_probability), page_size=limits.PAGE_SIZE)
        while page := self._connection.call(self._connection.alerts.ListMatches, request).matches:
            yield from map(Match.of_match, page)
            request.before_cursor = page[-1].cursor

    def answer(self, match_id: str, is_right: bool) -> Match:
        """Say whether a match shows its event, which learns from that."""
        request = api.AnswerMatchRequest(match_id=match_id, answer=is_right)
        return Match.of_match(self._connection.call(self._connection.alerts.AnswerMatch, request).match)


def _filter(events: tuple[str, ...], min_probability: float | None) -> api.MatchFilter:
    return api.MatchFilter(events=map(wire_text, events), min_probability=min_probability)
