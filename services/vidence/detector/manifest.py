"""Describes a model folder. docs/models.md says what one holds."""

import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, ValidationError

from vidence.common.errors import InvalidInput
from vidence.common.sources import typed_files


class Manifest(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    model: str = ""
    image_size: Annotated[int, Field(ge=16, le=768)]
    # For a graph that takes floats. They apply to red, green and blue, each from 0 to 1.
    image_mean: tuple[float, float, float] | None = None
    image_std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    # By default, each graph's first output that has one vector for each input.
    image_output: str | None = None
    text_output: str | None = None
    text_tokens: Annotated[int, Field(ge=2, le=4096)] = 77
    padding_token: NonNegativeInt = 0
    # Multiplies cosines before the softmax over concepts.
    logit_scale: PositiveFloat = 100

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json(typed_files.read_text(folder / "manifest.json"))
        except ValidationError as error:
            problem = error.errors()[0]
            field = f" at '{problem['loc'][0]}'" if problem["loc"] else ""
            raise InvalidInput(f"The model's manifest.json is not valid{field}: {problem['msg']}.") from None

    def save(self, folder: Path) -> None:
        (folder / "manifest.json").write_text(json.dumps(self.model_dump(exclude_unset=True), indent=2))
