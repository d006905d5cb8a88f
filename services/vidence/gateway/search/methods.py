"""The methods that a search can ask for, and where each is routed."""

from dataclasses import dataclass

from vidence.common.errors import InvalidInput
from vidence.gateway import validation
from vidence.gateway.search import described, microshot_route, ranker_route
from vidence.gateway.search.query import Route

DEFAULT = "auto"
_SPECIFICATION_CHARACTERS = 1_000

RANKING = described.route(ranker_route.page)
VOTING = described.route(microshot_route.page)


@dataclass(frozen=True)
class Method:
    description: str
    route: Route = RANKING
    needs_words: bool = False
    needs_examples: bool = False


METHODS = {
    "auto": Method("The best blend for the kind of query."),
    "bag": Method("The words' concepts, each on its own.", needs_words=True),
    "mrf": Method("The words' concepts: alone, in one frame, and one after the other.", needs_words=True),
    "learned-bag": Method("The bag of concepts, with weights learned from examples.", needs_examples=True),
    "learned-mrf": Method("The MRF, with weights learned from examples.", needs_examples=True),
    "svm": Method("An intersection-kernel SVM.", needs_examples=True),
    "svm-rank": Method("A linear, pairwise SVM.", needs_examples=True),
    "one-exemplar": Method("An SVM for each example, with the SVM of them all.", needs_examples=True),
    "fusion": Method("The mean of the SVMs of several descriptors.", needs_examples=True),
    "microshot": Method(
        "Votes from the microshots nearest to each mark, in which a later mark counts for more.",
        VOTING,
        needs_examples=True,
    ),
    "bl-a": Method("Votes from all of the examples' microshots.", VOTING, needs_examples=True),
    "bl-b": Method("Votes from five typical microshots of each example.", VOTING, needs_examples=True),
}


def parse(specification: str) -> tuple[str, dict[str, str]]:
    """The name and the settings in a text such as "mrf:form=boolean,alpha=0.2"."""
    validation.check_text("The method", specification, _SPECIFICATION_CHARACTERS)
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
