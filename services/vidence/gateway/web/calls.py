"""Runs one public method for an HTTP request, behind the same gate as a gRPC call."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Executor, Future
from typing import Any

from starlette.requests import Request

from vidence.common.runtime import logs, rpc
from vidence.common.runtime.gate import Gate
from vidence.gateway.web.public_methods import PublicMethod
from vidence.gateway.web.sessions import authorization_of

# HTTP brings no deadline. This one suits the slowest call that ends by itself, a long clip.
_DEADLINE_SECONDS = 900


class Call:
    """It is also the `context` that the servicer gets."""

    def __init__(
        self, http: Request, method: PublicMethod, argument: object, gate: Gate, threads: Executor
    ) -> None:
        self._http = http
        self._threads = threads
        self._gives_stream = method.gives_stream
        self._variables = contextvars.copy_context()
        self._responses = self._run(method, argument, gate)
        self._running = threading.Lock()
        self._watcher: asyncio.Task[None] | None = None

    def _run(self, method: PublicMethod, argument: object, gate: Gate) -> Generator[Any, None, None]:
        headers = {
            "authorization": authorization_of(self._http),
            "x-request-id": self._http.headers.get("x-request-id", ""),
        }
        with rpc.serving(gate, method.path, headers, _DEADLINE_SECONDS):
            answer = method.behaviour(argument, self)
            if method.gives_stream:
                yield from answer
        if not method.gives_stream:
            yield answer

    async def next(self) -> Any:
        """The next response, or None after the last. Raises the call's VidenceError."""
        return await asyncio.wrap_future(self._in_thread(lambda: next(self._responses, None)))

    def _in_thread(self, step: Callable[[], Any]) -> Future[Any]:
        def run() -> Any:
            with self._running:
                return self._variables.run(step)

        return self._threads.submit(run)

    def watch_caller(self) -> None:
        """From now on, `is_active` turns false when the caller goes. The body must have been read."""

        async def wait() -> None:
            while (await self._http.receive())["type"] != "http.disconnect":
                pass
            if self._gives_stream:
                # One that is left between two responses would keep its place at the gate.
                self._in_thread(self._responses.close)

        self._watcher = asyncio.create_task(wait())

    def is_active(self) -> bool:
        return self._watcher is None or not self._watcher.done()

    @property
    def request_id(self) -> str:
        return self._variables.get(logs.request_id, "")
