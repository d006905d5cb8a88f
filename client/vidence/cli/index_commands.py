"""`index`, `describe` and `retry`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from vidence.cli.options import Place, parse_tags
from vidence.cli.output import clock, count, label, say, warn
from vidence.client import Client, Filter, IndexProgress, IndexReport
from vidence.client.indexing import OnProgress
from vidence.client.values import Quality
from vidence.common.errors import InvalidInput

SOME_FAILED = 3
_LOG_LINE_SECONDS = 10


def index(
    place: Place,
    paths: Annotated[
        list[str], typer.Argument(help="Video files, and folders or s3://BUCKET/PREFIX to look through.")
    ],
    quality: Annotated[
        Quality, typer.Option(case_sensitive=False, help="How many moments to keep.")
    ] = "default",
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Tag every video.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Go on indexing as the files change.")] = False,
    descriptors: Annotated[bool, typer.Option("--descriptors", help="Then run 'describe'.")] = False,
) -> None:
    """Index videos where they are. Known content is skipped, so run it again to resume or to add more."""
    tags = parse_tags(tag)
    if "" in paths:
        raise InvalidInput("A path is empty.")
    if watch and descriptors:
        raise InvalidInput(
            "--descriptors does not go with --watch: run 'vidence describe' when you need them."
        )
    with place.connect() as client:
        if watch:
            warn("Watching for changes. Press Ctrl-C to stop.")
            with _progress_lines() as show:
                for report in client.watch(*paths, quality=quality, tags=tags, on_progress=show):
                    _print(report, f"{time.strftime('%X')} Indexed {count(len(report.indexed), 'video')}")
        try:
            _run(
                lambda on_progress: client.index(*paths, quality=quality, tags=tags, on_progress=on_progress)
            )
        except typer.Exit:
            if descriptors:
                _add_descriptors(client)
            raise
        if descriptors:
            _add_descriptors(client)


def describe(
    place: Place,
    relearn: Annotated[
        bool, typer.Option("--relearn", help="Learn new codebooks, and redo all videos.")
    ] = False,
) -> None:
    """Add the hand-made descriptors (SIFT, HOG, MBH and flow) to the videos that lack them."""
    with place.connect() as client:
        _add_descriptors(client, relearn=relearn)


def _add_descriptors(client: Client, *, relearn: bool = False) -> None:
    warn("Describing videos. Codebooks are learned first, if there are none.")
    started = logged = time.monotonic()
    failed = 0
    for step in client.add_descriptors(relearn=relearn):
        if step.problem:
            failed += 1
            warn(f"Failed: {step.problem}")
        if time.monotonic() > logged + _LOG_LINE_SECONDS:
            logged = time.monotonic()
            warn(f"{step.done:,} of {step.total:,} videos")
    elapsed = clock(time.monotonic() - started)
    say(f"Described {count(step.done - failed, 'video')} in {elapsed}, with codebooks {step.codebooks}.")
    if failed:
        raise typer.Exit(SOME_FAILED)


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
    _print(report, f"Indexed {count(len(report.indexed), 'video')} in {clock(time.monotonic() - started)}")
    if report.failed or report.problems:
        raise typer.Exit(SOME_FAILED)


def _print(report: IndexReport, opening: str) -> None:
    for video in report.indexed:
        if video.warning:
            warn(f"Warning: {label(video)}: {video.warning}")
    for problem in [*report.problems, *(f"{label(video)}: {video.error}" for video in report.failed)]:
        warn(f"Failed: {problem}")
    parts = [
        opening,
        report.unchanged and f"{report.unchanged:,} already indexed",
        report.failed and f"{len(report.failed):,} failed",
        report.missing and f"{report.missing:,} now missing",
        report.passed_over and f"{count(report.passed_over, 'other file')} passed over",
    ]
    say(", ".join(str(part) for part in parts if part) + ".")
    sys.stdout.flush()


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
        nonlocal started, last_line
        if not progress.videos:  # nothing to do yet, which for a watcher may last for days
            started = last_line = time.monotonic()
        if time.monotonic() - last_line >= _LOG_LINE_SECONDS:
            last_line = time.monotonic()
            warn(_describe(progress, last_line - started))

    yield on_progress
