"""A library served in this process, on private ports."""

from contextlib import contextmanager
from dataclasses import dataclass

import httpx2

from tests.waiting import until
from vidence.client import Client
from vidence.common.runtime import Runtime
from vidence.common.settings import load_settings
from vidence.host.serve import serve


@dataclass
class Served:
    runtime: Runtime
    url: str
    http: httpx2.Client

    def call(self, method, status=200, headers=None, **request):
        response = self.http.post(f"/api/v1/{method}", json=request, headers=headers)
        assert response.status_code == status, response.text
        return response.json()

    def error(self, method, status, **request):
        return self.call(method, status, **request)["error"]["message"]

    def media(self, method, headers=None, **request):
        return self.http.get(f"/api/v1/{method}", params=request, headers=headers)

    def client(self):
        return Client(server=self.runtime.listening["grpc"])


@contextmanager
def serving(library, **settings):
    private = {"listen": "127.0.0.1:0", "http_listen": "127.0.0.1:0"}
    with serve(load_settings(library=library, **private | settings), None, 0) as runtime:
        until(runtime.is_ready)
        url = runtime.listening["web"]
        with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
            yield Served(runtime, url, http)
