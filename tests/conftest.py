import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

# Servers are forked while gRPC streams are open, and its fork handlers can crash the child before it execs.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import hypothesis
import pytest

from tests import media
from vidence.client import Client

pytest_plugins = ["tests.servers", "tests.serving"]

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """No test sees the developer's own library or server. The model cache is shared, to save the download."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith("VIDENCE_") and name != "VIDENCE_MODEL_CACHE"
        ]:
            patch.delenv(name)
        patch.setenv("VIDENCE_LIBRARY", str(tmp_path_factory.mktemp("default-library")))
        # The other tracks' tests ask for them.
        patch.setenv("VIDENCE_TRACKS", "picture")
        yield


@pytest.fixture
def library(tmp_path):
    return tmp_path / "library"


@pytest.fixture
def client(library):
    """An empty, embedded library."""
    with Client(library) as client:
        yield client


@pytest.fixture(scope="session")
def sample_folder(tmp_path_factory):
    """Three real clips, and shapes.mp4: a blue square, with a red circle from 6 s to 7 s. Read-only."""
    folder = tmp_path_factory.mktemp("samples")
    for clip, name in [(media.BUNNY, "bunny.mp4"), (media.BIKES, "bikes.mp4"), (media.CAR, "car.mp4")]:
        shutil.copy(clip, folder / name)
    square, circle = media.shape("blue", "square"), media.shape("red")
    recorded = {"creation_time": "2020-05-17T10:00:00Z"}
    media.write_video(folder / "shapes.mp4", [(square, 6), (circle, 1), (square, 13)], metadata=recorded)
    return folder


@pytest.fixture(scope="session")
def indexed_samples(tmp_path_factory, sample_folder):
    library = tmp_path_factory.mktemp("indexed-samples")
    with Client(library) as client:
        assert len(client.index(sample_folder).indexed) == 4
    return library


@pytest.fixture
def sample_library(library, indexed_samples):
    """Makes `library` a copy of an index of `sample_folder`."""
    shutil.copytree(indexed_samples, library)
    return library


@pytest.fixture
def samples(sample_library):
    """A client of `sample_library`."""
    with Client(sample_library) as client:
        yield client


class Command:
    """Runs the installed command on one library."""

    def __init__(self, environment):
        self.environment = environment

    def start(self, *arguments, **environment):
        command = [Path(sys.executable).with_name("vidence"), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=os.environ | self.environment | environment, **pipes)

    def __call__(self, *arguments, status=0, **environment):
        process = self.start(*arguments, **environment)
        stdout, stderr = process.communicate()
        assert "Traceback" not in stderr
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def json(self, *arguments, **environment):
        return [json.loads(line) for line in self(*arguments, "--json", **environment).stdout.splitlines()]


@pytest.fixture
def vidence(library):
    return Command({"VIDENCE_LIBRARY": str(library)})
