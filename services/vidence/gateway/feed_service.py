"""FeedService on gRPC: the change log, as shards read it."""

import grpc

from vidence.gateway.catalog import changes, jobs
from vidence.gateway.library import Library
from vidence.internal.v1 import feed_pb2 as messages
from vidence.internal.v1.feed_pb2_grpc import FeedServiceServicer
from vidence.internal.v1.media_pb2 import RecordKeys
from vidence.v1.library_pb2 import CHANGE_KIND_UPDATED


class FeedService(FeedServiceServicer):
    def __init__(self, library: Library) -> None:
        self._catalog = library.catalog

    def Pull(self, request: messages.PullRequest, context: grpc.ServicerContext) -> messages.PullResponse:
        head = self._catalog.head()
        with self._catalog.reading() as connection:
            rows = changes.changes_after(connection, request.cursor)
        # Tags and paths are in no index.
        latest = {
            row.video_key: row
            for row in rows
            if row.kind != CHANGE_KIND_UPDATED and row.video_key % request.shards == request.shard
        }
        cursor = rows[-1].cursor if rows else request.cursor
        return messages.PullResponse(
            entries=[
                messages.Entry(video_key=key, video_id=row.video_id, record=RecordKeys(layers=row.record))
                for key, row in latest.items()
            ],
            cursor=cursor,
            head=max(head.cursor, cursor) if rows else head.cursor,
            library_id=head.library_id,
        )

    def ReportDamage(
        self, request: messages.ReportDamageRequest, context: grpc.ServicerContext
    ) -> messages.ReportDamageResponse:
        with self._catalog.writing() as connection:
            jobs.redo_damaged(connection, request.entry.video_key, dict(request.entry.record.layers))
        return messages.ReportDamageResponse()
