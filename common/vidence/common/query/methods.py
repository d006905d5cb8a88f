"""The table of ranking methods, and the settings that follow a name, as in "mrf:form=boolean,alpha=0.2"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from vidence.common.errors import InvalidInput

DEFAULT = "auto"


@dataclass(frozen=True)
class Method:
    description: str
    # Its class in `vidence.ranker.methods`. A method with none votes, in the microshot service.
    ranker: str = ""
    needs_words: bool = False
    needs_examples: bool = True


METHODS = {
    "auto": Method("The best blend for the kind of query.", "auto.Auto", needs_examples=False),
    "best-frame": Method(
        "The cosine of the words with each video's best microshot, exactly.",
        "best_frame.BestFrame",
        needs_words=True,
        needs_examples=False,
    ),
    "bag": Method("The words' concepts, each on its own.", "mrf.Bag", needs_words=True, needs_examples=False),
    "mrf": Method(
        "The words' concepts: alone, in one frame, and one after the other.",
        "mrf.Mrf",
        needs_words=True,
        needs_examples=False,
    ),
    "learned-bag": Method("The bag of concepts, with weights learned from examples.", "mrf.LearnedBag"),
    "learned-mrf": Method("The MRF, with weights learned from examples.", "mrf.LearnedMrf"),
    "svm": Method("An intersection-kernel SVM.", "svms.Svm"),
    "svm-rank": Method("A linear, pairwise SVM.", "svms.SvmRank"),
    "one-exemplar": Method("An SVM for each example, with the SVM of them all.", "svms.OneExemplar"),
    "fusion": Method("The mean of the SVMs of several descriptors.", "svms.Fusion"),
    "microshot": Method(
        "Votes from the microshots nearest to each mark, in which a later mark counts for more."
    ),
    "bl-a": Method("Votes from all of the examples' microshots."),
    "bl-b": Method("Votes from five typical microshots of each example."),
}


def parse(specification: str) -> tuple[str, dict[str, str]]:
    """Split a method's specification into its name and its settings."""
    name, _, listed = "".join(specification.lower().split()).partition(":")
    name = name or DEFAULT
    if name not in METHODS:
        raise InvalidInput(f"'{name}' is no method: choose from {', '.join(METHODS)}.")
    settings: dict[str, str] = {}
    for pair in filter(None, listed.split(",")):
        setting, _, value = pair.partition("=")
        if not (setting and value) or settings.setdefault(setting.replace("-", "_"), value) != value:
            raise InvalidInput(f"'{pair}' is not a setting: give each once, as in '{name}:NAME=VALUE'.")
    return name, settings


def check_fit(name: str, *, has_words: bool, has_examples: bool) -> None:
    if not (has_words or has_examples):
        raise InvalidInput("The query is empty: say in words what to look for, or give a positive example.")
    if METHODS[name].needs_words and not has_words:
        raise InvalidInput(f"The method '{name}' needs words.")
    if METHODS[name].needs_examples and not has_examples:
        raise InvalidInput(f"The method '{name}' needs a positive example.")


class MethodOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, method: str, settings: Mapping[str, str]) -> Self:
        try:
            return cls.model_validate(dict(settings))
        except ValidationError as error:
            problem = error.errors()[0]
            setting = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields) or "none"
                raise InvalidInput(
                    f"The method '{method}' has no setting '{setting}'. It has: {known}."
                ) from None
            raise InvalidInput(
                f"The setting '{setting}' of '{method}' is not valid: {problem['msg']}."
            ) from None
