"""What can be set in a method such as "microshot:neighbours=256,reject=2"."""

from typing import Literal

from pydantic import Field

from vidence.common.method_options import MethodOptions


class Options(MethodOptions):
    neighbours: int = Field(128, ge=1, le=2_000)  # P
    offered: int = Field(10, ge=1, le=10**6)  # N
    # Whether a video gets only its nearest microshot's vote for each mark, or as in the paper all of them.
    votes: Literal["nearest", "all"] = "nearest"
    temperature: float = Field(0.1, ge=0.005, le=100)
    crowding: float = Field(1, ge=0, le=2)
    exact: bool = False
    # Quick rejection: how many microshots of each video to test, with zero for none.
    reject: int = Field(0, ge=0, le=2)
    clusters: int = Field(5, ge=1, le=100)  # S
    # The share of a one-class SVM's boundary that a microshot must reach to count as scoring high.
    strictness: float = Field(0.7, gt=0, le=2)
