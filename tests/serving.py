"""An all-in-one server in the test's own process."""

from contextlib import ExitStack

import pytest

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


@pytest.fixture
def serving(library):
    """Call it with settings, to serve `library` on private ports until the test ends."""
    with ExitStack() as stack:

        def start(**settings):
            defaults = {"library": library, "listen": "127.0.0.1:0", "http_listen": "127.0.0.1:0"}
            return Served(stack.enter_context(serve(load_settings(**defaults | settings), None, 0)), stack)

        yield start
