"""The calls that search a library."""

from vidence.client.connection import Connected
from vidence.client.examples import Examples, wire_examples
from vidence.client.references import wire_text
from vidence.client.values import Filter, Hit, Hits
from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.v1 import search_pb2


class SearchCalls(Connected):
    def search(
        self,
        text: str = "",
        *,
        like: Examples = (),
        unlike: Examples = (),
        event: str = "",
        method: str = "",
        where: Filter = Filter(),
        limit: int | None = 10,
        scores_only: bool = False,
        allow_partial: bool = False,
    ) -> Hits:
        """The best `limit` videos for English words, examples, a saved event, or any mix of them.

        An example is a library video, any video or image file, or a part such as "dog.mp4@10-20".
        A limit of None ranks all videos. `scores_only` leaves out the moments and reasons.
        """
        if limit is not None and limit < 1:
            raise InvalidInput(f"The limit is {limit}, and must be 1 or more.")
        request = search_pb2.SearchRequest(
            text=wire_text(text),
            like=wire_examples(self._connection, like),
            unlike=wire_examples(self._connection, unlike),
            event=wire_text(event),
            method=wire_text(method),
            filter=where.to_message(),
            scores_only=scores_only,
            allow_partial=allow_partial,
        )
        hits = Hits()
        while True:
            request.page_size = (
                limits.PAGE_SIZE if limit is None else min(limit - len(hits), limits.PAGE_SIZE)
            )
            page = self._connection.call(self._connection.search.Search, request)
            hits.extend(map(Hit.of_hit, page.hits))
            hits.missing_shards.update(page.missing_shards)
            hits.notes, hits.concepts = tuple(page.notes), tuple(page.concepts)
            request.page_token = page.next_page_token
            if not page.next_page_token or len(hits) == limit:
                return hits

    def methods(self) -> dict[str, str]:
        """What each method does, by its name."""
        listed = self._connection.call(self._connection.search.ListMethods, search_pb2.ListMethodsRequest())
        return {method.name: method.description for method in listed.methods}
