"""`index` and `retry`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli.options import Place, parse_tags
from vidence.cli.output import clock, count, label, say, warn
from vidence.client import Filter, IndexProgress, IndexReport
from vidence.client.indexing import OnProgress
from vidence.client.values import Quality

SOME_FAILED = 3
_LOG_LINE_SECONDS = 10


def index(
    place: Place,
    paths: Annotated[
        list[Path], typer.Argument(help="Video files, and folders to look through.", readable=False)
    ],
    quality: Annotated[
        Quality, typer.Option(case_sensitive=False, help="How many moments to keep.")
    ] = "default",
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Tag every video.")] = None,
) -> None:
    """Index videos where they are. Known content is skipped, so run it again to resume or to add more."""
    tags = parse_tags(tag)
    with place.connect() as client:
        _run(lambda on_progress: client.index(*paths, quality=quality, tags=tags, on_progress=on_progress))


def retry(
    place: Place,
    where: Filter,
    videos: Annotated[list[str] | None, typer.Argument(help="Ids, names or paths. Default: all.")] = None,
) -> None:
    """Index failed videos again, and resume pending ones."""
    with place.connect() as client:
        _run(lambda on_progress: client.retry(*videos or (), where=where, on_progress=on_progress))


def _run(work: Callable[[OnProgress], IndexReport]) -> None:
    started = time.monotonic()
    try:
        with _progress_bar() if sys.stderr.isatty() else _progress_lines() as on_progress:
            report = work(on_progress)
    except KeyboardInterrupt:
        warn("Interrupted. What is done is kept: run the same command again to go on.")
        raise
    for video in report.indexed:
        if video.warning:
            warn(f"Warning: {label(video)}: {video.warning}")
    for problem in [*report.problems, *(f"{label(video)}: {video.error}" for video in report.failed)]:
        warn(f"Failed: {problem}")
    parts = [
        f"Indexed {count(len(report.indexed), 'video')} in {clock(time.monotonic() - started)}",
        report.unchanged and f"{report.unchanged:,} already indexed",
        report.failed and f"{len(report.failed):,} failed",
        report.passed_over and f"{count(report.passed_over, 'other file')} passed over",
    ]
    say(", ".join(str(part) for part in parts if part) + ".")
    if report.failed or report.problems:
        raise typer.Exit(SOME_FAILED)


def _describe(progress: IndexProgress, elapsed_seconds: float) -> str:
    if progress.scanning:
        return f"Looking for videos: {progress.videos:,} to index so far"
    done = f"{progress.videos_done:,} of {count(progress.videos, 'video')}"
    if not progress.bytes_done:
        return done
    return f"{done}, about {clock(elapsed_seconds * max(0, progress.bytes / progress.bytes_done - 1))} left"


@contextmanager
def _progress_bar() -> Iterator[OnProgress]:
    from rich.console import Console  # slow to import, and no other command needs it
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    started, columns = time.monotonic(), (SpinnerColumn(), BarColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda now: bar.update(
            task,
            description=_describe(now, time.monotonic() - started),
            completed=now.bytes_done,
            total=None if now.scanning else now.bytes,
        )


@contextmanager
def _progress_lines() -> Iterator[OnProgress]:
    started = last_line = time.monotonic()

    def on_progress(progress: IndexProgress) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _LOG_LINE_SECONDS:
            last_line = time.monotonic()
            warn(_describe(progress, last_line - started))

    yield on_progress
