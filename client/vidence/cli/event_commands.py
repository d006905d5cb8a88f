"""`events save`, `judge`, `edit`, `list`, `show`, `clusters` and `delete`."""

import textwrap
from collections.abc import Callable
from typing import Annotated

import typer

from vidence.cli.options import AsJson, Place
from vidence.cli.output import count, print_json, print_table, say, warn
from vidence.cli.query_options import Like, Subject, Unlike
from vidence.cli.retention_commands import describe_length
from vidence.client import Event, Filter, Judgment
from vidence.common.errors import InvalidInput

Name = Annotated[str, typer.Argument(help="The event's name.", show_default=False)]
Threshold = Annotated[
    float | None, typer.Option(metavar="P", help="Alert from this probability, 0.2 to 1. At first 0.5.")
]
Quiet = Annotated[
    str | None, typer.Option(metavar="TIME", help="Raise no alert this soon after another, such as 5m.")
]


def save(
    place: Place,
    name: Name,
    subject: Subject,
    where: Filter,
    threshold: Threshold = None,
    quiet: Quiet = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite an event of this name.")] = False,
) -> None:
    """Keep words and examples under a name, for 'search --event NAME' and alerts. Filters narrow alerts."""
    with place.connect() as client:
        event = client.save_event(
            name,
            subject.text(),
            **subject.arguments(),
            replace=replace,
            threshold=threshold,
            quiet=quiet,
            where=where,
        )
    say(f"Saved {event.name}, with {_examples(event)}.")


def judge(
    place: Place,
    name: Name,
    like: Like = None,
    unlike: Unlike = None,
    forget: Annotated[list[str] | None, typer.Option(metavar="X", help="Drop what is said of X.")] = None,
) -> None:
    """Refine an event. What is said of a video replaces what was said of it before."""
    if not (like or unlike or forget):
        raise InvalidInput("Give a judgment with --like, --unlike or --forget.")
    with place.connect() as client:
        event = client.judge(name, like=like or (), unlike=unlike or (), forget=forget or ())
    say(f"{event.name} now has {_examples(event)}.")


def edit(
    place: Place,
    name: Name,
    where: Filter,
    threshold: Threshold = None,
    quiet: Quiet = None,
    no_filter: Annotated[
        bool, typer.Option("--no-filter", help="Match it against every video again.")
    ] = False,
    rename: Annotated[str | None, typer.Option(metavar="NAME", help="Give it this name.")] = None,
    words: Annotated[str | None, typer.Option(metavar="TEXT", help="Replace its words.")] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Replace what must not be seen. '' clears it.")
    ] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="Replace its method.")] = None,
    like: Like = None,
    unlike: Unlike = None,
    withdraw: Annotated[
        list[str] | None, typer.Option(metavar="X", help="Take back one judgment, as 'events show' lists it.")
    ] = None,
) -> None:
    """Change a part of an event. New moments join its others of the same video. Filters replace its own."""
    new_filter = where if no_filter or where != Filter() else None
    if all(
        it is None
        for it in (rename, words, without, method, like, unlike, withdraw, threshold, quiet, new_filter)
    ):
        raise InvalidInput("Say what to change, for example with --rename, --words or --like.")
    with place.connect() as client:
        event = client.edit_event(
            name,
            new_name=rename,
            text=words,
            method=method,
            without=without,
            like=like or (),
            unlike=unlike or (),
            withdraw=withdraw or (),
            threshold=threshold,
            quiet=quiet,
            where=new_filter,
        )
    say(f"Saved {event.name}, with {_examples(event)}.")


def list_events(place: Place, as_json: AsJson = False) -> None:
    """List the saved events."""
    with place.connect() as client:
        events = client.events()
    if not events:
        warn("No event is saved yet.")
    if as_json:
        for event in events:
            print_json(event)
    else:
        print_table(
            [
                (
                    it.name,
                    _examples(it),
                    textwrap.shorten(it.text, 60, placeholder="…"),
                    f"Cannot run: {it.problem}" if it.problem else "",
                )
                for it in events
            ]
        )


def show(place: Place, name: Name, as_json: AsJson = False) -> None:
    """Show an event's words and judgments."""
    with place.connect() as client:
        event = client.event(name)
    if as_json:
        print_json(event)
        return
    rows = [("name", event.name), ("method", event.method or "auto")]
    rows += [("cannot run", event.problem)] if event.problem else []
    rows += [("words", line) for line in event.text.splitlines() if line]
    rows += [("without", words) for words in event.without]
    rows += [("threshold", f"{event.threshold:g}")]
    rows += [("quiet", describe_length(event.quiet_seconds))] if event.quiet_seconds else []
    rows += [("filter", f"{tag}={value}") for tag, value in event.where.tags.items()]
    rows += [("filter", f"{key} {it}") for key, it in vars(event.where).items() if it and key != "tags"]
    for verdict, judgments in (("like", event.like), ("unlike", event.unlike)):
        for it in judgments:
            origin = f"id {it.video_id}" if it.video_id else "outside file"
            rows.append((verdict, f"{_as_typed(it)}  ({origin})"))
    print_table(rows)


def clusters(place: Place, name: Name, as_json: AsJson = False) -> None:
    """Show the groups into which quick rejection sorts an event's negative moments."""
    with place.connect() as client:
        found = client.negative_clusters(name)
    if not found:
        warn(f"{name} has no negative example: add some with 'vidence events judge --unlike'.")
    for cluster in found:
        if as_json:
            print_json(cluster)
        else:
            say(f"{count(len(cluster.members), 'moment')}: {', '.join(cluster.concepts)}")
            print_table([("", _as_typed(it)) for it in cluster.members])


def delete(place: Place, name: Name) -> None:
    """Delete an event and its judgments. No video is touched."""
    with place.connect() as client:
        client.delete_event(name)
    say(f"Deleted {name}.")


def _as_typed(judgment: Judgment) -> str:
    times = [
        f"{round(it, 3):.10g}" for it in (judgment.start_seconds, judgment.end_seconds) if it is not None
    ]
    return f"{judgment.name}@{'-'.join(times)}" if times else judgment.name


def _examples(event: Event) -> str:
    return f"{count(len(event.like), 'positive example')} and {len(event.unlike):,} negative"


COMMANDS: dict[str, Callable[..., None]] = {
    "save": save,
    "judge": judge,
    "edit": edit,
    "list": list_events,
    "show": show,
    "clusters": clusters,
    "delete": delete,
}
