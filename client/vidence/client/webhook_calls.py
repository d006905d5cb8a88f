"""The calls that keep webhooks."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self

from vidence.client.connection import Connected
from vidence.client.values import enum_number, enum_word, from_message
from vidence.v1 import webhooks_pb2 as api

Topic = Literal["matches", "changes"]


@dataclass(frozen=True)
class Webhook:
    """protos/vidence/v1/webhooks.proto describes each field."""

    name: str
    address: str
    topic: Topic
    events: tuple[str, ...]
    waiting: int
    failures: int
    problem: str | None
    delivered_at: datetime | None
    next_attempt_at: datetime | None
    secret: str | None  # only from the call that adds it

    @classmethod
    def of(cls, webhook: api.Webhook, secret: str = "") -> Self:
        times = {
            name: getattr(webhook, name).ToDatetime(UTC) if webhook.HasField(name) else None
            for name in ("delivered_at", "next_attempt_at")
        }
        own = {"events": tuple(webhook.events), "problem": webhook.problem or None, "secret": secret or None}
        return from_message(cls, webhook, topic=enum_word(api.WebhookTopic, webhook.topic), **times, **own)


class WebhookCalls(Connected):
    def add_webhook(
        self,
        name: str,
        url: str,
        *,
        topic: Topic = "matches",
        events: Iterable[str] = (),
        replace: bool = False,
    ) -> Webhook:
        """Have the library's server post each alert, or each change, from now on."""
        request = api.AddWebhookRequest(
            name=name, url=url, topic=enum_number(api.WebhookTopic, topic), events=events, replace=replace
        )
        added = self._connection.call(self._connection.webhooks.AddWebhook, request)
        return Webhook.of(added.webhook, added.secret)

    def webhooks(self) -> list[Webhook]:
        listed = self._connection.call(self._connection.webhooks.ListWebhooks, api.ListWebhooksRequest())
        return list(map(Webhook.of, listed.webhooks))

    def remove_webhook(self, name: str) -> None:
        self._connection.call(self._connection.webhooks.RemoveWebhook, api.RemoveWebhookRequest(name=name))
