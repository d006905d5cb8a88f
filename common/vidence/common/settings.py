"""Everything that an operator can set, each as VIDENCE_<NAME> in the environment."""

import os
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from vidence.common.errors import InvalidInput


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VIDENCE_", env_ignore_empty=True, frozen=True)

    library: Path = Field(default_factory=lambda: platformdirs.user_data_path("vidence") / "library")
    model_cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("vidence") / "models")
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: PositiveInt = Field(default_factory=usable_cores)
    shards: PositiveInt = 1
    decode_stall_seconds: PositiveFloat = 60
    max_jobs_in_flight: PositiveInt = 64
    max_upload_bytes: PositiveInt = 64 * 2**30

    @field_validator("library", "model_cache")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()


def load_settings(**overrides: Any) -> Settings:
    """Read the environment. An override of None is no override."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"VIDENCE_{str(problem['loc'][0]).upper()}"
        raise InvalidInput(f"{name} is not valid: {problem['msg']}.") from None
