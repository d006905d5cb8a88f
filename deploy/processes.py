"""Starts and stops local server processes."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
_STOP_SECONDS = 20

_given_ports: set[int] = set()


class StartError(Exception):
    pass


def find_program(name: str) -> str | None:
    """Debian keeps some servers off an ordinary user's PATH."""
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ.get("PATH", ""), "/usr/sbin", ROOT / ".run/tools/bin", *postgresql]
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def free_port() -> int:
    """Below the range of outgoing connections, so that the port stays free while its server restarts."""
    while True:
        port = 20_000 + int.from_bytes(os.urandom(2)) % 12_000
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            if port not in _given_ports:
                _given_ports.add(port)
                return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Server:
    name: str
    command: Sequence[str | Path]
    log: Path
    is_ready: Callable[[], bool]
    environment: Mapping[str, str] = field(default_factory=dict)
    user: str | None = None
    process: psutil.Popen | None = None

    def start(self) -> None:
        program = find_program(str(self.command[0]))
        if program is None:
            raise StartError(
                f"{self.command[0]} is not installed: run deploy/install-servers {self.command[0]}"
            )
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                [program, *self.command[1:]],
                env={**os.environ, **self.environment},
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Not a new session: Linux shares the CPU out between sessions, whatever their priorities.
                process_group=0,
            )

    def wait_until_ready(self, seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                last_line = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise StartError(f"{self.name} did not start. The last line of {self.log} is: {last_line}")
            time.sleep(0.05)

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)] if is_alive(self.process) else []

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """As a frozen host would be: it and its children answer nothing, and close no connection."""
        family = self._family()
        try:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def kill(self) -> None:
        """As a power cut would: it and its children get no chance to tidy up."""
        family = self._family()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        _wait(family)


def stop(processes: Iterable[psutil.Process]) -> None:
    """Ask all at once, and kill those that do not go."""
    asked = list(processes)
    for process in asked:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    for process in _wait(asked):
        process.kill()


def is_alive(process: psutil.Process) -> bool:
    """In a container with no init, nothing reaps an orphan that has ended."""
    with suppress(psutil.NoSuchProcess):
        if isinstance(process, psutil.Popen):
            return process.poll() is None
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait(processes: Sequence[psutil.Process]) -> list[psutil.Process]:
    deadline = time.monotonic() + _STOP_SECONDS
    while (alive := [process for process in processes if is_alive(process)]) and time.monotonic() < deadline:
        time.sleep(0.02)
    return alive
