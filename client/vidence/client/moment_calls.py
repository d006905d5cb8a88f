"""The calls that find when an event happens, and cut it out."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self, Unpack

from vidence.client.connection import Connected
from vidence.client.examples import Example
from vidence.client.references import reference, wire_text
from vidence.client.search_calls import Query, search_request
from vidence.client.values import AnyPath, Hit, Hits, Moment, Video, enum_words
from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.escapes import plain
from vidence.common.storage.atomic import atomic_file
from vidence.v1 import media_pb2, video_pb2
from vidence.v1 import moments_pb2 as api

_VIDEOS_PER_PAGE = 100


@dataclass(frozen=True)
class FoundMoment(Video):
    """A moment, with the video that it is in."""

    start_seconds: float
    end_seconds: float
    probability: float
    concepts: tuple[str, ...]
    clock_time: datetime | None  # when it starts, if the video has a date
    track: str
    text: str | None

    @classmethod
    def of_moment(cls, video: video_pb2.Video, found: video_pb2.Moment, **more: Any) -> Self:
        moment = Moment.of(found)
        return cls(
            **vars(Video.of(video)),
            start_seconds=moment.start_seconds,
            end_seconds=moment.end_seconds,
            probability=found.probability,
            concepts=moment.concepts,
            clock_time=moment.clock_time,
            track=moment.track,
            text=moment.text,
            **more,
        )


AnySpan = FoundMoment | Hit | Example | str


class FoundMoments(list[FoundMoment]):
    missing_shards: frozenset[int] = frozenset()
    notes: tuple[str, ...] = ()
    undated: int = 0


class CloserHits(Hits):
    looked_at_seconds: float = 0  # of footage
    exhausted: bool = False  # nothing of these videos is left to look at


class MomentCalls(Connected):
    def moments(
        self,
        text: str = "",
        *,
        video: AnyPath | None = None,
        limit: int | None = None,
        **query: Unpack[Query],
    ) -> FoundMoments:
        """All the likely moments in one video or in the library, for the arguments of `search`.

        The best video's come first, and each video's are in order of time.
        """
        search = search_request(self._connection, text, limit, query)
        search.page_size = min(search.page_size, _VIDEOS_PER_PAGE)
        request = api.FindMomentsRequest(search=search, video=reference(video or ""))
        found = FoundMoments()
        while True:
            page = self._connection.call(self._connection.moments.FindMoments, request)
            found.extend(FoundMoment.of_moment(it.video, it.moment) for it in page.moments)
            found.missing_shards |= set(page.missing_shards)
            found.undated = page.undated
            found.notes, request.search.page_token = tuple(page.notes), page.next_page_token
            if not page.next_page_token or (limit and len(found) >= limit):
                del found[limit or len(found) :]
                return found

    def look_closer(
        self, text: str = "", *, budget_seconds: float | None = None, limit: int = 10, **query: Unpack[Query]
    ) -> Iterator[CloserHits]:
        """The results of `search`, again and again as more of the best videos is decoded."""
        if limit > limits.PAGE_SIZE:
            raise InvalidInput(f"A second look gives {limits.PAGE_SIZE:,} videos at most.")
        search = search_request(self._connection, text, limit, query)
        request = api.LookCloserRequest(search=search, budget_seconds=budget_seconds)
        for response in self._connection.stream(self._connection.moments.LookCloser, request):
            hits = CloserHits()
            hits.add_page(response.results)
            hits.looked_at_seconds, hits.exhausted = response.looked_at_seconds, response.exhausted
            yield hits

    def clip(self, video: AnyPath, start_seconds: float, end_seconds: float, path: AnyPath) -> None:
        """Write a span, cut to the frame, as a new MP4 file. No file is ever overwritten."""
        request = media_pb2.GetClipRequest(
            video=reference(video), start_seconds=start_seconds, end_seconds=end_seconds
        )
        with atomic_file(new_file(path)) as file:
            for response in self._connection.stream(self._connection.media.GetClip, request):
                file.write(response.media.data)

    def reel(self, spans: Iterable[AnySpan], path: AnyPath) -> None:
        """Join spans into a new MP4 file. Each is a found moment, a hit, an `Example`, or "X@10-20"."""
        request = media_pb2.GetReelRequest(spans=wire_spans(spans))
        with atomic_file(new_file(path)) as file:
            for response in self._connection.stream(self._connection.media.GetReel, request):
                file.write(response.media.data)

    def timeline(self, spans: Iterable[AnySpan], path: AnyPath) -> tuple[str, ...]:
        """Write the spans that `reel` takes as a new .otio, .xml, .edl or .csv file, and return any notes."""
        target = new_file(path)
        request = media_pb2.GetTimelineRequest(
            format=timeline_format(target), name=plain(wire_text(target.stem)), spans=wire_spans(spans)
        )
        response = self._connection.call(self._connection.media.GetTimeline, request, patient=True)
        with atomic_file(target) as file:
            file.write(response.media.data)
        return tuple(response.notes)


def timeline_format(path: Path) -> Any:
    if (form := enum_words(media_pb2.TimelineFormat).get(path.suffix.lower()[1:])) is None:
        raise InvalidInput(f"{path} must end in .otio, .xml (Final Cut Pro 7), .edl or .csv.")
    return form


def new_file(path: AnyPath) -> Path:
    if (target := Path(os.path.expanduser(path))).exists():
        raise InvalidInput(f"{path} exists already.")
    return target


def wire_spans(spans: Iterable[AnySpan]) -> Iterator[media_pb2.Span]:
    for given in spans:
        if isinstance(given, FoundMoment | Hit):
            for moment in given.moments if isinstance(given, Hit) else [given]:
                yield media_pb2.Span(
                    video=given.video_id, start_seconds=moment.start_seconds, end_seconds=moment.end_seconds
                )
            continue
        span = Example.parse(given) if isinstance(given, str) else given
        if span.start_seconds is None or span.end_seconds is None or isinstance(span.source, bytes):
            raise InvalidInput(f"'{given!s:.200}' is not a span: write it as X@10-20 or X@1:05-1:10.")
        yield media_pb2.Span(
            video=reference(span.source), start_seconds=span.start_seconds, end_seconds=span.end_seconds
        )
