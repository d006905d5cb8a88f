"""`reindex`, `backup`, `restore` and `doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from vidence.cli import progress
from vidence.cli.options import Place
from vidence.cli.output import SOME_FAILED, count, label, say, warn
from vidence.client.values import Quality
from vidence.common import limits


def reindex(
    place: Place,
    model: Annotated[str | None, typer.Option(metavar="FOLDER", help="Your own model, or 'default'.")] = None,
    quality: Annotated[Quality | None, typer.Option(case_sensitive=False, help="For every video.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Switch even if some videos fail.")] = False,
    wait: Annotated[bool, typer.Option(help="Without this, a running server does the work.")] = True,
    status: Annotated[bool, typer.Option("--status", help="Only say how far it has come.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Give it up, and keep the old index.")] = False,
) -> None:
    """Move the library to another model or quality, or resume doing so. Search stays up meanwhile."""
    with place.connect() as client:
        if cancel:
            say("The reindex is cancelled." if client.cancel_reindex() else "No reindex is under way.")
            return
        if not status:
            with progress.reindexing() as show:
                client.reindex(model=model, quality=quality, force=force, wait=wait, on_progress=show)
        if now := client.reindexing():
            say(progress.describe_reindexing(now))
            for failure in now.failures:
                warn(f"Failed: {failure}")
        else:
            totals = client.status()
            videos = count(totals.searchable + totals.missing, "video")
            uses = f"{totals.model} at {quality} quality" if quality else totals.model
            say("No reindex is under way." if status else f"The library of {videos} now uses {uses}.")


def backup(
    place: Place,
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
    replace: Annotated[bool, typer.Option("--replace", help="Write over that file.")] = False,
) -> None:
    """Save the library, even while it is in use. Files that are indexed in place are not copied."""
    with place.connect() as client:
        client.backup(file, replace=replace)
    say(f"Backed the library up to {file} ({file.expanduser().stat().st_size / 1e6:,.1f} MB).")


def restore(
    place: Place,
    file: Annotated[Path, typer.Argument(help="A file that 'vidence backup' wrote.", readable=False)],
    replace: Annotated[bool, typer.Option("--replace", help="Lose what the library holds now.")] = False,
) -> None:
    """Make the library what a backup holds."""
    with place.connect() as client:
        say(f"Restored {count(client.restore(file, replace=replace), 'video')}.")


def doctor(
    place: Place,
    repair: Annotated[bool, typer.Option(help="Rebuild what is damaged.")] = True,
    rebuild_indexes: Annotated[
        bool, typer.Option("--rebuild-indexes", help="Rebuild all, on every host.")
    ] = False,
) -> None:
    """Check the catalog, the records and the indexes, and rebuild what is damaged."""
    with place.connect() as client:
        checkup = client.doctor(repair=repair, rebuild_indexes=rebuild_indexes)
        for finding in checkup.findings:
            say(finding.problem)
        left = sum(not finding.repairing for finding in checkup.findings)
        queued = [finding.video_id for finding in checkup.findings if finding.repairing and finding.video_id]
        for start in range(0, len(queued), limits.NAMED_VIDEOS):
            report = client.retry(*queued[start : start + limits.NAMED_VIDEOS])
            for video in (it for it in report.failed + report.indexed if it.error or it.track_errors):
                warn(f"Failed: {label(video)}: {video.error or video.track_errors[0]}")
                left += 1
    found = len(checkup.findings)
    outcome = f"{count(found, 'problem')}, {found - left:,} repaired" if found else "no problems"
    say(f"Checked {count(checkup.videos, 'video')}: {outcome}.")
    if left:
        raise typer.Exit(SOME_FAILED)
