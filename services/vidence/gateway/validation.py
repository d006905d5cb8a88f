"""Checks on requests. Each message names the field."""

import math
import re
from collections.abc import Mapping
from zoneinfo import ZoneInfo

from google.protobuf.timestamp_pb2 import Timestamp

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.timestamps import parse_date, timestamp
from vidence.v1.library_pb2 import Selection
from vidence.v1.maintenance_pb2 import Retention
from vidence.v1.video_pb2 import QUALITY_DEFAULT, Filter, Quality, State

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


def check_text(field: str, text: str, max_characters: int, *, required: bool = False) -> None:
    if required and not text.strip():
        raise InvalidInput(f"{field} is empty.")
    if len(text) > max_characters:
        raise InvalidInput(f"{field} has {len(text):,} characters, and the limit is {max_characters:,}.")
    if _CONTROL_CHARACTER.search(text):
        raise InvalidInput(f"{field} holds a control character.")


def check_tags(field: str, tags: Mapping[str, str]) -> None:
    if len(tags) > limits.TAGS_PER_VIDEO:
        raise InvalidInput(f"{field} has {len(tags):,} tags, and the limit is {limits.TAGS_PER_VIDEO}.")
    for name, value in tags.items():
        check_text(f"A name in {field}", name, limits.TAG_NAME_CHARACTERS, required=True)
        check_text(f"The value of '{name}' in {field}", value, limits.TAG_VALUE_CHARACTERS)


def check_path(field: str, path: bytes) -> None:
    if not path.startswith((b"/", b"s3://")) or b"\0" in path:
        raise InvalidInput(f"{field} must be an absolute path.")


def check_reference(field: str, reference: str) -> None:
    if not reference or "\0" in reference:
        raise InvalidInput(f"{field} must be a video's id, file name or path.")


def check_timestamp(field: str, stamp: Timestamp) -> None:
    try:
        stamp.ToMicroseconds()
    except ValueError:
        raise InvalidInput(f"{field} is not a date between the years 1 and 9999.") from None


def _read_typed_dates(field: str, wanted: Filter) -> None:
    try:
        zone = ZoneInfo(wanted.time_zone) if wanted.time_zone else None
    except (KeyError, ValueError, OSError):
        raise InvalidInput(f"{field}.time_zone is not the name of a zone, such as Europe/Rome.") from None
    for name, text, stamp in [
        ("after", wanted.after, wanted.recorded_after),
        ("before", wanted.before, wanted.recorded_before),
    ]:
        check_text(f"{field}.{name}", text, limits.ID_CHARACTERS)
        if text and stamp.ByteSize():
            raise InvalidInput(f"Give either {field}.{name} or {field}.recorded_{name}, not both.")
        if text and (typed := timestamp(parse_date(text, zone), zone)):
            stamp.CopyFrom(typed)
    wanted.after = wanted.before = wanted.time_zone = ""


def check_filter(field: str, wanted: Filter) -> None:
    """This also turns the filter's typed dates into timestamps, which are all that the catalog reads."""
    _read_typed_dates(field, wanted)
    check_tags(f"{field}.tags", wanted.tags)
    if wanted.under:
        check_path(f"{field}.under", wanted.under)
    if wanted.state not in State.values():
        raise InvalidInput(f"{field}.state is {wanted.state}, which is no state.")
    for bound in ("min_duration_seconds", "max_duration_seconds"):
        if not 0 <= getattr(wanted, bound) <= math.inf:
            raise InvalidInput(f"{field}.{bound} must be zero or more.")
    if wanted.HasField("max_duration_seconds") and wanted.max_duration_seconds < wanted.min_duration_seconds:
        raise InvalidInput(f"{field}.max_duration_seconds is less than its min_duration_seconds.")
    for bound in ("recorded_after", "recorded_before"):
        check_timestamp(f"{field}.{bound}", getattr(wanted, bound))


def check_retention(retention: Retention) -> None:
    for name in ("keep_seconds", "keep_matches_seconds", "max_bytes"):
        if not 0 <= getattr(retention, name) < math.inf:
            raise InvalidInput(f"retention.{name} must be more than zero, or zero for no limit.")
    if retention.keep_matches_seconds and not 0 < retention.keep_seconds <= retention.keep_matches_seconds:
        raise InvalidInput("Matches cannot be kept for less time than the rest of the footage.")


def check_selection(selection: Selection, *, may_be_everything: bool) -> None:
    check_filter("selection.filter", selection.filter)
    if len(selection.videos) > limits.NAMED_VIDEOS:
        raise InvalidInput(f"selection.videos may name {limits.NAMED_VIDEOS:,} videos at most.")
    for reference in selection.videos:
        check_reference("selection.videos", reference)
    if not (may_be_everything or selection.videos or selection.filter.ByteSize()):
        raise InvalidInput("The selection is empty: name a video, or give a filter.")


def quality_or_default(field: str, quality: Quality.ValueType) -> Quality.ValueType:
    if quality not in Quality.values():
        raise InvalidInput(f"{field} is {quality}, which is no quality.")
    return quality or QUALITY_DEFAULT


def page_size_or(default: int, page_size: int) -> int:
    if not 0 <= page_size <= limits.PAGE_SIZE:
        raise InvalidInput(f"page_size is {page_size}, and must be from 1 to {limits.PAGE_SIZE:,}.")
    return page_size or default
