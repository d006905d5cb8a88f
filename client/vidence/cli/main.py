"""The list of commands, and the one place where errors become sentences."""

import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from vidence.cli import (
    alert_commands,
    camera_commands,
    concept_commands,
    eval_command,
    event_commands,
    export_command,
    fetch_command,
    index_commands,
    library_commands,
    maintenance_commands,
    moment_commands,
    options,
    retention_commands,
    search_command,
    serve_command,
    transcript_command,
    webhook_commands,
)
from vidence.cli.option_groups import with_option_groups
from vidence.cli.output import say, warn
from vidence.common.errors import VidenceError

# Under their headings in --help.
_COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Add videos": {
        "index": index_commands.index,
        "upload": index_commands.upload,
        "retry": index_commands.retry,
        "describe": index_commands.describe,
    },
    "Find": {
        "search": search_command.search,
        "moments": moment_commands.moments,
        "clip": moment_commands.clip,
        "timeline": moment_commands.timeline,
        "duplicates": search_command.duplicates,
        "methods": search_command.methods,
        "eval": eval_command.evaluate,
    },
    "Browse and edit": {
        "list": library_commands.list_videos,
        "show": library_commands.show,
        "transcript": transcript_command.transcript,
        "status": library_commands.status,
        "changes": library_commands.changes,
        "export": export_command.export,
        "tag": library_commands.tag,
        "date": library_commands.date,
        "remove": library_commands.remove,
        "pin": retention_commands.pin,
        "unpin": retention_commands.unpin,
    },
    "Serve and maintain": {
        "serve": serve_command.serve,
        "retention": retention_commands.retention,
        "reindex": maintenance_commands.reindex,
        "backup": maintenance_commands.backup,
        "restore": maintenance_commands.restore,
        "erase-customer": library_commands.erase_customer,
        "doctor": maintenance_commands.doctor,
        "fetch-models": fetch_command.fetch_models,
    },
}
_GROUPS = {
    "events": (
        "Save searches under a name, refine them, and follow their matches.",
        event_commands.COMMANDS | alert_commands.COMMANDS | {"label": eval_command.label},
    ),
    "concepts": ("Teach the library concepts of your own.", concept_commands.COMMANDS),
    "cameras": ("Record live cameras, and get their alerts in seconds.", camera_commands.COMMANDS),
    "webhooks": ("Have alerts or changes posted to other programs.", webhook_commands.COMMANDS),
}
_GROUP_HEADINGS = {"cameras": "Add videos", "webhooks": "Serve and maintain"}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"vidence {version('vidence')}")
        raise typer.Exit


def _before_command(
    place: options.Place,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find events in video by what is seen in it."""
    options.before_command[0] = place


class _Notices(logging.Handler):
    """Shows a person the log lines that are meant for one, and all of them with VIDENCE_DEBUG."""

    def emit(self, record: logging.LogRecord) -> None:
        if os.environ.get("VIDENCE_DEBUG"):
            print(self.format(record), file=sys.stderr)
        elif record.levelno >= logging.WARNING or hasattr(record, "notice"):
            warn(record.getMessage())


def run() -> None:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(with_option_groups(_before_command))
    for heading, commands in _COMMANDS.items():
        for name, command in commands.items():
            app.command(name, rich_help_panel=heading)(with_option_groups(command))
    for group, (summary, commands) in _GROUPS.items():
        members = typer.Typer(no_args_is_help=True, help=summary)
        app.add_typer(members, name=group, rich_help_panel=_GROUP_HEADINGS.get(group, "Find"))
        for name, command in commands.items():
            members.command(name)(with_option_groups(command))
    logging.getLogger("vidence").addHandler(_Notices())
    logging.getLogger("vidence").setLevel(logging.INFO)
    # Whatever the locale, or a run or a CSV file would name videos that the library does not have.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except Exception as error:
        if os.environ.get("VIDENCE_DEBUG"):
            raise
        warn(f"Error: {_sentence(error)}")
        sys.exit(1)


def _sentence(error: Exception) -> str:
    if isinstance(error, VidenceError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    return f"Vidence hit a bug ({error!r}). Set VIDENCE_DEBUG=1 to see where."
