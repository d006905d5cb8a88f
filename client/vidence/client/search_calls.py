"""The calls that search a library."""

from vidence.client.connection import Connected
from vidence.client.references import wire_text
from vidence.client.values import (
    Filter,
    Hit,
    Hits,
)
from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.v1 import search_pb2


class SearchCalls(Connected):
    def search(
        self, text: str, *, where: Filter = Filter(), limit: int | None = 10, allow_partial: bool = False
    ) -> Hits:
        """The best `limit` videos for an English description. A limit of None ranks them all."""
        if limit is not None and limit < 1:
            raise InvalidInput(f"The limit is {limit}, and must be 1 or more.")
        request = search_pb2.SearchRequest(
            text=wire_text(text), filter=where.to_message(), allow_partial=allow_partial
        )
        hits = Hits()
        while True:
            request.page_size = (
                limits.PAGE_SIZE if limit is None else min(limit - len(hits), limits.PAGE_SIZE)
            )
            page = self._connection.call(self._connection.search.Search, request)
            hits.extend(map(Hit.of_hit, page.hits))
            hits.missing_shards.update(page.missing_shards)
            request.page_token = page.next_page_token
            if not page.next_page_token or len(hits) == limit:
                return hits
