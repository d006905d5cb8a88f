"""The later steps of a search for events in order."""

from collections.abc import Iterable
from dataclasses import dataclass

from vidence.client.connection import Connection
from vidence.client.examples import Example, Examples, wire_examples
from vidence.client.references import wire_text
from vidence.common.query.conditions import spelt
from vidence.v1 import search_pb2


@dataclass(frozen=True)
class Step:
    """Words, examples, a saved event, or any mix of them."""

    text: str = ""
    like: Examples = ()
    event: str = ""
    said: str = ""
    written: str = ""
    heard: str = ""


# A string is words.
AnyStep = Step | Example | str
Steps = AnyStep | Iterable[AnyStep]


def wire_steps(connection: Connection, steps: Steps) -> list[search_pb2.Step]:
    messages = []
    for given in [steps] if isinstance(steps, Step | Example | str) else steps:
        step = (
            given if isinstance(given, Step) else Step(given) if isinstance(given, str) else Step(like=given)
        )
        like = wire_examples(connection, step.like)
        text = spelt(step.text, said=step.said, written=step.written, heard=step.heard)
        messages.append(search_pb2.Step(text=wire_text(text), like=like, event=wire_text(step.event)))
    return messages
