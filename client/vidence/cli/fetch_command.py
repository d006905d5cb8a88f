"""`fetch-models`."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli.output import say


class BuiltInModel(StrEnum):
    SIGLIP2 = "siglip2"
    SIGLIP = "siglip"
    SPEECH = "speech"
    SOUND = "sound"


class WeightBits(StrEnum):
    SEVEN = "7"
    EIGHT = "8"
    FLOAT = "32"


def fetch_models(
    folder: Annotated[
        Path | None, typer.Argument(file_okay=False, help="Where to put them. Default: the model cache.")
    ] = None,
    model: Annotated[
        list[BuiltInModel] | None,
        typer.Option(help="Repeat it for several. Default: all but siglip, which older libraries use."),
    ] = None,
    bits: Annotated[
        list[WeightBits] | None,
        typer.Option(help="7 for x86 without AVX-512 VNNI, 8 for other CPUs, 32 for CUDA. Default: all."),
    ] = None,
) -> None:
    """Download and build the models now, into a folder that works on a machine with no network."""
    from vidence.common.settings import load_settings  # slow to import, and remote commands need none of it
    from vidence.detector import portable, siglip

    checkpoints = {BuiltInModel.SIGLIP2: siglip.DEFAULT, BuiltInModel.SIGLIP: siglip.FIRST}
    cache = load_settings().model_cache
    target = folder.expanduser().absolute() if folder else cache
    for name in model or [it for it in BuiltInModel if it != BuiltInModel.SIGLIP]:
        if name not in checkpoints:
            say(f"The {name} model is ready ({_size(portable.fetch_track(name, target, cache))}).")
            continue
        for form in bits or WeightBits:
            built = portable.fetch(checkpoints[name], int(form), target, cache)
            say(f"{checkpoints[name].repository} is ready in {form} bits ({_size(built)}).")
    say(f"Use the folder, or a copy of it, with VIDENCE_MODEL_CACHE={shlex.quote(str(target))}")


def _size(folder: Path) -> str:
    return f"{sum(file.stat().st_size for file in folder.iterdir()) / 1e9:.1f} GB"
