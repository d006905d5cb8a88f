"""WebhookService on gRPC."""

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.runtime.access import caller
from vidence.common.timestamps import from_unix_seconds
from vidence.gateway import endpoints
from vidence.gateway.catalog import webhooks
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.webhooks.delivery import Deliveries
from vidence.v1 import webhooks_pb2 as api
from vidence.v1.webhooks_pb2_grpc import WebhookServiceServicer


class WebhookService(WebhookServiceServicer):
    def __init__(self, library: Library) -> None:
        self._runtime, self._catalog = library.runtime, library.catalog
        if not self._runtime.embedded:
            Deliveries(library).start()

    def AddWebhook(
        self, request: api.AddWebhookRequest, context: grpc.ServicerContext
    ) -> api.AddWebhookResponse:
        caller.get().check_unconfined()
        endpoints.check_name(request.name)
        request.url = endpoints.permitted_url(self._runtime, request.url, ["https", "http"])
        request.topic = request.topic or api.WEBHOOK_TOPIC_MATCHES
        if request.topic not in api.WebhookTopic.values():
            raise InvalidInput(f"topic is {request.topic}, which is no topic.")
        if request.events and request.topic != api.WEBHOOK_TOPIC_MATCHES:
            raise InvalidInput("Only a webhook for matches can name events.")
        if len(request.events) > limits.PAGE_SIZE:
            raise InvalidInput(f"Name {limits.PAGE_SIZE:,} events at most, or none to get the alerts of all.")
        with self._catalog.writing() as connection:
            secret = webhooks.put(connection, request)
            added = webhooks.find(connection, request.name)
            assert added is not None
            return api.AddWebhookResponse(webhook=_described(connection, added), secret=secret)

    def ListWebhooks(
        self, request: api.ListWebhooksRequest, context: grpc.ServicerContext
    ) -> api.ListWebhooksResponse:
        caller.get().check_unconfined()
        with self._catalog.reading() as connection:
            return api.ListWebhooksResponse(
                webhooks=[_described(connection, it) for it in webhooks.every(connection)]
            )

    def RemoveWebhook(
        self, request: api.RemoveWebhookRequest, context: grpc.ServicerContext
    ) -> api.RemoveWebhookResponse:
        caller.get().check_unconfined()
        with self._catalog.writing() as connection:
            webhooks.remove(connection, request.name)
        self._catalog.empty_journal()
        return api.RemoveWebhookResponse()


def _described(connection: Connection, webhook: AnyRow) -> api.Webhook:
    return api.Webhook(
        **{name: getattr(webhook, name) for name in ("name", "topic", "failures", "problem")},
        address=endpoints.shown(webhook.url),
        events=webhooks.event_names(connection, webhook),
        waiting=webhooks.count_waiting(connection, webhook),
        delivered_at=from_unix_seconds(webhook.delivered_at) if webhook.delivered_at else None,
        next_attempt_at=from_unix_seconds(webhook.due_at) if webhook.failures and webhook.due_at else None,
    )
