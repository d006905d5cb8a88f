"""What can be set in a method such as "microshot:neighbours=256,reject=2"."""

from typing import Literal

from pydantic import Field

from vidence.common.errors import InvalidInput
from vidence.common.query.methods import MethodOptions
from vidence.common.tracks.descriptors import DESCRIPTOR_WIDTHS
from vidence.microshot.columns import EMBEDDING


class Options(MethodOptions):
    neighbours: int = Field(128, ge=1, le=2_000)  # P
    offered: int = Field(10, ge=1, le=10**6)  # N
    # Whether a video gets only its nearest microshot's vote for each mark, or as in the paper all of them.
    votes: Literal["nearest", "all"] = "nearest"
    temperature: float = Field(0.1, ge=0.005, le=100)
    crowding: float = Field(1, ge=0, le=2)
    # Several are joined by "+". Late fusion averages their votes, and early fusion joins their vectors.
    descriptor: str = EMBEDDING
    fusion: Literal["late", "early"] = "late"
    exact: bool = False
    # Quick rejection: how many microshots of each video to test, with zero for none.
    reject: int = Field(0, ge=0, le=2)
    clusters: int = Field(5, ge=1, le=100)  # S
    # The share of a one-class SVM's boundary that a microshot must reach to count as scoring high.
    strictness: float = Field(0.7, gt=0, le=2)

    def spaces(self) -> list[list[str]]:
        """The descriptors of each search whose votes are averaged."""
        names, known = sorted(set(self.descriptor.split("+"))), [EMBEDDING, *DESCRIPTOR_WIDTHS]
        for name in set(names) - set(known):
            raise InvalidInput(f"'{name}' is no descriptor: choose from {', '.join(known)}.")
        return [names] if self.fusion == "early" else [[name] for name in names]
