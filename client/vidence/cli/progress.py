"""Shows on standard error how far long work has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from vidence.cli.output import clock, count, warn
from vidence.client import IndexProgress, Reindexing
from vidence.client.indexing import OnProgress
from vidence.client.maintenance_calls import OnReindexing

_LINE_SECONDS = 10


def now_and_then() -> Callable[[str], None]:
    """A `warn` that passes over lines for a while after it is made, and after each that it prints."""
    last_line = time.monotonic()

    def tell(line: str) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _LINE_SECONDS:
            last_line = time.monotonic()
            warn(line)

    return tell


def indexing() -> AbstractContextManager[OnProgress]:
    return _indexing_bar() if sys.stderr.isatty() else nullcontext(indexing_lines())


def indexing_lines() -> OnProgress:
    started, tell = time.monotonic(), now_and_then()

    def on_progress(progress: IndexProgress) -> None:
        nonlocal started, tell
        if not progress.videos:  # nothing to do yet, which for a watcher may last for days
            started, tell = time.monotonic(), now_and_then()
        tell(_describe_indexing(progress, time.monotonic() - started))

    return on_progress


def _describe_indexing(progress: IndexProgress, elapsed_seconds: float) -> str:
    if progress.scanning:
        return f"Looking for videos: {progress.videos:,} to index so far"
    pictures = progress.tracks["picture"][0] if progress.tracks.keys() > {"picture"} else progress.videos_done
    others = ", ".join(
        f"{name} {done:,}" for name, (done, _) in sorted(progress.tracks.items()) if name != "picture"
    )
    done = f"{pictures:,} of {count(progress.videos, 'video')}"
    if others and pictures == progress.videos:
        return f"{done} searchable by picture, and now by {others}"
    if not progress.bytes_done:
        return done
    return f"{done}, about {clock(elapsed_seconds * max(0, progress.bytes / progress.bytes_done - 1))} left"


def _share_of_tracks(progress: IndexProgress) -> float:
    others = [counts for name, counts in progress.tracks.items() if name != "picture"]
    return sum(done for done, _ in others) / sum(total for _, total in others) if others else 1


@contextmanager
def _indexing_bar() -> Iterator[OnProgress]:
    from rich.console import Console  # slow to import, and no other command needs it
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    started, columns = time.monotonic(), (SpinnerColumn(), BarColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda now: bar.update(
            task,
            description=_describe_indexing(now, time.monotonic() - started),
            completed=now.bytes_done if now.bytes_done < now.bytes else now.bytes * _share_of_tracks(now),
            total=None if now.scanning else now.bytes,
        )


@contextmanager
def reindexing() -> Iterator[OnReindexing]:
    tell = now_and_then()
    try:
        yield lambda now: tell(describe_reindexing(now))
    except KeyboardInterrupt:
        warn("Interrupted. Searches use the old index: 'vidence reindex' goes on, and --cancel gives up.")
        raise


def describe_reindexing(now: Reindexing) -> str:
    failed = f", {now.failed:,} failed" if now.failed else ""
    total = count(now.done + now.waiting + now.failed, "video")
    return f"Reindexing with {now.model}: {now.done:,} of {total}{failed}."
