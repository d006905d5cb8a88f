"""The calls that say how long uploads are kept, and which videos stay whatever their age."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from vidence.client.connection import Connected
from vidence.client.references import selection
from vidence.client.values import AnyPath, Filter
from vidence.common.errors import InvalidInput
from vidence.common.tags import PINNED
from vidence.common.timestamps import parse_seconds
from vidence.v1 import maintenance_pb2 as api
from vidence.v1.library_pb2 import TagVideosRequest

# A number of seconds or bytes, or text such as "14d" or "500GB".
Amount = float | str


def seconds_of(length: Amount) -> float:
    if not isinstance(length, str):
        return length
    if (seconds := 0 if length.strip() == "0" else parse_seconds(length.strip().lower())) is None:
        raise InvalidInput(f"'{length}' is not a length of time: write it as 30s, 5m, 12h or 14d.")
    return seconds


def _bytes_of(size: Amount) -> int:
    from pydantic import ByteSize, TypeAdapter  # slow to import

    with suppress(ValueError, OverflowError):
        if 0 < (count := int(TypeAdapter(ByteSize).validate_python(size))) < 2**63:
            return count
    raise InvalidInput(f"'{size}' is not a size: write it as 800MB, 500GB or 2TB.")


def _limit_seconds(keep: Amount | None) -> float:
    if keep in {None, "forever"}:
        return 0
    if not (seconds := seconds_of(keep or 0)) > 0:
        raise InvalidInput("Footage must be kept for some time: give a length such as 14d, or forever.")
    return seconds


def wire_retention(
    keep: Amount | None, keep_matches: Amount | None, max_size: Amount | None
) -> api.Retention:
    if keep_matches == "forever":
        keep_matches = None if keep in {None, "forever"} else "36500d"
    return api.Retention(
        keep_seconds=_limit_seconds(keep),
        keep_matches_seconds=_limit_seconds(keep_matches),
        max_bytes=0 if max_size is None else _bytes_of(max_size),
    )


@dataclass(frozen=True)
class Retention:
    """None is no limit."""

    keep_seconds: float | None
    keep_matches_seconds: float | None
    max_bytes: int | None

    @classmethod
    def of(cls, retention: api.Retention) -> Self:
        return cls(
            retention.keep_seconds or None,
            retention.keep_matches_seconds or None,
            retention.max_bytes or None,
        )


class RetentionCalls(Connected):
    def set_retention(
        self,
        *,
        keep: Amount | None = None,
        keep_matches: Amount | None = None,
        max_size: Amount | None = None,
    ) -> None:
        """Have a server delete the uploads that are past these limits, which replace all earlier ones."""
        request = api.SetRetentionRequest(retention=wire_retention(keep, keep_matches, max_size))
        self._connection.call(self._connection.maintenance.SetRetention, request)

    def retention(self) -> Retention:
        """That of uploads."""
        response = self._connection.call(self._connection.maintenance.GetRetention, api.GetRetentionRequest())
        return Retention.of(response.retention)

    def pin(self, *videos: AnyPath, where: Filter = Filter()) -> int:
        """Keep videos whatever their retention, and return how many."""
        request = TagVideosRequest(selection=selection(videos, where), set_tags={PINNED: "yes"})
        return self._connection.call(self._connection.library.TagVideos, request).count

    def unpin(self, *videos: AnyPath, where: Filter = Filter()) -> int:
        request = TagVideosRequest(selection=selection(videos, where), remove_tags=[PINNED])
        return self._connection.call(self._connection.library.TagVideos, request).count
