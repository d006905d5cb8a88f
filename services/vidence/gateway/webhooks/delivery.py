"""Sends each webhook what lies after its cursor. Each has its own thread while it has anything to send."""

import hashlib
import json
import logging
import random
import threading
import time
from datetime import UTC, datetime
from typing import Any

from google.protobuf.json_format import MessageToDict

from vidence.common.errors import VidenceError
from vidence.gateway.catalog import webhooks
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.context import Library
from vidence.gateway.webhooks.posting import TIMEOUT_SECONDS, Undelivered, post
from vidence.v1.alerts_pb2 import Match
from vidence.v1.library_pb2 import Change, ChangeKind

_POLL_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 300
# If its gateway dies, another takes a webhook up after this long.
_LEASE_SECONDS = TIMEOUT_SECONDS + 5

log = logging.getLogger(__name__)


class Deliveries:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._threads: dict[str, threading.Thread] = {}

    def start(self) -> None:
        self._library.runtime.repeat_every("webhooks", self._start_due, _POLL_SECONDS, on_change=True)

    def _start_due(self) -> None:
        self._threads = {name: thread for name, thread in self._threads.items() if thread.is_alive()}
        with self._library.catalog.reading() as connection:
            due = [it for it in webhooks.every(connection) if webhooks.is_due(connection, it)]
        for webhook in due:
            if webhook.name not in self._threads:
                self._threads[webhook.name] = threading.Thread(
                    target=self._send, args=[webhook], name="webhook", daemon=True
                )
                self._threads[webhook.name].start()

    def _send(self, webhook: AnyRow) -> None:
        try:
            self._send_page(webhook)
        except VidenceError as error:
            log.warning("The webhook '%s' will be tried again: %s", webhook.name, error)

    def _send_page(self, due: AnyRow) -> None:
        """The cursor moves only after a delivery, so a crash repeats a message and never skips one."""
        with self._library.catalog.reading() as connection:
            page, end = webhooks.next_page(connection, due)
        webhook = self._note(due, sending_until=time.time() + _LEASE_SECONDS)
        for entry in page:
            if webhook is None or self._library.runtime.stopping.is_set():
                return
            try:
                post(webhook.url, webhook.secret, *_message(entry))
            except Undelivered as failure:
                self._back_off(webhook, failure)
                return
            done = {"cursor": entry.cursor, "failures": 0, "problem": "", "delivered_at": time.time()}
            webhook = self._note(webhook, **done, sending_until=time.time() + _LEASE_SECONDS)
        if webhook:
            self._note(webhook, cursor=end, failures=0, problem="", sending_until=0)

    def _back_off(self, webhook: AnyRow, failure: Undelivered) -> None:
        if str(failure) != webhook.problem:
            log.warning("The webhook '%s' cannot be delivered. %s", webhook.name, failure)
        seconds = max(2 ** min(webhook.failures, 10) * random.uniform(1, 1.25), failure.retry_seconds)
        due_at = None if failure.is_gone else time.time() + min(seconds, _LONGEST_WAIT_SECONDS)
        self._note(
            webhook, failures=webhook.failures + 1, problem=str(failure), due_at=due_at, sending_until=0
        )

    def _note(self, webhook: AnyRow, **values: Any) -> AnyRow | None:
        with self._library.catalog.writing() as connection:
            return webhooks.note(connection, webhook, **values)


def _message(entry: Match | Change) -> tuple[str, bytes]:
    """Return the id, which is the same on every attempt, and the body."""
    if isinstance(entry, Match):
        kind, identity, when = "event.matched", entry.match_id, entry.matched_at.ToDatetime(UTC)
    else:
        kind = "video." + ChangeKind.Name(entry.kind).removeprefix("CHANGE_KIND_").lower()
        identity = hashlib.sha256(f"{entry.cursor} {entry.video_id} {kind}".encode()).hexdigest()[:32]
        when = datetime.now(UTC)
    data = MessageToDict(entry, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
    return f"msg_{identity}", json.dumps({"type": kind, "timestamp": when.isoformat(), "data": data}).encode()
