"""Checks what a request looks for, and reads it into steps."""

import dataclasses
from collections.abc import Sequence

from vidence.common import limits
from vidence.common.errors import InvalidInput
from vidence.common.query import conditions, methods, negation
from vidence.common.tracks.letters import letters_of
from vidence.gateway import validation
from vidence.gateway.catalog import events
from vidence.gateway.context import Library
from vidence.gateway.search import examples, footage
from vidence.gateway.search.query import Step
from vidence.v1 import search_pb2 as api

_METHOD_CHARACTERS = 1_000


@dataclasses.dataclass(frozen=True)
class Wish:
    """A step as it was asked for, before its footage is read."""

    text: str
    without: Sequence[str]
    judgments: Sequence[events.Judgment]
    method: str = ""

    def tidied(self) -> "Wish":
        """The same with its words tidied. Line breaks stay, because they part the sections of a kit."""
        lines = [" ".join(line.split()) for line in self.text.splitlines()]
        validation.check_text("The query text", " ".join(lines), limits.QUERY_CHARACTERS)
        validation.check_text("The method", self.method, _METHOD_CHARACTERS)
        without = list(dict.fromkeys(" ".join(it.split()) for it in self.without if it.strip()))
        for words in without:
            validation.check_text("What is to be left out", words, limits.NAME_CHARACTERS)
        return dataclasses.replace(self, text="\n".join(lines).strip(), without=without)

    def check_fit(self) -> None:
        wanted, unwanted = self.words()
        if len(unwanted) > limits.WITHOUT:
            raise InvalidInput(
                f"{len(unwanted):,} things are to be left out, and the limit is {limits.WITHOUT}."
            )
        method, _ = methods.parse(self.method)
        _check_conditions(asked := conditions.read(self.text)[1], method)
        methods.check_fit(
            method,
            has_words=bool(wanted or asked or (unwanted and method == methods.DEFAULT)),
            has_examples=any(it.relevant for it in self.judgments),
        )

    def words(self) -> tuple[str, list[str]]:
        """The text for what must be seen, and those for what must not."""
        reading = negation.read(conditions.read(self.text)[0])
        return reading.wanted, list(dict.fromkeys([*reading.unwanted, *self.without]))

    def read(self, library: Library, *, keep: bool = False) -> Step:
        found = list(zip(self.judgments, footage.read_all(library, self.judgments, keep=keep), strict=True))
        like, unlike = ([it for judgment, it in found if judgment.relevant is side] for side in (True, False))
        return Step(self.text, *self.words(), like, unlike)


def wishes_of(library: Library, request: api.SearchRequest) -> list[Wish]:
    """What the request itself rules out holds for every step. What a saved event does holds for its own."""
    _check(request)
    wishes = []
    steps: list[api.SearchRequest | api.Step] = [request, *request.then]
    for step in steps:
        text, without, method = step.text, list(request.without), request.method * (step is request)
        judgments = examples.judgments(library, step.like, request.unlike)
        if step.event:
            with library.catalog.reading() as connection:
                event = events.get(connection, step.event)
                judgments = examples.revised(events.read_judgments(connection, event.key), judgments)
            # Conditions alone narrow the event down, and other words replace its own.
            text = text if conditions.read(text)[0].strip() else f"{event.text} {text}"
            method = method or event.method
            without = without or event.without
        wishes.append(Wish(text, without, judgments, method).tidied())
        wishes[-1].check_fit()
    return wishes


def notes_on(steps: Sequence[Step]) -> list[str]:
    """Say how each negation was read, so that a wrong reading shows."""
    return [
        f"Read as {f'“{it.text}”' if it.text else 'the examples' if it.like else 'anything'}, "
        f"without {' or '.join(f'“{words}”' for words in it.without)}."
        for it in steps
        if it.without
    ]


def _check_conditions(asked: Sequence[conditions.Condition], method: str) -> None:
    if len(asked) > limits.CONDITIONS:
        raise InvalidInput(
            f"The query has {len(asked):,} quoted parts, and the limit is {limits.CONDITIONS}."
        )
    for condition in asked:
        name = f"What is to be {condition.prefix or 'said or written'}"
        validation.check_text(name, condition.words, limits.NAME_CHARACTERS)
        if not letters_of(condition.words):
            raise InvalidInput(f"{name} has no letters or digits.")
        if method != methods.DEFAULT:
            raise InvalidInput(
                f"The method '{method}' knows only the picture: use '{methods.DEFAULT}' for words in quotes, "
                "and for what is said, written or heard."
            )


def _check(request: api.SearchRequest) -> None:
    if not 0 <= request.min_probability <= 1:
        raise InvalidInput(
            f"The minimum probability is {request.min_probability:g}, and must be from 0 to 1."
        )
    if len(request.then) >= limits.STEPS:
        raise InvalidInput(f"There are {len(request.then) + 1:,} steps, and the limit is {limits.STEPS}.")
    if request.HasField("within_seconds"):
        if not request.then:
            raise InvalidInput("A window limits the gap between steps, but the search has only one step.")
        if not request.within_seconds > 0:
            raise InvalidInput(
                f"The window is {request.within_seconds:g} seconds, and must be more than zero. "
                "Leave it out to allow any gap."
            )
    for number, step in enumerate(request.then, 2):
        if not (step.text.strip() or step.like or step.event):
            raise InvalidInput(f"Step {number} is empty: give it words, an example or a saved event.")
