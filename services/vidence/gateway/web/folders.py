"""Lets the person who started the server choose folders of its machine, to be indexed where they lie.

That person can read the files anyway, and proves who they are with a key that only `vidence serve` prints. A
loopback address proves nothing alone, because the machine's other users and a reverse proxy have one too.
"""

import base64
import dataclasses
import hmac
import os
import secrets

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from vidence.common.errors import Denied, InvalidInput
from vidence.common.runtime.access import Access
from vidence.common.settings import Settings
from vidence.common.sources.walk import is_media, printable
from vidence.common.urls import is_loopback
from vidence.gateway import validation
from vidence.gateway.web.sessions import Visitor

_KEY = "x-vidence-owner-key"
_LISTED_FOLDERS = 2_000


class Folders:
    def __init__(self, settings: Settings) -> None:
        # A cluster's decoders need not have this machine's files.
        is_personal = is_loopback(settings.http_listen) and not settings.nats_url
        self.owner_key = secrets.token_urlsafe(24) if is_personal else ""

    def are_offered_to(self, visitor: Visitor) -> bool:
        caller = visitor.caller
        return bool(self.owner_key) and caller.access >= Access.WRITE and not caller.confined_to

    def with_rights(self, http: Request, visitor: Visitor) -> Visitor:
        """Return the visitor as the owner of the machine's files, if the request proves that."""
        given = http.headers.get(_KEY, "").encode()
        if self.are_offered_to(visitor) and hmac.compare_digest(given, self.owner_key.encode()):
            return dataclasses.replace(visitor, caller=dataclasses.replace(visitor.caller, owns_files=True))
        return visitor

    async def listing(self, http: Request, visitor: Visitor) -> Response:
        """Answer with the subfolders of the parameter `path`, which is in Base64, or of the home folder."""
        if not self.with_rights(http, visitor).caller.owns_files:
            raise Denied("To choose a folder, open the link with a key that 'vidence serve' printed.")
        try:
            path = base64.b64decode(http.query_params.get("path", ""), validate=True)
        except ValueError:
            raise InvalidInput("path must be in Base64.") from None
        path = os.path.expanduser(path or b"~")
        validation.check_path("A folder's path", path)
        return JSONResponse(await run_in_threadpool(_listing, path))


def _listing(path: bytes) -> dict[str, object]:
    path = os.path.realpath(path)
    try:
        entries = [it for it in os.scandir(path) if not it.name.startswith(b".")]
    except OSError as error:
        raise InvalidInput(f"The folder {printable(path)} cannot be read: {error.strerror}.") from None
    folders = sorted((it for it in entries if os.path.isdir(it)), key=lambda it: it.name.lower())
    return {
        **_named(path, path),
        "parent": _named(os.path.dirname(path), os.path.dirname(path)) if path != b"/" else None,
        "folders": [_named(it.path, it.name) for it in folders[:_LISTED_FOLDERS]],
        "unlisted_folders": len(folders[_LISTED_FOLDERS:]),
        "videos": sum(is_media(it.name) for it in entries),
    }


def _named(path: bytes, name: bytes) -> dict[str, str]:
    return {"path": base64.b64encode(path).decode(), "name": printable(name)}
