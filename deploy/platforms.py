"""Where Vidence installs. `make` and `pip` run this first, so it must work on an old, bare Python 3."""

import platform
import sys

OLDEST_GLIBC = (2, 28)
OLDEST_MACOS = {"arm64": (14, 0), "x86_64": (15, 0)}
# The minor versions of Python 3 for which every dependency has a wheel.
PYTHONS = {
    ("Linux", "x86_64"): range(11, 15),
    ("Linux", "aarch64"): range(11, 15),
    ("Darwin", "arm64"): range(11, 15),
    ("Darwin", "x86_64"): range(11, 14),
}


def refusal(system, machine, release, python):
    """Return why Vidence cannot be installed, or None. `release` is that of macOS, or else of glibc."""
    if (system, machine) not in PYTHONS:
        return f"Vidence needs Linux or macOS on x86-64 or 64-bit Arm, and this is {system} on {machine}."
    name, oldest = ("macOS", OLDEST_MACOS[machine]) if system == "Darwin" else ("glibc", OLDEST_GLIBC)
    if tuple(int(part or 0) for part in f"{release}.0".split(".")[:2]) < oldest:
        return f"Vidence needs {name} {oldest[0]}.{oldest[1]} or later, and this has {release or 'none'}."
    minors = PYTHONS[system, machine]
    if python not in minors:
        return (
            f"Vidence needs Python 3.{minors[0]} to 3.{minors[-1]} on this machine, and this is 3.{python}: "
            f"use another, as in 'make PYTHON=python3.{minors[-1]}'."
        )
    return None


if __name__ == "__main__":
    library, version = platform.libc_ver()
    release = platform.mac_ver()[0] or (version if library == "glibc" else "")
    reason = refusal(platform.system(), platform.machine(), release, sys.version_info.minor)
    if reason:
        sys.exit(reason)
