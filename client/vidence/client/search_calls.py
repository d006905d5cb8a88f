"""The calls that search a library."""

from collections.abc import Iterable
from typing import TypedDict, Unpack

from vidence.client.connection import Connected, Connection
from vidence.client.examples import Example, Examples, wire_examples
from vidence.client.references import wire_phrases, wire_text
from vidence.client.steps import Steps, wire_steps
from vidence.client.values import AnyPath, Copy, CopyGroup, Filter, Hits
from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.query.conditions import spelt
from vidence.v1 import search_pb2


class Query(TypedDict, total=False):
    """What a search takes beside its words."""

    # Library videos, any video or image files, or parts such as "dog.mp4@10-20".
    like: Examples
    unlike: Examples
    without: str | Iterable[str]  # words, in any language, for each thing that must not be seen
    # Each must hold too: words that are spoken, words that are on screen, and a description of a sound.
    said: str | Iterable[str]
    written: str | Iterable[str]
    heard: str | Iterable[str]
    event: str  # a saved event's name
    method: str
    where: Filter
    min_probability: float | None
    then: Steps  # what must follow, in order
    within_seconds: float | None  # the longest gap between one step and the next
    scores_only: bool  # leaves out the moments, reasons and probabilities
    allow_partial: bool
    group_copies: bool  # shows the same footage once, with the other videos as the hit's `copies`


def search_request(
    connection: Connection, text: str, limit: int | None, query: Query
) -> search_pb2.SearchRequest:
    if unknown := query.keys() - Query.__annotations__.keys():
        raise TypeError(f"A search takes no argument '{min(unknown)}'.")
    if limit is not None and limit < 1:
        raise InvalidInput(f"The limit is {limit}, and must be 1 or more.")
    return search_pb2.SearchRequest(
        text=wire_text(
            spelt(
                text,
                said=query.get("said", ()),
                written=query.get("written", ()),
                heard=query.get("heard", ()),
            )
        ),
        like=wire_examples(connection, query.get("like", ())),
        unlike=wire_examples(connection, query.get("unlike", ())),
        without=wire_phrases(query.get("without", ())),
        event=wire_text(query.get("event", "")),
        method=wire_text(query.get("method", "")),
        filter=query.get("where", Filter()).to_message(),
        min_probability=query.get("min_probability"),
        then=wire_steps(connection, query.get("then", ())),
        within_seconds=query.get("within_seconds"),
        scores_only=query.get("scores_only", False),
        allow_partial=query.get("allow_partial", False),
        group_copies=query.get("group_copies", False),
        page_size=min(limit or limits.PAGE_SIZE, limits.PAGE_SIZE),
    )


class SearchCalls(Connected):
    def search(self, text: str = "", *, limit: int | None = 10, **query: Unpack[Query]) -> Hits:
        """The best `limit` videos for words, examples, a saved event, or any mix of them.

        A limit of None ranks all videos. `Query` lists the other arguments.
        """
        request, hits = search_request(self._connection, text, limit, query), Hits()
        while True:
            page = self._connection.call(self._connection.search.Search, request)
            hits.add_page(page)
            if not page.next_page_token or len(hits) == limit:
                return hits
            request.page_token = page.next_page_token
            if limit:
                request.page_size = min(limit - len(hits), limits.PAGE_SIZE)

    def duplicates(
        self, video: AnyPath | bytes | None = None, *, where: Filter = Filter()
    ) -> list[CopyGroup]:
        """The groups of videos with the same footage, or the one group of a library video or of any file."""
        request = search_pb2.FindCopiesRequest(filter=where.to_message())
        if video is not None:
            request.of.CopyFrom(*wire_examples(self._connection, Example(video)))
        responses = self._connection.stream(self._connection.search.FindCopies, request)
        return [CopyGroup(tuple(map(Copy.of_copy, group.copies))) for it in responses for group in it.groups]

    def methods(self) -> dict[str, str]:
        """What each method does, by its name."""
        listed = self._connection.call(self._connection.search.ListMethods, search_pb2.ListMethodsRequest())
        return {method.name: method.description for method in listed.methods}
