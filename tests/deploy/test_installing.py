import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from deploy.platforms import PYTHONS, refusal
from deploy.processes import ROOT


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        (("Linux", "aarch64", "2.28", 14), None),
        (("Darwin", "arm64", "14.0", 11), None),
        (("Darwin", "x86_64", "15", 13), None),
        (("Linux", "x86_64", "2.36", 15), "Python 3.11 to 3.14"),
        (("Linux", "x86_64", "2.36", 10), "Python 3.11 to 3.14"),
        (("Darwin", "x86_64", "15.1", 14), "Python 3.11 to 3.13"),
        (("Darwin", "arm64", "13.7.1", 12), "macOS 14.0 or later"),
        (("Linux", "x86_64", "2.17", 12), "glibc 2.28 or later"),
        (("Linux", "x86_64", "", 12), "glibc 2.28 or later"),
        (("Linux", "armv7l", "2.36", 12), "Linux on armv7l"),
        (("Windows", "AMD64", "", 12), "Linux or macOS"),
    ],
)
def test_a_platform_with_no_wheels_is_refused_with_the_cause(machine, cause):
    assert cause in refusal(*machine) if cause else refusal(*machine) is None


def test_the_package_declares_the_pythons_that_are_supported():
    declared = SpecifierSet(
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    )
    assert {minor for minor in range(30) if f"3.{minor}" in declared} == set().union(*PYTHONS.values())


def write_wheel(folder, name):
    """Like the real ones, each package brings the module `onnxruntime`."""
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("onnxruntime.py", f"print({name!r})")
        wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{name}-1.dist-info/RECORD", "")


@pytest.mark.parametrize("has_gpu_package", [False, True])
def test_make_install_leaves_the_gpu_package_in_place(tmp_path, has_gpu_package):
    def run(*command):
        offline = os.environ | {"UV_OFFLINE": "1", "UV_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=offline, text=True)

    uv, local = Path(sys.executable).with_name("uv"), ["--no-index", "--find-links=."]
    for name in ("onnxruntime", "onnxruntime_gpu"):
        write_wheel(tmp_path, name)
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "requirements.txt").write_text("onnxruntime==1")
    run(uv, "venv", "--quiet", "--no-project", "--python", sys.executable)
    (tmp_path / ".venv/bin/uv").symlink_to(uv)
    if has_gpu_package:
        run(uv, "pip", "install", "--quiet", "--python=.venv", *local, "onnxruntime-gpu")
    run("make", "-f", ROOT / "Makefile", "install", f"PINS={' '.join(local)} -r requirements.txt")
    assert run(".venv/bin/python", "-c", "import onnxruntime") == f"onnxruntime{'_gpu' * has_gpu_package}\n"
