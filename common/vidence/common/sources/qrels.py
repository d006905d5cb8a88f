"""TREC judgments."""

import unicodedata

from vidence.common.errors import InvalidInput
from vidence.common.sources import typed_files

# Relevance by topic and then by video: its file name, path or id.
Judgments = dict[str, dict[str, int]]


def parse_qrels(text: str, source: str) -> Judgments:
    judgments: Judgments = {}
    for where, line in typed_files.lines(text, source):
        try:
            topic, _, *name, grade = line.split()
            relevance = int(grade)
        except ValueError:
            name = []
        if not name:
            raise InvalidInput(f"{where} is not 'TOPIC 0 VIDEO RELEVANCE', with a whole number as relevance.")
        judged = judgments.setdefault(document_id(topic), {})
        if judged.setdefault(document_id(" ".join(name)), relevance) != relevance:
            raise InvalidInput(f"{where} contradicts an earlier judgment of {' '.join(name)} for {topic}.")
    return judgments


def document_id(file_name: str) -> str:
    """TREC files cannot hold white space in a name."""
    return "%20".join(unicodedata.normalize("NFC", file_name).split())
