"""The bus on NATS JetStream.

nats-py needs an event loop. It gets a thread of its own, so that no work can hold up a lease's heartbeat.
"""

import asyncio
import concurrent.futures
import logging
import ssl
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import nats
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api, errors
from nats.js.client import JetStreamContext

from vidence.common.errors import Unavailable
from vidence.common.runtime.bus import Delivery, Queue, Topic
from vidence.common.settings import Settings
from vidence.common.urls import split_nats_servers

Result = TypeVar("Result")

_TIMEOUT_SECONDS = 3
_CONNECT_SECONDS = 30
_EVENT_SECONDS = 7 * 24 * 3600
_NAME_IN_USE = 10058
_NO_MESSAGE = 10037
_REPLICAS = 3
_REPLICATION_SECONDS = 5
_NATS_ERRORS = (nats.errors.Error, TimeoutError, OSError, concurrent.futures.CancelledError)

log = logging.getLogger(__name__)


def _lacks_replicas(stream: api.StreamInfo) -> bool:
    return bool(stream.cluster and stream.cluster.name) and (stream.config.num_replicas or 1) < _REPLICAS


class NatsBus:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._namespace = settings.namespace
        self._jobs = f"{settings.namespace}-jobs"
        self._nats = Client()
        self._jetstream = self._nats.jetstream(timeout=_TIMEOUT_SECONDS)
        self._declared = False
        self._next_replication = 0.0
        self._taking = True
        # One for each thread and queue: a subscription cannot serve two fetches at once.
        self._pulls: dict[tuple[int, Queue], JetStreamContext.PullSubscription] = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="nats", daemon=True)
        self._thread.start()
        self._last_error = "no answer"
        try:
            self._wait(asyncio.wait_for(self._connect(), _CONNECT_SECONDS))
        except _NATS_ERRORS as error:
            self.close()
            raise Unavailable(
                f"The server at VIDENCE_NATS_URL cannot be used: {self._last_error}."
            ) from error

    async def _connect(self) -> None:
        async def note(error: Exception) -> None:
            if (message := str(error) or repr(error)) != self._last_error:
                log.warning("NATS: %s", message)
            self._last_error = message

        url = str(self._settings.nats_url)
        servers, credentials = split_nats_servers(url)
        user, has_password, password = credentials.partition(":")
        await self._nats.connect(
            servers,
            user=user if has_password else None,
            password=password if has_password else None,
            token=None if has_password else credentials or None,
            error_cb=note,
            max_reconnect_attempts=-1,
            reconnect_time_wait=0.2,  # type: ignore[arg-type]
            ping_interval=2,  # a server that leaves two unanswered is left for another
            tls=ssl.create_default_context(cafile=self._settings.tls_ca) if url.startswith("tls:") else None,
        )

    async def _declare(self) -> None:
        """Make the streams and queues, which a new or wiped server lacks."""
        jobs = api.StreamConfig(
            name=self._jobs,
            description=uuid.uuid4().hex,  # the epoch: whoever makes the stream first sets it
            subjects=[f"{self._namespace}.jobs.*"],
            retention=api.RetentionPolicy.WORK_QUEUE,
        )
        events = api.StreamConfig(
            name=f"{self._namespace}-events", subjects=[f"{self._namespace}.events.*"], max_age=_EVENT_SECONDS
        )
        for stream in (jobs, events):
            try:
                await self._jetstream.add_stream(stream)
            except errors.APIError as error:
                if error.err_code != _NAME_IN_USE:
                    raise
            await self._replicate(str(stream.name))
        for queue in Queue:
            # Stages count attempts themselves, because NATS would hide a message that is past its limit.
            consumer = api.ConsumerConfig(
                durable_name=queue,
                filter_subject=self._subject(queue),
                ack_wait=self._settings.lease_seconds,
                max_deliver=-1,
                max_ack_pending=-1,
            )
            await self._jetstream.add_consumer(self._jobs, consumer)
        self._declared = True

    async def _replicate(self, name: str) -> None:
        """On a cluster, give a stream as many replicas as there are servers for, up to three."""
        stream = await self._jetstream.stream_info(name)
        if _lacks_replicas(stream):
            for replicas in range(_REPLICAS, stream.config.num_replicas or 1, -1):
                with suppress(errors.APIError):
                    await self._jetstream.update_stream(stream.config.evolve(num_replicas=replicas))
                    return

    def _subject(self, queue: Queue) -> str:
        return f"{self._namespace}.jobs.{queue}"

    def _wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _call(self, work: Callable[[], Awaitable[Result]]) -> Result:
        async def declare_and_work() -> Result:
            if not self._nats.is_connected:
                raise ConnectionError("not connected")
            if not self._declared:
                await self._declare()
            return await work()

        try:
            return self._wait(declare_and_work())
        except _NATS_ERRORS as error:
            self._declared = False
            raise Unavailable(f"NATS cannot be used: {error or 'no answer'}.") from error

    def _try(self, work: Callable[[], Awaitable[object]]) -> None:
        """Without waiting, and with no word if it fails."""

        async def attempt() -> None:
            with suppress(*_NATS_ERRORS):
                if self._nats.is_connected:
                    await work()

        asyncio.run_coroutine_threadsafe(attempt(), self._loop)

    def submit(self, queue: Queue, payload: bytes) -> None:
        self._call(lambda: self._jetstream.publish(self._subject(queue), payload))

    def take(self, queue: Queue, timeout_seconds: float) -> Delivery | None:
        taker = threading.get_ident(), queue

        async def fetch() -> Delivery | None:
            if taker not in self._pulls:
                self._pulls[taker] = await self._jetstream.pull_subscribe_bind(queue, self._jobs)
            try:
                (message,) = await self._pulls[taker].fetch(1, timeout_seconds)
            except TimeoutError:
                return None
            if self._taking:
                return self._lease(message)
            await message.nak()
            return None

        return self._call(fetch) if self._taking else None

    def _lease(self, message: Msg) -> Delivery:
        async def keep_alive() -> None:
            while True:
                await asyncio.sleep(self._settings.lease_seconds / 4)
                self._try(message.in_progress)

        heartbeat = asyncio.create_task(keep_alive())

        # If NATS never hears the answer, the lease runs out and the job is done again, which is harmless.
        def end(answer: Callable[[], Awaitable[None]]) -> None:
            self._loop.call_soon_threadsafe(heartbeat.cancel)
            self._try(answer)

        return Delivery(
            message.data,
            message.metadata.num_delivered,
            done=lambda: end(message.ack),
            again=lambda seconds: end(lambda: message.nak(seconds)),
        )

    def waiting(self, queue: Queue) -> int:
        return self._call(lambda: self._jetstream.consumer_info(self._jobs, queue)).num_pending or 0

    def epoch(self) -> str:
        stream = self._call(lambda: self._jetstream.stream_info(self._jobs))
        # Gateways ask this all the time, so it also notices servers that have joined the cluster since.
        if _lacks_replicas(stream) and time.monotonic() > self._next_replication:
            self._declared, self._next_replication = False, time.monotonic() + _REPLICATION_SECONDS
        return str(stream.config.description)

    def held(self) -> list[bytes]:
        # A stage submits before it acknowledges, so a job only ever moves ahead of this walk.
        async def walk() -> list[bytes]:
            payloads: list[bytes] = []
            sequence, subjects = 0, f"{self._namespace}.jobs.*"
            while True:
                try:
                    message = await self._jetstream.get_msg(self._jobs, sequence + 1, subjects, next=True)
                except errors.NotFoundError as error:
                    if error.err_code != _NO_MESSAGE:
                        raise
                    return payloads
                payloads.append(message.data or b"")
                sequence = message.seq or 0

        return self._call(walk)

    def announce(self, topic: Topic, payload: bytes = b"") -> None:
        self._try(lambda: self._nats.publish(f"{self._namespace}.{topic}", payload))

    def publish(self, topic: Topic, payload: bytes, message_id: str) -> None:
        headers = {"Nats-Msg-Id": message_id}
        self._call(lambda: self._jetstream.publish(f"{self._namespace}.{topic}", payload, headers=headers))

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        async def receive(message: Msg) -> None:
            callback(message.data)

        self._wait(self._nats.subscribe(f"{self._namespace}.{topic}", cb=receive))

    def stop_taking(self) -> None:
        self._taking = False

    def close(self) -> None:
        async def disconnect() -> None:
            with suppress(*_NATS_ERRORS):
                if self._nats.is_connected:
                    await self._nats.flush(1)
                await self._nats.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        self._wait(disconnect())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
