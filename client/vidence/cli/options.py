"""Options that several commands share."""

import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli.output import warn
from vidence.client import Client, Filter
from vidence.client.references import wire_text
from vidence.client.values import Quality, State, as_date
from vidence.common.errors import InvalidInput

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
AtQuality = Annotated[Quality, typer.Option(case_sensitive=False, help="How many moments to keep.")]

_option_for_place = functools.partial(typer.Option, rich_help_panel="Library", show_default=False)
_option_for_filter = functools.partial(typer.Option, rich_help_panel="Filters", show_default=False)


@dataclass(frozen=True)
class Place:
    """Where the library is."""

    library: Annotated[Path | None, _option_for_place(help="The data folder. Default: VIDENCE_LIBRARY.")] = (
        None
    )
    server: Annotated[
        str | None, _option_for_place(help="A gateway's HOST:PORT. Default: VIDENCE_SERVER.")
    ] = None

    def or_global(self) -> "Place":
        """These options may also stand before the command's name."""
        return self if self.library or self.server else before_command[0]

    def arguments(self) -> list[str]:
        """What another command needs to reach the same library."""
        return [f"--{name}={value}" for name, value in vars(self.or_global()).items() if value]

    def connect(self) -> Client:
        place = self.or_global()
        if place.library and place.server:
            raise InvalidInput("Give either --library or --server, not both.")
        if place.library and not _holds_library(place.library):
            warn(f"There is no library at {place.library} yet, so a new one is made there.")
        return Client(place.library, server=place.server)


before_command = [Place()]


def _holds_library(folder: Path) -> bool:
    return bool(os.environ.get("VIDENCE_CATALOG_URL")) or os.path.exists(
        os.path.expanduser(folder / "catalog.sqlite")
    )


def parse_tags(pairs: Iterable[str] | None) -> dict[str, str]:
    tags: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, value = map(str.strip, wire_text(pair).partition("="))
        if not (name and equals):
            raise InvalidInput(f"'{pair}' is not a tag: write it as NAME=VALUE.")
        if tags.setdefault(name, value) != value:
            raise InvalidInput(f"The tag '{name}' is given twice, and a video has one value for each tag.")
    return tags


def filters(
    tag: Annotated[list[str] | None, _option_for_filter(metavar="NAME=VALUE", help="Has this tag.")] = None,
    under: Annotated[str | None, _option_for_filter(metavar="PATH", help="Lies under this folder.")] = None,
    state: Annotated[State | None, _option_for_filter(case_sensitive=False, help="Is in this state.")] = None,
    min_duration: Annotated[
        float | None, _option_for_filter(metavar="SECONDS", min=0, help="Is at least this long.")
    ] = None,
    max_duration: Annotated[
        float | None, _option_for_filter(metavar="SECONDS", min=0, help="Is at most this long.")
    ] = None,
    after: Annotated[
        str | None,
        _option_for_filter(
            metavar="DATE", help="Was recorded then or later: 2024-12-31T18:30, yesterday, 7d."
        ),
    ] = None,
    before: Annotated[str | None, _option_for_filter(metavar="DATE", help="Was recorded earlier.")] = None,
    undated: Annotated[bool, _option_for_filter("--undated", help="Has no recording date.")] = False,
) -> Filter:
    return Filter(
        tags=parse_tags(tag),
        under=under,
        state=state,
        min_duration_seconds=min_duration,
        max_duration_seconds=max_duration,
        recorded_after=as_date(after),
        recorded_before=as_date(before),
        undated=undated,
    )


def none_passes(noun: str = "video") -> str:
    return f"No {noun} passes the filters."
