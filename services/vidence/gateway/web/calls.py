"""Runs one public method for an HTTP request, behind the same gate as a gRPC call."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from vidence.common.runtime import logs, rpc
from vidence.common.runtime.access import caller
from vidence.common.runtime.gate import Gate
from vidence.gateway.web.public_methods import PublicMethod
from vidence.gateway.web.sessions import Sessions, Visitor

# HTTP brings no deadline. This one suits the slowest call that ends by itself, a long clip.
_DEADLINE_SECONDS = 900
_UPLOAD_CHECK_SECONDS = 0.5


@dataclass(frozen=True)
class Backend:
    """What all calls of one server share."""

    gate: Gate
    sessions: Sessions
    threads: Executor


class Call:
    """One running method, which ends with its visitor's session. It is also the servicer's `context`."""

    def __init__(
        self, backend: Backend, http: Request, visitor: Visitor, method: PublicMethod, argument: Any
    ) -> None:
        self._backend = backend
        self._http = http
        self._visitor = visitor
        self._method = method
        self._variables = contextvars.copy_context()
        self._responses = self._run(self._while_signed_in(argument) if method.takes_stream else argument)
        self._running = threading.Lock()
        self._watcher: asyncio.Task[None] | None = None

    def _run(self, argument: object) -> Generator[Any, None, None]:
        method = self._method
        headers = {
            "authorization": self._visitor.authorization,
            "x-request-id": self._http.headers.get("x-request-id", ""),
        }
        with rpc.serving(self._backend.gate, method.path, headers, _DEADLINE_SECONDS):
            caller.set(self._visitor.caller)
            answer = method.behaviour(argument, self)
            if method.gives_stream:
                for response in answer:
                    self._check_session()
                    yield response
        if not method.gives_stream:
            yield answer

    def _while_signed_in(self, chunks: Iterable[object]) -> Iterator[object]:
        """Check now and then, and once more at the end, which is before an upload is committed."""
        due = 0.0
        for chunk in chunks:
            if time.monotonic() > due:
                self._check_session()
                due = time.monotonic() + _UPLOAD_CHECK_SECONDS
            yield chunk
        self._check_session()

    def _check_session(self) -> None:
        self._backend.sessions.check_open(self._visitor.session)

    async def next(self) -> Any:
        """Return the next response, or None after the last. This raises the call's VidenceError."""
        return await asyncio.wrap_future(self._in_thread(lambda: next(self._responses, None)))

    async def again(self, argument: object) -> Any:
        """Call a unary method once more for the same visitor, and return its response."""
        await asyncio.wrap_future(self._in_thread(self._check_session))
        self._responses = self._run(argument)
        return await self.next()

    def _in_thread(self, step: Callable[[], Any]) -> Future[Any]:
        def run() -> Any:
            with self._running:
                return self._variables.run(step)

        return self._backend.threads.submit(run)

    def watch_caller(self) -> None:
        """Make `is_connected` turn false when the caller goes. The body must have been read."""

        async def wait() -> None:
            while (await self._http.receive())["type"] != "http.disconnect":
                pass
            if self._method.gives_stream:
                # One that is left between two responses would keep its place at the gate.
                self._in_thread(self._responses.close)

        self._watcher = asyncio.create_task(wait())

    @property
    def is_connected(self) -> bool:
        return self._watcher is None or not self._watcher.done()

    def is_active(self) -> bool:
        """A servicer asks this while it waits, so a sign-out ends even a stream that has nothing to say."""
        self._check_session()
        return self.is_connected

    @property
    def request_id(self) -> str:
        return self._variables.get(logs.request_id, "")
