"""Reads known answers from a CSV or qrels file, and finds their videos."""

import itertools
from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import Connection, select

from vidence.common.errors import InvalidInput
from vidence.common.sources import qrels, typed_files
from vidence.gateway.catalog import customers, lookup
from vidence.gateway.catalog.schema import files, videos

_COLUMNS = {
    "video": {"name", "file", "file_name", "filename", "video_id", "id"},
    "label": {"relevant", "relevance", "answer", "judgment", "shows_event"},
}
_WORDS = dict.fromkeys("1 yes y true positive".split(), True) | dict.fromkeys(
    "0 -1 no n false negative".split(), False
)
_NAMES_PER_QUERY = 1_000


def read_labels(content: bytes, name: str, topic: str, event: str) -> dict[str, bool]:
    """By the video's file name or id."""
    text = typed_files.decode_text(content, name)
    first = next((line.split() for _, line in typed_files.lines(text, name)), [])
    if len(first) >= 4 and first[1].upper() in {"0", "Q0"}:
        return _of_topic(qrels.parse_qrels(text, name), name, topic, event)
    labels: dict[str, bool] = {}
    for where, row in typed_files.rows(text, name, _COLUMNS):
        if not row["label"]:
            continue  # not labelled yet
        label = _label(row["label"])
        if label is None or not row["video"]:
            raise InvalidInput(f"{where} needs a video, and a label that is yes, no, 1 or 0.")
        if labels.setdefault(row["video"], label) != label:
            raise InvalidInput(f"{where} contradicts an earlier label of {row['video']}.")
    return labels


def _label(cell: str) -> bool | None:
    with suppress(ValueError):
        cell = f"{float(cell.replace(',', '.')):g}"
    return _WORDS.get(cell.casefold())


def _of_topic(judgments: qrels.Judgments, name: str, topic: str, event: str) -> dict[str, bool]:
    topic = topic or (next(iter(judgments)) if len(judgments) == 1 else event)
    if (judged := judgments.get(qrels.document_id(topic))) is None:
        listed = ", ".join(itertools.islice(judgments, 8)) + ", …" * (len(judgments) > 8)
        raise InvalidInput(f"{name} has no topic '{topic}': choose one of {listed}.")
    return {video: relevance > 0 for video, relevance in judged.items()}


def find_videos(
    connection: Connection, names: Iterable[str], among: lookup.Condition
) -> dict[str, tuple[int, int]]:
    """The key and generation of each name that stands for exactly one video."""
    spelt = [
        (spelling, name)
        for name in names
        for spelling in {name, *typed_files.spellings(name.replace("%20", " "))}
        if "\0" not in name
    ]
    found: dict[str, set[tuple[int, int]]] = {}
    for start in range(0, len(spelt), _NAMES_PER_QUERY):
        batch = dict(spelt[start : start + _NAMES_PER_QUERY])
        ids = {stored: name for spelling, name in batch.items() for stored in customers.stored_ids(spelling)}
        for column, wanted in ((videos.c.video_id, ids), (videos.c.name, batch), (files.c.name, batch)):
            tables = videos.join(files) if column is files.c.name else videos
            rows = select(column, videos.c.key, videos.c.generation).select_from(tables)
            for spelling, key, generation in connection.execute(rows.where(among, column.in_(wanted))):
                found.setdefault(wanted[spelling], set()).add((key, generation))
    return {name: matches.pop() for name, matches in found.items() if len(matches) == 1}
