"""Rounds of the event quiz, and the labels that score them."""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Select, bindparam, select

from vidence.common.errors import NotFound
from vidence.common.sources import typed_files
from vidence.gateway.catalog import customers, lookup
from vidence.gateway.catalog import events as saved_events
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import events, files, labels, questions, rounds, videos
from vidence.v1.video_pb2 import Filter

_NAMES_PER_QUERY = 1_000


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
    """Return the round with its event's name, text and method, if the caller sees that event."""
    own = (
        select(rounds, events.c.name, events.c.text, events.c.method)
        .join(events)
        .where(events.c.owner == saved_events.owner())
    )
    found = round_id.isalnum() and connection.execute(own.where(rounds.c.round_id == round_id)).first()
    if not found:
        raise NotFound("There is no such round of the quiz: its event may have been deleted.")
    return found


def update(connection: Connection, round_id: str, **values: bool) -> None:
    connection.execute(rounds.update().where(rounds.c.round_id == round_id).values(values))


def delete(connection: Connection, round_id: str) -> None:
    connection.execute(rounds.delete().where(rounds.c.round_id == round_id))


def open_ids(connection: Connection, event_key: int | None) -> list[str]:
    """Return the rounds that were begun and not finished, of one event or of all the caller's."""
    wanted = events.c.owner == saved_events.owner() if event_key is None else events.c.key == event_key
    asked = _current_questions().join(rounds).join(events).where(wanted, ~rounds.c.finished)
    return sorted({row.round_id for row in connection.execute(asked) if row.reveals})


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


def concluded_questions(connection: Connection, event_key: int) -> Sequence[AnyRow]:
    """Return the questions of scored rounds that are finished, and of teaching rounds that are submitted."""
    counts = rounds.c.submitted | (rounds.c.scored & rounds.c.finished)
    wanted = _current_questions().join(rounds).where(rounds.c.event_key == event_key, counts)
    return connection.execute(wanted).all()


def imported_labels(connection: Connection, event_key: int, among: Filter) -> dict[int, bool]:
    """Return the labels of the videos that are still as they were labelled, by key."""
    current = (labels.c.generation == videos.c.generation) & lookup.visible() & lookup.passing(among)
    rows = select(labels.c.video_key, labels.c.relevant).join(videos).where(labels.c.event_key == event_key)
    return {row.video_key: row.relevant for row in connection.execute(rows.where(current))}


def write_labels(
    connection: Connection, event_key: int, relevant: Mapping[tuple[int, int], bool], *, merge: bool
) -> None:
    """`relevant` is by a video's key and generation. With `merge`, other videos keep their labels."""
    rows = [
        {"event_key": event_key, "video_key": key, "generation": generation, "relevant": label}
        for (key, generation), label in relevant.items()
    ]
    earlier = labels.delete().where(labels.c.event_key == event_key)
    if merge:
        keys = [{"replaced": key} for key, _ in relevant]
        connection.execute(earlier.where(labels.c.video_key == bindparam("replaced")), keys)
    else:
        connection.execute(earlier)
    connection.execute(labels.insert(), rows)


def known_answers(connection: Connection, event_key: int, among: Filter) -> dict[int, bool]:
    """Return the answers for indexed videos, by key. An imported label overrules a judgment."""
    known: dict[int, bool] = {}
    for judgment in saved_events.read_judgments(connection, event_key):
        if judgment.video_key is not None:
            known[judgment.video_key] = known.get(judgment.video_key, False) or judgment.relevant
    labelled = select(labels.c.video_key).where(labels.c.event_key == event_key)
    named = videos.c.key.in_(known) | videos.c.key.in_(labelled)
    known |= imported_labels(connection, event_key, among)
    playable = named & (videos.c.microshots > 0) & lookup.visible() & lookup.passing(among)
    return {key: known[key] for key in lookup.keys_where(connection, playable) if key in known}


def videos_to_ask(connection: Connection, keys: Collection[int]) -> list[AnyRow]:
    """Return those of these videos that have a record, which one that is being repaired lacks for a while."""
    return list(
        connection.execute(select(videos).where(videos.c.key.in_(keys), videos.c.record.is_not(None)))
    )


def keys_by_id(connection: Connection, video_ids: Iterable[str]) -> dict[str, int]:
    """Return the key of each video that the caller knows by one of these ids."""
    stored = [it for video_id in video_ids for it in customers.stored_ids(video_id)]
    rows = select(videos.c.video_id, videos.c.key).where(
        videos.c.video_id.in_(stored), lookup.visible(of_few=True)
    )
    return {customers.shown_id(row.video_id): row.key for row in connection.execute(rows)}


def find_videos(connection: Connection, names: Iterable[str]) -> dict[str, tuple[int, int]]:
    """Return the key and generation for each name or id that stands for exactly one visible video."""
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
            for spelling, key, generation in connection.execute(
                rows.where(lookup.visible(), column.in_(wanted))
            ):
                found.setdefault(wanted[spelling], set()).add((key, generation))
    return {name: matches.pop() for name, matches in found.items() if len(matches) == 1}
