"""Runs the commands and settings of containers as local processes, with no container engine."""

import json
import re
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from deploy.processes import ROOT, Server, free_port, is_listening
from vidence.common.settings import Settings

_DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
IMAGE_ENVIRONMENT = dict(
    pair.split("=") for line in re.findall("^ENV (.*)", _DOCKERFILE, re.M) for pair in line.split()
)
IMAGE_COMMAND = json.loads(re.search("^CMD (.*)", _DOCKERFILE, re.M)[1])


class Containers:
    """Each HOST:PORT becomes a port of loopback, so two settings agree here only if they agree there."""

    def __init__(self, folder):
        self.folder = folder
        self.ports = defaultdict(free_port)
        self.servers = []

    def address(self, host, port):
        return f"127.0.0.1:{self.ports[host, int(port)]}"

    def localised(self, name, value, mounts):
        def replace(match):
            return self.address(name if match[1] in {"0.0.0.0", "127.0.0.1"} else match[1], match[2])

        for place, folder in mounts.items():
            value = re.sub(f"^{place}", str(folder), value)
        return re.sub(r"([\w.]+):(\d+)$", replace, value)

    def add(self, name, command, environment, port):
        log = self.folder / f"{name}.log"
        self.servers.append(
            Server(name, command, log, lambda: is_listening(self.ports[name, port]), environment)
        )

    def add_vidence(self, name, arguments, environment, mounts, overrides):
        settings = IMAGE_ENVIRONMENT | environment
        known = {f"VIDENCE_{field.upper()}" for field in [*Settings.model_fields, "server", "token"]}
        assert {key for key in settings if key.startswith("VIDENCE_")} <= known
        assert all(value.startswith("0.0.0.0:") for key, value in settings.items() if key.endswith("_LISTEN"))
        local = {key: self.localised(name, value, mounts) for key, value in settings.items()}
        del local["VIDENCE_MODEL_CACHE"], local["HF_HOME"]  # the tests share one model
        command = [Path(sys.executable).with_name("vidence"), *(arguments or IMAGE_COMMAND)]
        self.add(name, command, local | overrides, 50051)

    @contextmanager
    def running(self):
        try:
            for server in self.servers:
                server.start()
            for server in self.servers:
                server.wait_until_ready()
            yield
        finally:
            for server in self.servers:
                if server.process:
                    server.kill()
