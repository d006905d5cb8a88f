"""Real servers on private ports. Each starts once, and each test gets a database or a prefix of its own."""

import json
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from deploy import servers
from deploy.processes import Server, find_program, free_port, is_listening
from vidence.common.errors import Unavailable
from vidence.common.storage.s3_blobs import S3Blobs


def program_or_skip(name):
    """CI installs everything, so there a missing program is a failure."""
    if not (path := find_program(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed: run 'make servers'")
    return path


@contextmanager
def running(server):
    server.start()
    try:
        server.wait_until_ready()
        yield server
    finally:
        server.kill()


@contextmanager
def postgres():
    """Yields the server and its URL. PostgreSQL refuses to run as root, who must then lend it a folder."""
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    url = f"postgresql://vidence@127.0.0.1:{port}"

    def is_ready():
        with suppress(psycopg.OperationalError), psycopg.connect(f"{url}/postgres"):
            return True
        return False

    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        data = Path(folder, "data")
        initdb = [program_or_skip("initdb"), "--no-sync", "-A", "trust", "-U", "vidence", "-E", "UTF8", data]
        subprocess.run(initdb, user=user, cwd=folder, check=True, capture_output=True)
        command = ["postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with running(Server("postgres", command, Path(folder, "log"), is_ready, user=user)) as server:
            yield server, url


@pytest.fixture(scope="session")
def postgres_server():
    with postgres() as (_, url):
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture(scope="session")
def nats_url(tmp_path_factory):
    """Give each test a namespace of its own."""
    server, url = servers.nats(tmp_path_factory.mktemp("nats"))
    with running(server):
        yield url


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    server, url = servers.redis(tmp_path_factory.mktemp("redis"))
    with running(server):
        yield url


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """A URL with a place for the prefix."""
    folder, port = tmp_path_factory.mktemp("seaweedfs"), free_port()
    identity = {
        "name": "test",
        "credentials": [{"accessKey": "key", "secretKey": "secret"}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = ports | {
        "s3.port": port,
        "s3.port.iceberg": 0,
        "s3.config": folder / "s3.json",
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 20,
        "volume.minFreeSpace": 0,
    }
    command = [
        program_or_skip("weed"),
        "server",
        "-s3",
        *(f"-{name}={value}" for name, value in options.items()),
    ]
    url = f"s3://key:secret@videos/{{}}?endpoint=http://127.0.0.1:{port}&region=us-east-1"

    def is_ready():
        with suppress(Unavailable):
            # SeaweedFS makes the bucket when an administrator first writes to it.
            return is_listening(port) and S3Blobs(url.format("")).put("ready", b"yes") is None
        return False

    with running(Server("seaweedfs", command, folder / "log", is_ready)):
        yield url


@pytest.fixture
def s3_url(s3_server):
    return s3_server.format(uuid.uuid4().hex)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls") / "server.pem", ["127.0.0.1"])


def write_certificate(path, addresses):
    """One PEM file with a self-signed certificate for those IP addresses, and its key."""
    names = ",".join(f"IP:{address}" for address in addresses)
    request = f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName={names}"
    made = subprocess.run(
        [program_or_skip("openssl"), *request.split(), "-keyout", "-"], capture_output=True, check=True
    )
    path.write_bytes(made.stdout)
    return path
