import pytest

from deploy.rtsp import RtspServer
from tests.cameras.footage import write_stream
from tests.servers import program_or_skip, running


@pytest.fixture
def rtsp(tmp_path, certificate):
    program_or_skip("mediamtx")
    with running(RtspServer(tmp_path, certificate)) as server:
        yield server


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    return write_stream(tmp_path_factory.mktemp("camera") / "room.mp4", [("room", 1)], sound="aac")


@pytest.fixture(scope="session")
def visit(tmp_path_factory):
    """A red circle from 0.5 s to 2.5 s, which moves once."""
    scenes = [("room", 0.5), ("red", 1), ("red, moved", 1), ("room", 0.5)]
    return write_stream(tmp_path_factory.mktemp("camera") / "visit.mp4", scenes, sound="aac")
