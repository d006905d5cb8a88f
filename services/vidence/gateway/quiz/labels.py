"""Reads known answers from a CSV or qrels file."""

import itertools
from contextlib import suppress

from vidence.common.errors import InvalidInput
from vidence.common.sources import qrels, typed_files

_COLUMNS = {
    "video": {"name", "file", "file_name", "filename", "video_id", "id"},
    "label": {"relevant", "relevance", "answer", "judgment", "shows_event"},
}
_WORDS = dict.fromkeys("1 yes y true positive".split(), True) | dict.fromkeys(
    "0 -1 no n false negative".split(), False
)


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
