"""The options that say what to look for, which `search`, `moments` and `events` share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypedDict

import typer

from vidence.client import Example, Step
from vidence.common.query.conditions import spelt
from vidence.common.sources.typed_files import read_text
from vidence.common.sources.walk import is_media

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
    typer.Option(metavar="STEP", help="What must follow: words, a file, like:X, event:NAME or said:WORDS."),
]
Within = Annotated[float | None, typer.Option(metavar="SECONDS", help="The longest gap between steps.")]


class _Arguments(TypedDict):
    like: list[str]
    unlike: list[str]
    without: list[str]
    said: list[str]
    written: list[str]
    heard: list[str]
    method: str


@dataclass(frozen=True)
class Subject:
    """Words and examples, and the method that ranks by them."""

    words: Annotated[
        list[str] | None, typer.Argument(help="What is seen, said, written or heard.", show_default=False)
    ] = None
    kit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read the words from a file, such as an event kit.")
    ] = None
    like: Like = None
    unlike: Unlike = None
    without: Annotated[
        list[str] | None, typer.Option(metavar="WORDS", help="What must not be seen, in any language.")
    ] = None
    said: Annotated[list[str] | None, typer.Option(metavar="WORDS", help="Words that must be spoken.")] = None
    written: Annotated[
        list[str] | None, typer.Option(metavar="WORDS", help="Words that must be on screen.")
    ] = None
    heard: Annotated[
        list[str] | None, typer.Option(metavar="SOUND", help="A sound that must be heard, in English.")
    ] = None
    method: Method = ""

    def text(self) -> str:
        return "\n\n".join(
            filter(None, [" ".join(self.words or ()), read_text(self.kit) if self.kit else ""])
        )

    def arguments(self) -> _Arguments:
        """As the client takes them beside the text."""
        return {
            "like": self.like or [],
            "unlike": self.unlike or [],
            "without": self.without or [],
            "said": self.said or [],
            "written": self.written or [],
            "heard": self.heard or [],
            "method": self.method,
        }


def step_of(text: str) -> Step:
    kind, colon, rest = text.partition(":")
    if colon and kind == "event":
        return Step(event=rest)
    if colon and kind == "like":
        return Step(like=rest)
    if colon and kind in {"said", "written", "heard"} and '"' not in rest:
        return Step(spelt("", **{kind: [rest]}))
    source = str(Example.parse(text).source)
    is_file = is_media(os.fsencode(source)) or (Path(source).suffix and os.path.isfile(source))
    return Step(like=text) if is_file else Step(text)
