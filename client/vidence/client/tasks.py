"""Reads the files of a retrieval task: topics, and TREC judgments."""

import json
from dataclasses import dataclass
from pathlib import Path

from vidence.common.errors import InvalidInput
from vidence.common.sources import typed_files
from vidence.common.sources.qrels import Judgments, document_id, parse_qrels


@dataclass(frozen=True)
class Topic:
    id: str
    text: str = ""
    examples: tuple[str, ...] = ()
    negatives: tuple[str, ...] = ()
    event: str = ""  # a saved event's name


def read_topics(path: Path) -> list[Topic]:
    topics: dict[str, Topic] = {}
    for where, line in typed_files.lines(typed_files.read_text(path), str(path)):
        try:
            fields = {name.lower(): value for name, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            raise InvalidInput(
                f'{where} is not a JSON object such as {{"id": "1", "text": "a dog"}}: write one to a line.'
            ) from None
        name, text, examples = fields.get("id"), fields.get("text") or "", fields.get("examples") or []
        if not isinstance(name, str | int) or len(str(name).split()) != 1:
            raise InvalidInput(f'{where} needs an "id" with no spaces in it.')
        negatives = fields.get("negatives") or []
        for field, names in (("examples", examples), ("negatives", negatives)):
            if not (isinstance(names, list) and all(isinstance(it, str) for it in names)):
                raise InvalidInput(f'{where} needs a list of names as "{field}", such as ["dog.mp4"].')
        event = fields.get("event") or ""
        if not (isinstance(text, str) and isinstance(event, str) and (text.strip() or examples or event)):
            raise InvalidInput(f'{where} needs a "text", an "event", or a list of file names as "examples".')
        topic = Topic(document_id(str(name)), text, tuple(examples), tuple(negatives), event)
        if topics.setdefault(topic.id, topic) != topic:
            raise InvalidInput(f"{where} repeats the topic id '{topic.id}'.")
    if not topics:
        raise InvalidInput(f"{path} holds no topics.")
    return list(topics.values())


def read_qrels(path: Path) -> Judgments:
    return parse_qrels(typed_files.read_text(path), str(path))
