"""Once the model is cached, nothing is contacted and nothing is kept for anyone else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import media
from vidence.common.settings import load_settings

PROGRAM = """
import sys
from vidence.client import Client
with Client() as client:
    client.index(sys.argv[1])
    assert client.search("a pattern")
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def environment(home, library):
    """That of a user who has opted out of nothing. ONNX Runtime would keep quiet if it saw CI's variables."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OMP_NUM_THREADS": "1",
        "VIDENCE_LIBRARY": str(library),
        "VIDENCE_MODEL_CACHE": str(load_settings().model_cache),
    }


@pytest.fixture
def traced(tmp_path):
    """The start of a command line that cuts the network off, and logs each attempt to use it."""
    tracer = ["unshare", "--map-root-user", "--net", "strace", "--follow-forks", "--seccomp-bpf"]
    tracer += ["--trace=connect,sendto,sendmmsg", f"--output={tmp_path / 'trace'}"]
    if not shutil.which("unshare") or subprocess.run([*tracer, "true"], capture_output=True).returncode:
        pytest.skip("this needs strace, and Linux's network namespaces")
    return tracer


@pytest.mark.usefixtures("indexed_samples")
@pytest.mark.parametrize(
    "entry_point",
    [[Path(sys.executable).with_name("vidence"), "index"], [sys.executable, "-c", PROGRAM]],
    ids=["command", "python"],
)
def test_no_host_is_contacted_and_no_device_id_is_kept(traced, environment, home, tmp_path, entry_point):
    subprocess.run([*traced, *entry_point, *media.write_patterns(tmp_path, 1)], env=environment, check=True)
    calls = (tmp_path / "trace").read_text().splitlines()
    assert any("AF_UNIX" in call for call in calls)  # the services' own calls show that tracing works
    assert [call for call in calls if "AF_INET" in call] == []
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("first", ["", "import huggingface_hub.constants"])
def test_the_hubs_client_reports_nothing_whichever_is_imported_first(environment, first):
    program = f"{first}\nimport vidence.detector, huggingface_hub.constants as hub"
    subprocess.run(
        [sys.executable, "-c", f"{program}\nassert hub.HF_HUB_DISABLE_TELEMETRY"], env=environment, check=True
    )
