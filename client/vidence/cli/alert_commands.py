"""`events follow`, `matches` and `answer`."""

import itertools
import sys
from collections.abc import Callable
from typing import Annotated, Literal

import typer

from vidence.cli.options import AsJson, Place
from vidence.cli.output import describe_moment, label, percent, print_json, say, warn
from vidence.client import Client, Match
from vidence.common.errors import NotFound
from vidence.common.query.likely import POSSIBLE

_ID_CHARACTERS = 32

Names = Annotated[list[str] | None, typer.Argument(help="Saved events. Default: all.", show_default=False)]
Least = Annotated[
    float | None, typer.Option(metavar="P", help="All matches from this, 0.2 to 1. Default: the alerts.")
]


def follow(
    place: Place,
    names: Names = None,
    cursor: Annotated[
        int | None,
        typer.Option(min=0, max=2**62, help="Start after this match, or with 0 at the oldest. Default: now."),
    ] = None,
    min_probability: Least = None,
    as_json: AsJson = False,
) -> None:
    """Print each alert of the saved events, until stopped."""
    with place.connect() as client:
        if not (_check_events(client, names) or names):
            warn("No event is saved yet, so nothing will match until one is: see 'vidence events save'.")
        for match in client.follow(*names or (), cursor=cursor, min_probability=min_probability):
            _print(match, as_json)
            sys.stdout.flush()


def matches(
    place: Place,
    names: Names = None,
    limit: Annotated[int, typer.Option(min=1, max=sys.maxsize, help="How many to show.")] = 50,
    min_probability: Least = None,
    as_json: AsJson = False,
) -> None:
    """List the latest matches, the newest first."""
    with place.connect() as client:
        _check_events(client, names)
        found = list(itertools.islice(client.matches(*names or (), min_probability=min_probability), limit))
    if not found:
        warn("No match yet. An event is matched against the videos that are added after it is saved.")
    for match in found:
        _print(match, as_json)


def answer(
    place: Place,
    match: Annotated[str, typer.Argument(help="The number at the start of its line, or its match_id.")],
    verdict: Annotated[
        Literal["yes", "no"], typer.Argument(case_sensitive=False, help="Does it show the event?")
    ],
) -> None:
    """Say whether a match is right. Its event learns from the answer."""
    with place.connect() as client:
        if match.isdecimal() and len(match) < _ID_CHARACTERS:
            numbered = (it for it in client.matches(min_probability=POSSIBLE) if it.cursor <= int(match))
            if not ((found := next(numbered, None)) and found.cursor == int(match)):
                raise NotFound(f"No match has the number {match}: see 'vidence events matches'.")
            match = found.match_id
        answered = client.answer(match, verdict == "yes")
    say(f"{answered.event} now has that moment as a {'positive' if answered.answer else 'negative'} example.")


def _check_events(client: Client, names: list[str] | None) -> bool:
    """Warn of those that cannot run, and say whether any event is saved."""
    events = client.events()
    for event in events:
        if event.problem and event.name in (names or [event.name]):
            warn(f"Warning: the event '{event.name}' cannot run. {event.problem}")
    return bool(events)


def _print(match: Match, as_json: bool) -> None:
    if as_json:
        print_json(match)
    else:
        where = f"{label(match)}  {describe_moment(match)}"
        answered = "" if match.answer is None else f"  (answered {'yes' if match.answer else 'no'})"
        say(f"{match.cursor}  {match.event}  {percent(match.probability)}  {where}{answered}")


COMMANDS: dict[str, Callable[..., None]] = {"follow": follow, "matches": matches, "answer": answer}
