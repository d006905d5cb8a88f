"""Lets a call in, or refuses it at once: for its token, or because the server is full."""

import hmac
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from vidence.common.errors import Denied, Exhausted, InvalidInput, Unauthenticated
from vidence.common.runtime.access import ENDLESS_CALLS, PUBLIC_CALLS, Access, Caller
from vidence.common.settings import Settings
from vidence.common.urls import is_loopback


class Gate:
    def __init__(self, settings: Settings, *, embedded: bool) -> None:
        public = {token: Caller(Access.WRITE) for token in settings.write_token}
        # A token that is listed twice gets the lesser of its rights.
        public |= {token: Caller(Access.READ) for token in settings.read_token}
        for confined in settings.confined_tokens:
            name, _, value = confined.tag.partition("=")
            public[confined.token] = Caller(Access.WRITE if confined.write else Access.READ, {name: value})
        if public.keys() & settings.service_token:
            raise InvalidInput("VIDENCE_SERVICE_TOKEN must differ from the tokens that clients get.")
        self._callers = public | {token: Caller(Access.SERVICE) for token in settings.service_token}
        self._anonymous: Caller | None = None
        if embedded or not public:
            # Whoever can reach an embedded host's sockets owns the library's files anyway.
            trusted = embedded or not settings.service_token
            self._anonymous = Caller(Access.SERVICE if trusted else Access.WRITE)
        self._requests = threading.Semaphore(settings.max_concurrent_requests)
        self._followers = threading.Semaphore(settings.max_followers)

    @property
    def needs_token(self) -> bool:
        return self._anonymous is None

    def check_may_listen(self, address: str) -> None:
        """For an address that serves the public API."""
        if not (self.needs_token or is_loopback(address)):
            raise InvalidInput(
                f"Refusing to listen on {address} with no token, because anyone who can reach it could read "
                "and change the library: set VIDENCE_WRITE_TOKEN, or listen on 127.0.0.1."
            )

    def identify(self, authorization: str) -> Caller:
        """From the value of an Authorization header, which may be empty."""
        scheme, _, token = authorization.partition(" ")
        given = token.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
        matches = [who for known, who in self._callers.items() if hmac.compare_digest(known.encode(), given)]
        if who := matches[0] if matches else self._anonymous:
            return who
        raise Unauthenticated(
            "The token is not valid." if authorization else "This server needs a token: set VIDENCE_TOKEN."
        )

    @contextmanager
    def admit(self, method: str, authorization: str) -> Iterator[Caller]:
        who, needed = self.identify(authorization), PUBLIC_CALLS.get(method, Access.SERVICE)
        if who.access < needed:
            raise Denied(f"{method.rpartition('/')[2]} needs a {needed.name.lower()} token.")
        if needed == Access.SERVICE:
            yield who  # made on behalf of a call that was let in already
            return
        places = self._followers if method in ENDLESS_CALLS else self._requests
        if not places.acquire(blocking=False):
            raise Exhausted("The server is answering as many requests as it may: try again shortly.")
        try:
            yield who
        finally:
            places.release()
