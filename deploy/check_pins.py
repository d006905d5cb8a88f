"""`make check-pins`: every pin has a wheel for each supported platform and Python."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deploy import platforms
from deploy.processes import ROOT

UV = Path(sys.executable).with_name("uv")


def resolve(system: str, machine: str, python: int) -> subprocess.CompletedProcess[str]:
    environment, suffix = dict(os.environ), "manylinux_{}_{}".format(*platforms.OLDEST_GLIBC)
    if system == "Darwin":
        environment["MACOSX_DEPLOYMENT_TARGET"] = "{}.{}".format(*platforms.OLDEST_MACOS[machine])
        suffix = "apple-darwin"
    target = f"{machine.replace('arm64', 'aarch64')}-{suffix}"
    options = ["--only-binary=:all:", f"--python-version=3.{python}", f"--python-platform={target}"]
    return subprocess.run(
        [UV, "pip", "compile", "--quiet", *options, "requirements.txt", "pyproject.toml"],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
    )


def main() -> None:
    unsatisfied = 0
    targets = [(*platform, python) for platform, pythons in platforms.PYTHONS.items() for python in pythons]
    # The time goes into waiting for the index.
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda target: resolve(*target), targets)
        for (system, machine, python), result in zip(targets, results, strict=True):
            print(f"{system} on {machine}, Python 3.{python}: {result.stderr if result.returncode else 'ok'}")
            if "Failed to fetch" in result.stderr:
                print("The package index does not answer, so the rest were NOT checked.", file=sys.stderr)
                sys.exit(bool(unsatisfied))
            unsatisfied += bool(result.returncode)
    sys.exit(bool(unsatisfied))


if __name__ == "__main__":
    main()
