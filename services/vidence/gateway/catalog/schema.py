"""The catalog's tables. A change here needs a migration, and a test checks that the two agree."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData()


def _video_key(*, primary_key: bool = False) -> Column[int]:
    return Column(
        "video_key",
        Integer,
        ForeignKey("videos.key", ondelete="CASCADE"),
        primary_key=primary_key,
        nullable=False,
    )


def _dispatch_marks() -> list[Column[Any]]:
    """Return a job's columns that are null until it is on the bus."""
    return [Column("job_id", Text), Column("bus_epoch", Text), Column("dispatched_at", Double)]


# One row. Every writer locks it first, so changes commit in the order of their cursors.
library = Table(
    "library",
    metadata,
    Column("library_id", Text, primary_key=True),
    Column("cursor", BigInteger, nullable=False),
    Column("model", Text, nullable=False),
    Column("image_size", Integer, nullable=False),
    Column("codebooks", Text, nullable=False, server_default=""),  # their version, if any are learned
    Column("vocabulary", Text, nullable=False, server_default=""),
    # Those of the blob store that hold a model or concepts of the library's own.
    Column("folders", JSON(none_as_null=True)),
    # Its owner has been told that there is a better model than the one that it is indexed with.
    Column("model_advised", Boolean, nullable=False, server_default=false()),
    Column("upload_retention", LargeBinary),  # a vidence.v1.Retention
)

# At most one row: what the library's row is to become when its reindex is whole.
reindexes = Table(
    "moves",
    metadata,
    Column("library_id", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("image_size", Integer, nullable=False),
    Column("vocabulary", Text, nullable=False),
    Column("folders", JSON, nullable=False),
    Column("quality", Integer, nullable=False),  # zero if each video keeps its own
    Column("cursor", BigInteger, nullable=False),  # the last change before it began
    Column("force", Boolean, nullable=False),
)

videos = Table(
    "videos",
    metadata,
    # What indexes call the video. Never used again, so a deleted video cannot come back.
    Column("key", Integer, primary_key=True),
    Column("video_id", Text, nullable=False, unique=True),
    Column("generation", Integer, nullable=False),
    Column("content_hash", Text, nullable=False, index=True),
    Column("size_bytes", BigInteger, nullable=False),
    Column("name", Text, nullable=False, index=True),
    Column("upload", Text),  # the blob folder, or null for a file that is indexed in place
    Column("uploader", Text),  # the mark of the customer who uploaded it, or null for the operator
    Column("state", Integer, nullable=False, index=True),  # a vidence.v1.State
    Column("error", Text, nullable=False, default=""),
    Column("warning", Text, nullable=False, default=""),
    Column("record", JSON(none_as_null=True)),  # blob keys by layer
    Column("quality", Integer, nullable=False, default=0),  # the record's vidence.v1.Quality
    Column("microshots", Integer, nullable=False, default=0),
    Column("duration_seconds", Double, nullable=False, default=0, index=True),
    Column("width", Integer, nullable=False, default=0),
    Column("height", Integer, nullable=False, default=0),
    Column("recorded_at", Double, index=True),  # all times are Unix seconds
    Column("date_source", Integer, nullable=False, server_default="0"),  # a vidence.v1.DateSource
    Column("day_only", Boolean, nullable=False, server_default=false()),
    # Those three are the best of these: by source, the time and whether only its day is known.
    Column("dates", JSON, nullable=False, server_default="{}"),
    # It was indexed by a release that found fewer dates, and the next scan is to read its file's again.
    Column("dates_unread", Boolean, nullable=False, server_default=false(), index=True),
    # The key of the video that now lies where this one's last file was.
    Column("superseded_by", Integer, index=True),
    Column("stored_at", Double),  # from when retention counts the age of an upload or a recording
    Column("has_alert", Boolean, nullable=False, server_default=false()),
    sqlite_autoincrement=True,
)

files = Table(
    "files",
    metadata,
    Column("path", LargeBinary, primary_key=True),
    _video_key(),
    Column("name", Text, nullable=False, index=True),
    Column("size_bytes", BigInteger, nullable=False),
    Column("modified_ns", BigInteger, nullable=False),
    Column("subtitles", Text),  # a digest of the names, sizes and times of the subtitle files beside it
    Index("ix_files_video_key", "video_key", "path"),
)

# What scans of a folder leave out.
exclusions = Table(
    "exclusions",
    metadata,
    Column(
        "exclusion_id", Text, primary_key=True
    ),  # a hash of the two others, which may be too long for a key
    Column("folder", LargeBinary, nullable=False),
    Column("pattern", Text, nullable=False),
)

# The files of videos that a user has removed. Only hashes stay, which name neither a file nor its content.
removed_files = Table(
    "removed_files",
    metadata,
    Column("file_mark", Text, primary_key=True),  # of its path, size and time
    Column("content_mark", Text, nullable=False, index=True),
)

tags = Table(
    "tags",
    metadata,
    _video_key(primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
    # A long value does not fit in a row of PostgreSQL's B-tree.
    Index("ix_tags_name_value", "name", "value", "video_key").ddl_if(dialect="sqlite"),
    # The migration makes this one SP-GiST. Saying so here would import PostgreSQL's dialect at every start.
    Index("ix_tags_value", "value").ddl_if(dialect="postgresql"),
)

# The names of the tags that tokens have ever been confined to.
customer_tags = Table("customer_tags", metadata, Column("name", Text, primary_key=True))

# The content that a video is to have once it is indexed. The video keeps what it has until then.
jobs = Table(
    "jobs",
    metadata,
    _video_key(primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("content_hash", Text, nullable=False, index=True),
    Column("size_bytes", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("upload", Text),
    Column("quality", Integer, nullable=False),
    Column("request_id", Text, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("failed", Boolean, nullable=False),
    *_dispatch_marks(),
    Index("ix_jobs_queue", "failed", "job_id", "queued_at"),
)

# During a reindex, each video's job, and then its next record.
staged = Table(
    "staged",
    metadata,
    _video_key(primary_key=True),
    Column("done", Boolean, nullable=False),
    Column("failed", Boolean, nullable=False),
    Column("error", Text),
    *_dispatch_marks(),
    Column("record", JSON(none_as_null=True)),
    Column("quality", Integer),
    Column("microshots", Integer),
    Column("duration_seconds", Double),
    Column("width", Integer),
    Column("height", Integer),
    Column("warning", Text),
    Index("ix_staged_queue", "failed", "job_id", "done"),
    Index("ix_staged_done", "done", "failed"),
)

# The tracks that a video is to gain besides its picture. Each row goes when its layer joins the record.
track_jobs = Table(
    "track_jobs",
    metadata,
    _video_key(primary_key=True),
    Column("track", Text, primary_key=True),
    Column("failed", Boolean, nullable=False),
    Column("error", Text),
    *_dispatch_marks(),
    Index("ix_track_jobs_queue", "failed", "job_id"),
)

changes = Table(
    "changes",
    metadata,
    Column("cursor", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Integer, nullable=False),  # a vidence.v1.ChangeKind
    Column("video_key", Integer, nullable=False, index=True),
    Column("video_id", Text, nullable=False),
    Column("generation", Integer, nullable=False),
    # On a deletion or a handover only: the tags that say whose video it was, and so who may be told.
    Column("last_tags", JSON(none_as_null=True)),
    Column("expired_at", Double, index=True),  # on a deletion by retention, which the log keeps only a while
    Column("track", Text),  # the one that the video has just gained, if that is the change
)

# How far the gateways' own readers of the change log have come.
readers = Table(
    "readers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("cursor", BigInteger, nullable=False),
)

# Uploads that were acknowledged, by idempotency key.
receipts = Table(
    "receipts",
    metadata,
    Column("idempotency_key", Text, primary_key=True),
    Column("video_key", Integer, nullable=False, index=True),
    Column("video_id", Text, nullable=False),
    Column("content_hash", Text, nullable=False),  # empty once the video is deleted
    Column("cursor", BigInteger, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("owner", Text, nullable=False),  # the tags that its caller was confined to
    Column("name", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("without", JSON, nullable=False, server_default="[]"),  # a list of words for what it rules out
    Column("method", Text, nullable=False),
    Column("updated_at", Double, nullable=False),
    # It is matched against the videos that become searchable after this change.
    Column("since_cursor", BigInteger, nullable=False, server_default="0"),
    Column("problem", Text, nullable=False, server_default=""),  # why it last could not be read
    # If it has missed videos for that reason: the change after which it is to be matched again.
    Column("behind_cursor", BigInteger),
    Column("alerting", LargeBinary),  # a vidence.v1.Alerting
    Column("created_at", Double, nullable=False, server_default="0"),
    Index("ix_events_owner_name", "owner", "name", unique=True),
    sqlite_autoincrement=True,
)

# An event's examples. Each names a library video, or an outside file in the blob store.
judgments = Table(
    "judgments",
    metadata,
    Column("event_key", Integer, ForeignKey("events.key", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("relevant", Boolean, nullable=False),
    Column("start_seconds", Double),
    Column("end_seconds", Double),
    Column("name", Text, nullable=False),
    Column("video_key", Integer, ForeignKey("videos.key", ondelete="CASCADE"), index=True),
    Column("generation", Integer),
    Column("file_id", Text),
    Column("folder", Text, nullable=False, index=True),
)

# Imported answers, which score an event's quiz and which no search reads.
labels = Table(
    "labels",
    metadata,
    Column("event_key", Integer, ForeignKey("events.key", ondelete="CASCADE"), primary_key=True),
    _video_key(primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("relevant", Boolean, nullable=False),
    Index("ix_labels_video_key", "video_key"),
)

rounds = Table(
    "rounds",
    metadata,
    Column("round_id", Text, primary_key=True),
    Column("event_key", Integer, ForeignKey("events.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("scored", Boolean, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("submitted", Boolean, nullable=False),
)

questions = Table(
    "questions",
    metadata,
    Column("round_id", Text, ForeignKey("rounds.round_id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    _video_key(),
    Column("generation", Integer, nullable=False),
    Column("microshots", JSON, nullable=False),  # the seconds of each one's start, key frame and end
    Column("reveals", JSON, nullable=False),  # indexes into the microshots, in the player's order
    Column("truth", Boolean),  # null in a teaching round
    Column("answer", Boolean),
    Index("ix_questions_video_key", "video_key"),
)

# What a new video is scored against, for each event. It can be made again from the event.
probes = Table(
    "probes",
    metadata,
    Column("event_key", Integer, ForeignKey("events.key", ondelete="CASCADE"), primary_key=True),
    Column("stamp", Text, nullable=False),  # all that it was made from
    Column("arrays", LargeBinary, nullable=False),
)

matches = Table(
    "matches",
    metadata,
    Column("cursor", BigInteger, primary_key=True, autoincrement=False),
    Column("match_id", Text, nullable=False),
    Column("event_key", Integer, ForeignKey("events.key", ondelete="CASCADE"), nullable=False, index=True),
    _video_key(),
    Column("generation", Integer, nullable=False),
    Column("probability", Double, nullable=False),
    Column("moment", JSON, nullable=False),  # the fields of a vidence.v1.Moment
    Column("matched_at", Double, nullable=False, index=True),
    Column("is_alert", Boolean, nullable=False, server_default=false()),
    Column("answer", JSON(none_as_null=True)),  # whether it is `relevant`, and the span that was judged
    Index("ix_matches_video_key", "video_key"),
    Index("ix_matches_match_id", "match_id"),
)

cameras = Table(
    "cameras",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("url", Text),  # null once it is removed. The row stays until its recordings have expired.
    Column("trust_any_certificate", Boolean, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("retention", LargeBinary, nullable=False),  # a vidence.v1.Retention
    Column("holder", Text),
)

# The decoders that are there to hold cameras.
recorders = Table(
    "recorders",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("until", Double, nullable=False),
    Column("request", LargeBinary, nullable=False),  # its last LeaseRequest, with its reports on its cameras
)

# The videos that are cameras' footage.
recordings = Table(
    "recordings",
    metadata,
    _video_key(primary_key=True),
    Column("camera_key", Integer, ForeignKey("cameras.key"), nullable=False),
    Column("started_at", Double, nullable=False),
    Column("holder", Text, index=True),  # the decoder that is adding to it, or null once it has ended
    Column("indexed_seconds", Double, nullable=False),
    Column("is_repeat", Boolean, nullable=False),  # it shows only the scene on which the one before it ended
    Index("ix_recordings_camera_key", "camera_key", "started_at"),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("url", Text, nullable=False),
    Column("secret", Text, nullable=False),
    Column("topic", Integer, nullable=False),  # a vidence.v1.WebhookTopic
    Column("event_keys", JSON, nullable=False),
    Column("cursor", BigInteger, nullable=False),  # in the topic's log: all up to here is delivered
    Column("failures", Integer, nullable=False),
    Column("problem", Text, nullable=False),
    Column("delivered_at", Double),
    Column("due_at", Double),  # no attempt is made before this, and none at all if it is null
    Column("sending_until", Double, nullable=False),  # the lease of the gateway that is posting to it
)

# Browser sessions that were ended, each kept until it would have expired.
sign_outs = Table(
    "sign_outs",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("expires_at", Double, nullable=False),
)

# Blob folders to erase, written in the transaction that let go of them, so that a crash leaks none.
garbage = Table(
    "garbage",
    metadata,
    Column("folder", Text, primary_key=True),
    Column("not_before", Double, nullable=False),
    Column("content_hash", Text),  # keep the folder if a video or a job has this content
    Column("cache_keys", JSON, nullable=False),
    # Of an example file: whose it is, and for how much it counts against a quota, if it does.
    Column("holder", Text, index=True),
    Column("size_bytes", BigInteger),
)

# One for each backup or restore that is running. No garbage is erased until all have ended or lapsed.
leases = Table(
    "holds",
    metadata,
    Column("hold_id", Text, primary_key=True),
    Column("until", Double, nullable=False),
)

# Blobs that can be made again. Those of one kind lie end to end, in the order of their making.
cached = Table(
    "cached",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("start_bytes", BigInteger, primary_key=True, autoincrement=False),
    Column("size_bytes", BigInteger, nullable=False),
    Column("key", Text, nullable=False, index=True),
    Column("folder", Text, nullable=False, index=True),
)
