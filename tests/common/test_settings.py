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
    ("name", "value"),
    [
        ("WORKERS", "0"),
        ("LISTEN", "nowhere"),
        ("CATALOG_URL", "mysql://me:secret@db"),
        ("CONFINED_TOKENS", "secret"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(monkeypatch, name, value):
    monkeypatch.setenv(f"VIDENCE_{name}", value)
    with pytest.raises(InvalidInput, match=f"VIDENCE_{name}") as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)
