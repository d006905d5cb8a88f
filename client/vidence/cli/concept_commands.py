"""`concepts add`, `train`, `list` and `remove`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli import progress
from vidence.cli.options import AsJson, Place
from vidence.cli.output import count, print_json, print_table, say, warn
from vidence.client.concept_files import labelled_images, read_vocabulary
from vidence.common.errors import InvalidInput


def add(
    place: Place,
    names: Annotated[list[str] | None, typer.Argument(help="Such as 'hurling stick'.")] = None,
    description: Annotated[str, typer.Option(help="What a picture of it shows. Default: the name.")] = "",
    file: Annotated[
        Path | None, typer.Option(help="A name on each line, or a CSV of names and descriptions.")
    ] = None,
) -> None:
    """Add concepts by name, and find them in the library with no new decoding."""
    if description and len(names or ()) != 1:
        raise InvalidInput("--description goes with exactly one name.")
    concepts = (read_vocabulary(file) if file else {}) | dict.fromkeys(names or (), description)
    with place.connect() as client, progress.reindexing() as show:
        client.add_concepts(concepts, on_progress=show)
    say(f"Added {count(len(concepts), 'concept')}.")


def train(
    place: Place,
    folder: Annotated[
        Path, typer.Argument(help="Holds one folder of images for each concept, named after it.")
    ],
) -> None:
    """Train concepts from labelled images, and find them in the library with no new decoding."""
    images = labelled_images(folder)
    with place.connect() as client, progress.reindexing() as show:
        problems = client.train_concepts(images, on_progress=show)
    for problem in problems:
        warn(f"Left out: {problem}")
    used = sum(map(len, images.values())) - len(problems)
    say(f"Trained {count(len(images), 'concept')} from {count(used, 'image')}.")


def list_concepts(
    place: Place,
    every: Annotated[bool, typer.Option("--all", help="The model's concepts too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the library's own concepts."""
    with place.connect() as client:
        concepts = [concept for concept in client.concepts() if every or concept.own]
    if as_json:
        for concept in concepts:
            print_json(concept)
    elif concepts:
        print_table(
            [
                (it.name, f"trained from {count(it.images, 'image')}" if it.images else it.description)
                for it in concepts
            ]
        )
    else:
        warn("The library has no concepts of its own: add some with 'vidence concepts add NAME'.")


def remove(place: Place, names: Annotated[list[str], typer.Argument()]) -> None:
    """Remove concepts of the library's own, and the images that they were trained from."""
    with place.connect() as client, progress.reindexing() as show:
        client.remove_concepts(*names, on_progress=show)
    say(f"Removed {count(len(names), 'concept')}.")


COMMANDS: dict[str, Callable[..., None]] = {
    "add": add,
    "train": train,
    "list": list_concepts,
    "remove": remove,
}
