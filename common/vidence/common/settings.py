"""Everything that an operator can set, each as VIDENCE_<NAME> in the environment. See docs/settings.md."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from vidence.common.errors import InvalidInput


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _split(separator: str) -> BeforeValidator:
    return BeforeValidator(
        lambda value: (
            [part.strip() for part in value.split(separator) if part.strip()]
            if isinstance(value, str)
            else value
        )
    )


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Address = Annotated[str, StringConstraints(pattern=r"^\S+:\d{1,5}$")]
Token = Annotated[str, StringConstraints(pattern=r"^[!-~]+$")]
# Several, so that a token can be changed with no gap.
Tokens = Annotated[tuple[Token, ...], NoDecode, _split(","), Field(repr=False)]
# "a,b;c,d" is two shards of two replicas each.
Replicas = Annotated[tuple[Address, ...], _split(","), Field(min_length=1)]
Shards = Annotated[tuple[Replicas, ...], NoDecode, _split(";"), Field(min_length=1)]


class ConfinedToken(BaseModel, frozen=True, extra="forbid"):
    token: Token = Field(repr=False)
    tag: str = Field(pattern=r"^[^=]+=.+$")
    write: bool = False


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VIDENCE_", env_ignore_empty=True, frozen=True)

    library: Folder = Field(default_factory=lambda: platformdirs.user_data_path("vidence") / "library")
    model_cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("vidence") / "models")
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: PositiveInt = Field(default_factory=usable_cores)
    # Also index the 21 regions of each frame, for the descriptor "pyramid".
    regions: bool = False
    shards: PositiveInt = 1
    decode_stall_seconds: PositiveFloat = 60
    lease_seconds: PositiveFloat = 15
    max_jobs_in_flight: PositiveInt = 128
    max_upload_bytes: PositiveInt = 64 * 2**30
    max_preview_bytes: PositiveInt = 4 * 2**30
    max_mark_bytes: PositiveInt = 2**30
    max_concurrent_requests: PositiveInt = 64
    max_followers: PositiveInt = 256

    # Each of these replaces what the library folder, or the process's own memory, would hold.
    catalog_url: str | None = Field(None, pattern=r"^postgres(ql)?://", repr=False)
    blobs_url: str | None = Field(None, pattern=r"^(s3://|file:///)", repr=False)
    nats_url: str | None = Field(None, pattern=r"^(nats|tls)://", repr=False)
    redis_url: str | None = Field(None, pattern=r"^(rediss?|unix)://", repr=False)
    # Starts every NATS subject and Redis key, so that libraries can share those servers.
    namespace: str = Field("vidence", pattern=r"^[A-Za-z0-9_-]+$")

    # By default a service listens at the first of its own addresses.
    listen: Address | None = None
    http_listen: Address = "127.0.0.1:8484"
    metrics_listen: Address | None = None
    gateway_addresses: Shards = (("127.0.0.1:50051",),)
    decoder_addresses: Shards = (("127.0.0.1:50052",),)
    detector_addresses: Shards = (("127.0.0.1:50053",),)
    encoder_addresses: Shards = (("127.0.0.1:50054",),)
    ranker_addresses: Shards = (("127.0.0.1:50055",),)
    microshot_addresses: Shards = (("127.0.0.1:50056",),)

    source_roots: Annotated[tuple[str, ...], NoDecode, _split(",")] = ()
    read_token: Tokens = ()
    write_token: Tokens = ()
    service_token: Tokens = ()
    confined_tokens: tuple[ConfinedToken, ...] = ()
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_ca: FilePath | None = None

    @property
    def customer_tags(self) -> set[str]:
        """The names of the tags that tokens are confined to."""
        return {token.tag.partition("=")[0] for token in self.confined_tokens}

    def addresses(self, service: str) -> tuple[tuple[str, ...], ...]:
        shards: tuple[tuple[str, ...], ...] = getattr(self, f"{service}_addresses")
        return shards


def load_settings(**overrides: Any) -> Settings:
    """Read the environment. An override of None is no override."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidInput(
            f"VIDENCE_{str(problem['loc'][0]).upper()} is not valid: {problem['msg']}."
        ) from None
    except SettingsError:
        example = '[{"token": "…", "tag": "customer=acme", "write": true}]'
        raise InvalidInput(f"VIDENCE_CONFINED_TOKENS must be JSON such as {example}.") from None
