"""Signing in and out. A browser cannot add a header to an <img>, so it is let in by a cookie.

The cookie holds a session's id, signed with the token, and never the token itself. Any gateway that has the
token can check it, and it is worthless once the token is revoked or the catalog lists it as signed out.
"""

import hmac
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from vidence.common.errors import Unauthenticated
from vidence.common.runtime.access import Caller
from vidence.gateway.catalog import sign_outs
from vidence.gateway.context import Library

_LIFETIME_SECONDS = 30 * 24 * 3600
_COOKIE = re.compile(r"(?P<id>(?P<expires_at>[0-9]{1,12})-[0-9a-f]{32})\.(?P<signature>[0-9a-f]{64})")
# The app names the session that its page was loaded in, because another tab may have replaced the cookie.
_EXPECTED_SESSION = "x-vidence-session"
_ENDED = "This session has ended: sign in again."


@dataclass(frozen=True)
class Session:
    session_id: str
    expires_at: int
    token: str

    @property
    def signature(self) -> str:
        return hmac.new(self.token.encode(), self.session_id.encode(), "sha256").hexdigest()


@dataclass(frozen=True)
class Visitor:
    """The sender of an HTTP request, who has a session if a cookie let them in."""

    caller: Caller
    authorization: str
    session: Session | None


class Sessions:
    def __init__(self, library: Library) -> None:
        self._catalog, self._gate = library.catalog, library.runtime.gate
        settings = library.runtime.settings
        confined = [it.token for it in settings.confined_tokens]
        self._tokens = [*settings.write_token, *settings.read_token, *confined, *settings.service_token]

    async def visitor(self, http: Request) -> Visitor:
        """Identify the sender, or raise Unauthenticated."""
        authorization, session = http.headers.get("authorization", ""), None
        if self._gate.needs_token and not authorization:
            session = self._session_in(http)
            session_id = session.session_id if session else ""
            if http.headers.get(_EXPECTED_SESSION, session_id) != session_id:
                raise Unauthenticated(_ENDED)
            if session:
                await run_in_threadpool(self.check_open, session)
                authorization = f"Bearer {session.token}"
        return Visitor(self._gate.identify(authorization), authorization, session)

    def check_open(self, session: Session | None) -> None:
        """Raise Unauthenticated if the session has ended. This reads the catalog, and so may block."""
        if session:
            with self._catalog.reading() as connection:
                if session.expires_at < time.time() or sign_outs.has(connection, session.session_id):
                    raise Unauthenticated(_ENDED)

    async def sign_in(self, http: Request, describe: Callable[[Visitor], Response]) -> Response:
        """End any session that the browser has, and answer with the cookie of a new one."""
        visitor = await self.visitor(http)
        if not self._gate.needs_token:
            return describe(visitor)
        await run_in_threadpool(self._end, self._session_in(http))
        expires_at = int(time.time()) + _LIFETIME_SECONDS
        token = visitor.authorization.partition(" ")[2].strip()
        session = Session(f"{expires_at}-{secrets.token_hex(16)}", expires_at, token)
        response = describe(replace(visitor, session=session))
        response.set_cookie(
            _cookie_name(http),
            f"{session.session_id}.{session.signature}",
            secure=http.url.scheme == "https" or http.headers.get("origin", "").startswith("https:"),
            httponly=True,
            samesite="lax",  # so that a shared link opens: the guard refuses other sites all else
        )
        return response

    async def sign_out(self, http: Request) -> Response:
        await run_in_threadpool(self._end, self._session_in(http))
        response = JSONResponse({}, headers={"clear-site-data": '"cache"'})
        response.delete_cookie(_cookie_name(http))
        return response

    def _end(self, session: Session | None) -> None:
        if session:
            with self._catalog.writing() as connection:
                sign_outs.add(connection, session.session_id, session.expires_at)

    def _session_in(self, http: Request) -> Session | None:
        if cookie := _COOKIE.fullmatch(http.cookies.get(_cookie_name(http), "")):
            for token in self._tokens:
                session = Session(cookie["id"], int(cookie["expires_at"]), token)
                if hmac.compare_digest(session.signature, cookie["signature"]):
                    return session
        return None


def _cookie_name(http: Request) -> str:
    # Browsers share cookies between ports, and two libraries on one machine must not sign each other out.
    port = http.headers.get("host", "").rpartition(":")[2]
    return f"vidence-{port}" if port.isdecimal() else "vidence"
