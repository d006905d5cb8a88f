"""The client for asyncio."""

import asyncio
import functools
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from vidence.client.client import Client

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# A call spends its time waiting on gRPC, and a stream of changes holds a thread for as long as it lasts.
_THREADS = 256


def _awaitable(
    method: Callable[Concatenate[Client, Arguments], Result],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    @functools.wraps(method)
    async def call(self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await self._run(lambda: method(self._client, *args, **kwargs))

    return call


def _iterable(
    method: Callable[Concatenate[Client, Arguments], Iterator[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], AsyncIterator[Result]]:
    @functools.wraps(method)
    async def iterate(
        self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> AsyncIterator[Result]:
        results = method(self._client, *args, **kwargs)
        while (result := await self._run(lambda: next(results, None))) is not None:
            yield result

    return iterate


class AsyncClient:
    """`Client`, with the same arguments and methods, none of which blocks the event loop."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._client = Client(*args, **kwargs)
        self._threads = ThreadPoolExecutor(_THREADS, "vidence-client")
        # Python waits for the pool at exit, where a stream that nobody reads any more would hold it for ever.
        threading._register_atexit(self._client._finalizer)  # type: ignore[attr-defined]

    async def _run(self, call: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, call)

    async def close(self) -> None:
        """Also ends the calls that are still running."""
        await asyncio.to_thread(self._client.close)
        self._threads.shutdown(wait=False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    index = _awaitable(Client.index)
    watch = _iterable(Client.watch)
    upload = _awaitable(Client.upload)
    search = _awaitable(Client.search)
    look_closer = _iterable(Client.look_closer)
    moments = _awaitable(Client.moments)
    clip = _awaitable(Client.clip)
    reel = _awaitable(Client.reel)
    timeline = _awaitable(Client.timeline)
    follow = _iterable(Client.follow)
    matches = _iterable(Client.matches)
    duplicates = _awaitable(Client.duplicates)
    answer = _awaitable(Client.answer)
    add_camera = _awaitable(Client.add_camera)
    cameras = _awaitable(Client.cameras)
    remove_camera = _awaitable(Client.remove_camera)
    camera_picture = _awaitable(Client.camera_picture)
    camera_timeline = _awaitable(Client.camera_timeline)
    add_webhook = _awaitable(Client.add_webhook)
    webhooks = _awaitable(Client.webhooks)
    remove_webhook = _awaitable(Client.remove_webhook)
    set_retention = _awaitable(Client.set_retention)
    retention = _awaitable(Client.retention)
    pin = _awaitable(Client.pin)
    unpin = _awaitable(Client.unpin)
    methods = _awaitable(Client.methods)
    save_event = _awaitable(Client.save_event)
    judge = _awaitable(Client.judge)
    edit_event = _awaitable(Client.edit_event)
    event = _awaitable(Client.event)
    events = _awaitable(Client.events)
    delete_event = _awaitable(Client.delete_event)
    add_descriptors = _iterable(Client.add_descriptors)
    negative_clusters = _awaitable(Client.negative_clusters)
    videos = _iterable(Client.videos)
    get = _awaitable(Client.get)
    microshots = _awaitable(Client.microshots)
    transcript = _awaitable(Client.transcript)
    features = _awaitable(Client.features)
    embed_text = _awaitable(Client.embed_text)
    import_labels = _awaitable(Client.import_labels)
    labels = _awaitable(Client.labels)
    tag = _awaitable(Client.tag)
    set_date = _awaitable(Client.set_date)
    retry = _awaitable(Client.retry)
    remove = _awaitable(Client.remove)
    erase_customer = _awaitable(Client.erase_customer)
    status = _awaitable(Client.status)
    changes = _iterable(Client.changes)
    reindex = _awaitable(Client.reindex)
    reindexing = _awaitable(Client.reindexing)
    cancel_reindex = _awaitable(Client.cancel_reindex)
    concepts = _awaitable(Client.concepts)
    add_concepts = _awaitable(Client.add_concepts)
    train_concepts = _awaitable(Client.train_concepts)
    remove_concepts = _awaitable(Client.remove_concepts)
    backup = _awaitable(Client.backup)
    restore = _awaitable(Client.restore)
    doctor = _awaitable(Client.doctor)
