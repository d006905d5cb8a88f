"""The calls that keep a saved event's labels: known answers, which score it and which no search reads."""

import os
from dataclasses import dataclass
from pathlib import Path

from vidence.client.connection import Connected
from vidence.client.references import wire_text
from vidence.client.values import AnyPath, from_message
from vidence.common.sources.typed_files import read_text
from vidence.v1.library_pb2 import ListLabelsRequest
from vidence.v1.quiz_pb2 import ImportLabelsRequest


@dataclass(frozen=True)
class ImportedLabels:
    positives: int
    negatives: int
    unmatched: int  # names that no video of the library has


class LabelCalls(Connected):
    def import_labels(
        self, event: str, path: AnyPath, *, topic: str = "", merge: bool = False
    ) -> ImportedLabels:
        """Read a table with the columns `video` and `label`, or one topic of a qrels file."""
        content, name = read_text(Path(path).expanduser()).encode(), wire_text(os.path.basename(path))
        request = ImportLabelsRequest(event=event, content=content, name=name, topic=topic, merge=merge)
        return from_message(
            ImportedLabels, self._connection.call(self._connection.quiz.ImportLabels, request)
        )

    def labels(self, event: str) -> dict[str, bool]:
        """Whether each labelled video shows the event, by its id."""
        return dict(
            self._connection.call(self._connection.library.ListLabels, ListLabelsRequest(event=event)).labels
        )
