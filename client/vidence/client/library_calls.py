"""The calls that list, tag and remove videos."""

from collections.abc import Iterable, Iterator, Mapping

from vidence.client.connection import Connected
from vidence.client.references import reference, selection
from vidence.client.values import (
    AnyDate,
    AnyPath,
    Change,
    Erased,
    Filter,
    Line,
    Moment,
    Removed,
    Status,
    Video,
    WeakenedEvent,
    as_date,
    from_message,
)
from vidence.client.watching import watch
from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.timestamps import recording_date
from vidence.v1 import library_pb2 as api


class LibraryCalls(Connected):
    def videos(self, where: Filter = Filter()) -> Iterator[Video]:
        """In the order in which they were added."""
        request = api.ListVideosRequest(filter=where.to_message(), page_size=limits.PAGE_SIZE)
        while True:
            page = self._connection.call(self._connection.library.ListVideos, request)
            yield from map(Video.of, page.videos)
            request.page_token = page.next_page_token
            if not page.next_page_token:
                return

    def get(self, video: AnyPath) -> Video:
        return Video.of(
            self._connection.call(
                self._connection.library.GetVideo, api.GetVideoRequest(video=reference(video))
            ).video
        )

    def microshots(self, video: AnyPath) -> list[Moment]:
        """What indexing kept of a video, in order of time."""
        request = api.GetVideoRequest(video=reference(video), with_microshots=True)
        return [
            Moment.of(moment)
            for moment in self._connection.call(self._connection.library.GetVideo, request).microshots
        ]

    def transcript(self, video: AnyPath, *, track: str = "speech") -> list[Line]:
        """What is said in a video, in order of time. With the track "text", what is written on its screen."""
        request = api.GetTranscriptRequest(video=reference(video), track=track)
        lines = self._connection.call(self._connection.library.GetTranscript, request).lines
        return [Line(round(it.start_seconds, 3), round(it.end_seconds, 3), it.text) for it in lines]

    def tag(
        self,
        *videos: AnyPath,
        tags: Mapping[str, str] | None = None,
        remove: Iterable[str] = (),
        where: Filter = Filter(),
    ) -> int:
        """Set and remove tags on the named videos, or on all that pass the filter. Return how many."""
        names = [remove] if isinstance(remove, str) else remove
        request = api.TagVideosRequest(selection=selection(videos, where), set_tags=tags, remove_tags=names)
        return self._connection.call(self._connection.library.TagVideos, request).count

    def set_date(
        self,
        *videos: AnyPath,
        recorded_at: AnyDate | None = None,
        shift_seconds: float | None = None,
        where: Filter = Filter(),
    ) -> int:
        """Correct when videos begin, or move their dates by so many seconds. Return how many.

        With neither, they go back to the dates that were found for them.
        """
        if recorded_at is not None and shift_seconds is not None:
            raise InvalidInput("Give either a date or a shift, not both.")
        date = recording_date(as_date(recorded_at))
        request = api.DateVideosRequest(selection=selection(videos, where), date=date)
        if shift_seconds is not None:
            request.shift_seconds = shift_seconds
        return self._connection.call(self._connection.library.DateVideos, request).count

    def remove(self, *videos: AnyPath, where: Filter = Filter(), keep_examples: bool = False) -> Removed:
        """Erase videos from the library, and return how many. Indexed files are never touched.

        Saved events lose their examples in these videos, unless `keep_examples` leaves them those frames.
        """
        request = api.DeleteVideosRequest(selection=selection(videos, where), keep_examples=keep_examples)
        response = self._connection.call(
            self._connection.library.DeleteVideos, request, patient=keep_examples
        )
        removed = Removed(response.count)
        removed.weakened_events = WeakenedEvent.of_each(response.weakened_events)
        return removed

    def erase_customer(self, tag_name: str, tag_value: str) -> Erased:
        """Erase the videos, saved events and example files of the customer whose tokens have this tag."""
        request = api.EraseCustomerRequest(tag_name=tag_name, tag_value=tag_value)
        erased = self._connection.call(self._connection.library.EraseCustomer, request, patient=True)
        return from_message(Erased, erased, weakened_events=WeakenedEvent.of_each(erased.weakened_events))

    def status(self, where: Filter = Filter()) -> Status:
        request = api.GetStatusRequest(filter=where.to_message())
        return from_message(Status, self._connection.call(self._connection.library.GetStatus, request))

    def changes(self, cursor: int = 0) -> Iterator[Change]:
        """Every change after `cursor`, in order and without end. Keep each one's cursor to resume from."""
        self.status()  # a server that has answered once is waited for when it restarts
        for event in watch(self._connection, cursor):
            yield Change.of(event.change)
