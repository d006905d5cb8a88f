"""Webhooks, each with its place in the log that it is sent."""

import base64
import secrets
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from vidence.common import limits
from vidence.common.errors import Conflict, Exhausted, NotFound
from vidence.gateway.catalog import changes, events, lookup, matches, schema
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.schema import webhooks
from vidence.v1.alerts_pb2 import Match
from vidence.v1.library_pb2 import Change
from vidence.v1.webhooks_pb2 import WEBHOOK_TOPIC_CHANGES, AddWebhookRequest

SECRET_PREFIX = "whsec_"


def every(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(select(webhooks).order_by(webhooks.c.name)).all()


def find(connection: Connection, name: str) -> AnyRow | None:
    return next((it for it in every(connection) if it.name == name), None)


def put(connection: Connection, request: AddWebhookRequest) -> str:
    """Return the secret, if the webhook is new."""
    before = find(connection, request.name)
    if before and not request.replace:
        raise Conflict(f"A webhook named '{request.name}' is there already: add --replace to change it.")
    if not before and len(every(connection)) >= limits.WEBHOOKS:
        raise Exhausted(f"A library may have {limits.WEBHOOKS:,} webhooks.")
    values = {
        "url": request.url,
        "topic": request.topic,
        "event_keys": [events.key_of(connection, name) for name in request.events],
        "cursor": before.cursor
        if before and before.topic == request.topic
        else _head(connection, request.topic),
        "failures": 0,
        "problem": "",
        "due_at": 0,
        "sending_until": 0,
    }
    if before:
        connection.execute(webhooks.update().where(webhooks.c.name == request.name).values(values))
        return ""
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    connection.execute(webhooks.insert(), {"name": request.name, "secret": secret, **values})
    return secret


def remove(connection: Connection, name: str) -> None:
    if not find(connection, name):
        raise NotFound(f"No webhook is named '{name}'.")
    connection.execute(webhooks.delete().where(webhooks.c.name == name))


def _head(connection: Connection, topic: int) -> int:
    is_of_changes = topic == WEBHOOK_TOPIC_CHANGES
    return changes.head(connection) if is_of_changes else changes.reader_cursor(connection, matches.LAST)


def is_due(connection: Connection, webhook: AnyRow) -> bool:
    is_free = webhook.due_at is not None and max(webhook.due_at, webhook.sending_until) <= time.time()
    return is_free and webhook.cursor < _head(connection, webhook.topic)


def _alerts(webhook: AnyRow) -> lookup.Condition:
    wanted = matches.chosen(None)
    return wanted & schema.matches.c.event_key.in_(webhook.event_keys) if webhook.event_keys else wanted


def next_page(connection: Connection, webhook: AnyRow) -> tuple[Sequence[Match | Change], int]:
    if webhook.topic == WEBHOOK_TOPIC_CHANGES:
        return changes.read_changes(connection, webhook.cursor, {})
    return matches.after(connection, webhook.cursor, _alerts(webhook))


def count_waiting(connection: Connection, webhook: AnyRow) -> int:
    waiting = schema.changes.c.cursor > webhook.cursor
    if webhook.topic != WEBHOOK_TOPIC_CHANGES:
        waiting = (schema.matches.c.cursor > webhook.cursor) & _alerts(webhook)
    return connection.execute(select(func.count()).where(waiting)).scalar_one()


def event_names(connection: Connection, webhook: AnyRow) -> list[str]:
    names = {event.key: event.name for event in events.all_events(connection)}
    return [names.get(key, "(deleted)") for key in webhook.event_keys]


def note(connection: Connection, webhook: AnyRow, **values: Any) -> AnyRow | None:
    """Change a webhook, and return it, unless it has been claimed, replaced or removed since it was read."""
    unchanged = (
        getattr(webhook, name) == webhooks.c[name] for name in ("name", "secret", "cursor", "sending_until")
    )
    return connection.execute(webhooks.update().where(*unchanged).values(values).returning(webhooks)).first()
