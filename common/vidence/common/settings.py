"""Everything that an operator can set, each as VIDENCE_<NAME> in the environment. See docs/settings.md."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from vidence.common import urls
from vidence.common.errors import InvalidInput
from vidence.common.machine import usable_cores


def _split(separator: str) -> BeforeValidator:
    return BeforeValidator(
        lambda value: (
            [part.strip() for part in value.split(separator) if part.strip()]
            if isinstance(value, str)
            else value
        )
    )


def _shaped(pattern: str, in_words: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.DOTALL):
            raise ValueError(f"it must be {in_words}")
        return value

    return AfterValidator(check)


def _url(*starts: str) -> AfterValidator:
    return _shaped(f"({'|'.join(starts)}).*", f"a URL that starts with {' or '.join(starts)}")


def _checked_nats_servers(value: str) -> str:
    urls.split_nats_servers(value)
    return value


ServerUrl = Annotated[str, AfterValidator(urls.with_escaped_credentials)]
NatsUrls = Annotated[str, AfterValidator(_checked_nats_servers)]
HostPattern = Annotated[str, AfterValidator(urls.checked_host_pattern)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Address = Annotated[str, _shaped(r"\S+:\d{1,5}", "HOST:PORT, such as 127.0.0.1:8484")]
Token = Annotated[str, _shaped("[!-~]+", "plain ASCII with no spaces")]
# Several, so that a token can be changed with no gap.
Tokens = Annotated[tuple[Token, ...], NoDecode, _split(","), Field(repr=False)]
# "a,b;c,d" is two shards of two replicas each.
Replicas = Annotated[tuple[Address, ...], _split(","), Field(min_length=1)]
Shards = Annotated[tuple[Replicas, ...], NoDecode, _split(";"), Field(min_length=1)]


class ConfinedToken(BaseModel, frozen=True, extra="forbid"):
    token: Token = Field(repr=False)
    tag: Annotated[str, _shaped("[^=]+=.+", "NAME=VALUE")]
    write: bool = False


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VIDENCE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    library: Folder = Field(default_factory=lambda: platformdirs.user_data_path("vidence") / "library")
    model_cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("vidence") / "models")
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: PositiveInt = Field(default_factory=usable_cores)
    # What a video gains unless a request chooses. Empty means all.
    tracks: Annotated[tuple[str, ...], NoDecode, _split(",")] = ()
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
    # Cameras are not recorded while the blobs' disk has less room than this.
    min_free_bytes: PositiveInt = 2**30

    # Each of these replaces what the library folder, or the process's own memory, would hold.
    catalog_url: Annotated[ServerUrl, _url("postgresql://", "postgres://")] | None = Field(None, repr=False)
    blobs_url: Annotated[ServerUrl, _url("s3://", "file:///")] | None = Field(None, repr=False)
    nats_url: Annotated[NatsUrls, _url("nats://", "tls://")] | None = Field(None, repr=False)
    redis_url: Annotated[ServerUrl, _url("redis://", "rediss://", "unix://")] | None = Field(None, repr=False)
    # Starts every NATS subject and Redis key, so that libraries can share those servers.
    namespace: Annotated[str, _shaped("[A-Za-z0-9_-]+", "letters, digits, _ and -")] = "vidence"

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

    source_roots: Annotated[tuple[ServerUrl, ...], NoDecode, _split(",")] = Field((), repr=False)
    # Those that a remote operator may name as a camera or a webhook.
    allowed_hosts: Annotated[tuple[HostPattern, ...], NoDecode, _split(",")] = ()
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

    @property
    def blobs_folder(self) -> Path | None:
        """Where the blobs are, unless they are in S3."""
        if self.blobs_url is None:
            return self.library / "blobs"
        return Path(unquote(urlsplit(self.blobs_url).path)) if self.blobs_url.startswith("file:") else None

    def addresses(self, service: str) -> tuple[tuple[str, ...], ...]:
        shards: tuple[tuple[str, ...], ...] = getattr(self, f"{service}_addresses")
        return shards


def load_settings(**overrides: Any) -> Settings:
    """Read the environment. An override of None is no override."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        setting, last = str(problem["loc"][0]).upper(), problem["loc"][-1]
        # Only a known key is shown, because another may be a token in the wrong place.
        field = f" at '{last}'" if last in ConfinedToken.model_fields else ""
        cause = problem["msg"].removeprefix("Value error, ")
        raise InvalidInput(f"VIDENCE_{setting} is not valid{field}: {cause}.") from None
    except SettingsError:
        example = '[{"token": "…", "tag": "customer=acme", "write": true}]'
        raise InvalidInput(f"VIDENCE_CONFINED_TOKENS must be JSON such as {example}.") from None
