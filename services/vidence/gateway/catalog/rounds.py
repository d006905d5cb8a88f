"""Rounds of the event quiz, and the labels that score them."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Select, select

from vidence.common.errors import NotFound
from vidence.gateway.catalog import events as saved_events
from vidence.gateway.catalog import lookup
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import events, labels, questions, rounds, videos


def create(connection: Connection, event_key: int, scored: bool, asked: Sequence[Mapping[str, Any]]) -> str:
    round_id = uuid.uuid4().hex
    state = {"scored": scored, "finished": False, "submitted": False}
    connection.execute(rounds.insert(), {"round_id": round_id, "event_key": event_key, **state})
    present = lookup.keys_where(connection, videos.c.key.in_([question["video_key"] for question in asked]))
    for number, question in enumerate(asked):
        if question["video_key"] in present:
            connection.execute(
                questions.insert(), {"round_id": round_id, "number": number, "reveals": [], **question}
            )
    return round_id


def get(connection: Connection, round_id: str) -> AnyRow:
    """With its event's name and text. Only callers who see the event see its rounds."""
    own = (
        select(rounds, events.c.name, events.c.text)
        .join(events)
        .where(events.c.owner == saved_events.owner())
    )
    found = round_id.isalnum() and connection.execute(own.where(rounds.c.round_id == round_id)).first()
    if not found:
        raise NotFound("There is no such round of the quiz: its event may have been deleted.")
    return found


def update(connection: Connection, round_id: str, **values: bool) -> None:
    connection.execute(rounds.update().where(rounds.c.round_id == round_id).values(values))


def _current_questions() -> Select[*tuple[Any, ...]]:
    """Without those whose videos have been replaced, or that the caller no longer sees."""
    current = (videos.c.generation == questions.c.generation) & lookup.visible()
    return select(questions, videos.c.duration_seconds).join(videos).where(current)


def questions_of(connection: Connection, round_id: str) -> Sequence[AnyRow]:
    wanted = _current_questions().where(questions.c.round_id == round_id)
    return connection.execute(wanted.order_by(questions.c.number)).all()


def question(connection: Connection, round_id: str, number: int) -> AnyRow:
    found = next((row for row in questions_of(connection, round_id) if row.number == number), None)
    if found is None:
        raise NotFound(f"The round has no question {number}: its video may have been removed.")
    return found


def update_question(connection: Connection, round_id: str, number: int, **values: object) -> None:
    wanted = (questions.c.round_id == round_id) & (questions.c.number == number)
    connection.execute(questions.update().where(wanted).values(values))


def finished_questions(connection: Connection, event_key: int) -> Sequence[AnyRow]:
    wanted = _current_questions().join(rounds).where(rounds.c.event_key == event_key, rounds.c.finished)
    return connection.execute(wanted).all()


def replace_labels(connection: Connection, event_key: int, relevant: Mapping[tuple[int, int], bool]) -> None:
    """`relevant` is by a video's key and generation."""
    connection.execute(labels.delete().where(labels.c.event_key == event_key))
    rows = [
        {"event_key": event_key, "video_key": key, "generation": generation, "relevant": label}
        for (key, generation), label in relevant.items()
    ]
    connection.execute(labels.insert(), rows)


def known_answers(connection: Connection, event_key: int, among: lookup.Condition) -> dict[int, bool]:
    """By video key. An imported label overrules a judgment."""
    judged: dict[int, bool] = {}
    for judgment in saved_events.read_judgments(connection, event_key):
        if judgment.video_key is not None:
            judged[judgment.video_key] = judged.get(judgment.video_key, False) or judgment.relevant
    among &= (videos.c.microshots > 0) & lookup.visible()
    imported = (
        select(labels.c.video_key, labels.c.relevant)
        .join(videos)
        .where(labels.c.event_key == event_key, labels.c.generation == videos.c.generation, among)
    )
    known = {key: judged[key] for key in lookup.keys_where(connection, among & videos.c.key.in_(judged))}
    return known | {row.video_key: row.relevant for row in connection.execute(imported)}
