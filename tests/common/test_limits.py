from pathlib import Path

import pytest

from vidence.common import limits

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_each_limit_is_documented_with_its_value(name):
    value = getattr(limits, name)
    [row] = [line for line in PAGE.read_text().splitlines() if f"`{name}`" in line]
    assert any(
        f"| {it}" in row
        for it in (
            f"{value:,} ",
            f"{value / 2**20:g} MiB",
            f"{value / 2**30:g} GiB",
            f"{value / 3600:g} hours",
        )
    )
