"""FeedService on gRPC: the change log, as shards read it."""

import grpc
from sqlalchemy import select

from vidence.gateway.catalog import changes, customers, jobs, reindexing, schema
from vidence.gateway.context import Library
from vidence.internal.v1 import feed_pb2 as messages
from vidence.internal.v1.feed_pb2_grpc import FeedServiceServicer
from vidence.internal.v1.media_pb2 import RecordKeys
from vidence.v1.library_pb2 import CHANGE_KIND_REINDEXED, CHANGE_KIND_UPDATED


class FeedService(FeedServiceServicer):
    def __init__(self, library: Library) -> None:
        self._catalog = library.catalog

    def Pull(self, request: messages.PullRequest, context: grpc.ServicerContext) -> messages.PullResponse:
        # In one snapshot, so that the records are those of the id that goes with them.
        with self._catalog.snapshot() as connection:
            head, move = connection.execute(select(schema.library)).one(), reindexing.current(connection)
            library_id = (
                request.library_id if move and request.library_id == move.library_id else head.library_id
            )
            is_next = library_id != head.library_id
            rows = changes.changes_after(
                connection, request.cursor, schema.staged if is_next else schema.videos
            )
            # Ties go by the id and show in page tokens, which must not tell whether another customer has it.
            marked = customers.marked_ids(connection, {row.video_key for row in rows})
        # Tags and paths are in no index, and the move that is under way is not in the present one.
        move_began = move.cursor if move and not is_next else head.cursor
        latest = {
            row.video_key: row
            for row in rows
            if row.kind != CHANGE_KIND_UPDATED
            and not (row.kind == CHANGE_KIND_REINDEXED and row.cursor > move_began)
            and row.video_key % request.shards == request.shard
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
            library_id=library_id,
            next_library_id=move.library_id if move else "",
        )

    def ReportDamage(
        self, request: messages.ReportDamageRequest, context: grpc.ServicerContext
    ) -> messages.ReportDamageResponse:
        with self._catalog.writing() as connection:
            jobs.redo_damaged(connection, request.entry.video_key, dict(request.entry.record.layers))
            reindexing.redo_damaged(connection, request.entry.video_key, dict(request.entry.record.layers))
        return messages.ReportDamageResponse()
