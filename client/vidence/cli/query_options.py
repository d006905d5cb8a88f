"""The options that say what to look for, which `search` and `events` share."""

from pathlib import Path
from typing import Annotated

import typer

from vidence.common.typed_files import read_text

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


def text_of(words: list[str] | None, kit: Path | None) -> str:
    return "\n\n".join(filter(None, [" ".join(words or ()), read_text(kit) if kit else ""]))
