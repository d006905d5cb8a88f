"""FeedService on gRPC: the change log, as shards read it."""

import grpc

from vidence.gateway.catalog import changes, customers, jobs, reindexing
from vidence.gateway.context import Library
from vidence.internal.v1 import feed_pb2 as messages
from vidence.internal.v1.feed_pb2_grpc import FeedServiceServicer
from vidence.internal.v1.media_pb2 import RecordKeys
from vidence.v1.library_pb2 import CHANGE_KIND_UPDATED


class FeedService(FeedServiceServicer):
    def __init__(self, library: Library) -> None:
        self._catalog = library.catalog

    def Pull(self, request: messages.PullRequest, context: grpc.ServicerContext) -> messages.PullResponse:
        # In one snapshot, so that the records are those of the id that goes with them.
        with self._catalog.snapshot() as connection:
            head, reindex = changes.library_row(connection), reindexing.current(connection)
            next_id = reindex.library_id if reindex else ""
            is_next = bool(next_id) and request.library_id == next_id
            rows = changes.changes_after(connection, request.cursor, of_reindex=is_next)
            forgotten = changes.reader_cursor(connection, changes.FORGOTTEN)
            # Ties go by the id and show in page tokens, which must not tell whether another customer has it.
            marked = customers.marked_ids(connection, {row.video_key for row in rows})
        latest = {
            row.video_key: row
            for row in rows  # tags and paths are in no index
            if row.kind != CHANGE_KIND_UPDATED and row.video_key % request.shards == request.shard
        }
        return messages.PullResponse(
            entries=[
                messages.Entry(
                    video_key=key,
                    video_id=marked.get(key, row.video_id),
                    record=RecordKeys(layers=row.record),
                )
                for key, row in latest.items()
            ],
            cursor=rows[-1].cursor if rows else request.cursor,
            head=head.cursor,
            library_id=next_id if is_next else head.library_id,
            next_library_id=next_id,
            forgotten_cursor=forgotten,
        )

    def ReportDamage(
        self, request: messages.ReportDamageRequest, context: grpc.ServicerContext
    ) -> messages.ReportDamageResponse:
        with self._catalog.writing() as connection:
            jobs.redo_damaged(connection, request.video_key, dict(request.layers))
            reindexing.redo_damaged(connection, request.video_key, dict(request.layers))
        return messages.ReportDamageResponse()
