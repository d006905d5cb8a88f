"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from vidence.cli.options import Place
from vidence.cli.output import count, say
from vidence.client import Filter
from vidence.client.moment_calls import new_file
from vidence.common.errors import InvalidInput


def export(
    place: Place,
    where: Filter,
    file: Annotated[Path, typer.Argument(help="A new .npz file.")],
    videos: Annotated[list[str] | None, typer.Argument(help="Ids, names or paths. Default: all.")] = None,
) -> None:
    """Write the embeddings, times and concept scores of videos for NumPy."""
    if file.suffix.lower() != ".npz":
        raise InvalidInput(f"{file} must end in .npz.")
    new_file(file)
    with place.connect() as client:
        features = client.features(*videos or (), where=where)
    features.save(file)
    microshots = count(len(features.seconds), "microshot")
    say(f"Wrote {microshots} of {count(len(features.videos), 'video')} to {file}.")
