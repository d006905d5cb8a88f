"""The options that say what to look for, which `search` and `events` share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from vidence.client import Example, Step
from vidence.common.typed_files import read_text
from vidence.common.walk import is_media

Words = Annotated[list[str] | None, typer.Argument(help="What is seen, in English.", show_default=False)]
Kit = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Read the words from a file, such as an event kit.")
]
Like = Annotated[
    list[str] | None,
    typer.Option(metavar="X", help="An example: a library video, any video or image, X@12.5 or X@10-20."),
]
Unlike = Annotated[list[str] | None, typer.Option(metavar="X", help="An example of what is not wanted.")]
Method = Annotated[
    str,
    typer.Option(
        metavar="NAME[:SETTING=VALUE,...]", help="See 'vidence methods'. Default: auto.", show_default=False
    ),
]
Event = Annotated[str, typer.Option(metavar="NAME", help="Run this saved event.", show_default=False)]
MinProbability = Annotated[
    float | None, typer.Option(metavar="P", help="Show only what is at least this probable, from 0 to 1.")
]
Then = Annotated[
    list[str] | None,
    typer.Option(metavar="STEP", help="What must follow: words, a video or image, like:X or event:NAME."),
]
Within = Annotated[float | None, typer.Option(metavar="SECONDS", help="The longest gap between steps.")]


def step_of(text: str) -> Step:
    kind, colon, rest = text.partition(":")
    if colon and kind == "event":
        return Step(event=rest)
    if colon and kind == "like":
        return Step(like=rest)
    source = str(Example.parse(text).source)
    is_file = is_media(os.fsencode(source)) or (Path(source).suffix and os.path.isfile(source))
    return Step(like=text) if is_file else Step(text)


def text_of(words: list[str] | None, kit: Path | None) -> str:
    return "\n\n".join(filter(None, [" ".join(words or ()), read_text(kit) if kit else ""]))
