from pathlib import Path

import pytest

from vidence.common.errors import InvalidInput
from vidence.common.settings import Settings, load_settings


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`VIDENCE_{name.upper()}`" not in page] == []


def test_addresses_split_into_shards_and_replicas(monkeypatch):
    monkeypatch.setenv("VIDENCE_RANKER_ADDRESSES", "a:1, b:1; c:1;")
    assert load_settings().addresses("ranker") == (("a:1", "b:1"), ("c:1",))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("WORKERS", "0", "greater than 0"),
        ("LISTEN", "nowhere", "HOST:PORT"),
        ("CATALOG_URL", "mysql://me:secret@db", "postgresql://"),
        ("CONFINED_TOKENS", "secret", "JSON"),
        ("CONFINED_TOKENS", '[{"token": "secret", "tag": "acme"}]', "'tag': it must be NAME=VALUE"),
        ("CONFINED_TOKENS", '[{"token": "secret"}]', "'tag': Field required"),
        ("BLOBS_URL", "s3://key:my@secret/x@bucket", "which @ ends"),
        ("SOURCE_ROOTS", "s3://key:secret,x@bucket", "%2C"),
        ("REDIS_URL", "redis://:secret", "host"),
        ("NATS_URL", "nats://me:secret", "host"),
        ("READ_TOKEN", "my secret", "no spaces"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(monkeypatch, name, value, cause):
    monkeypatch.setenv(f"VIDENCE_{name}", value)
    with pytest.raises(InvalidInput, match=f"VIDENCE_{name}.*{cause}") as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)
