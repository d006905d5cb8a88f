"""An all-in-one server in the test's own process, on private ports."""

from contextlib import ExitStack, contextmanager
from functools import cached_property

import httpx2
import pytest

from tests.waiting import until
from vidence.client import Client
from vidence.common.settings import load_settings
from vidence.host.serve import serve


class Served:
    def __init__(self, runtime, stack):
        self.runtime = runtime
        self.address = runtime.listening["grpc"]
        self._stack = stack

    def client(self, token=None):
        return self._stack.enter_context(Client(server=self.address, token=token))

    @cached_property
    def url(self):
        until(self.runtime.is_ready)
        return self.runtime.listening["web"]

    @cached_property
    def http(self):
        return self._stack.enter_context(httpx2.Client(base_url=self.url, trust_env=False, timeout=60))

    def call(self, method, status=200, headers=None, **request):
        response = self.http.post(f"/api/v1/{method}", json=request, headers=headers)
        assert response.status_code == status, response.text
        return response.json()

    def error(self, method, status, **request):
        return self.call(method, status, **request)["error"]["message"]

    def media(self, method, headers=None, **request):
        return self.http.get(f"/api/v1/{method}", params=request, headers=headers)


@contextmanager
def server(**settings):
    private = {"listen": "127.0.0.1:0", "http_listen": "127.0.0.1:0"}
    with serve(load_settings(**private | settings), None, 0) as runtime, ExitStack() as stack:
        yield Served(runtime, stack)


@pytest.fixture
def serving(library):
    """Call it with settings, to serve `library` until the test ends."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(server(**{"library": library} | settings))
