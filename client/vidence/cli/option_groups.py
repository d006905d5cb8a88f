"""Lets a command take one value in place of a group of options, which Typer cannot do by itself."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from vidence.cli.options import Place, filters
from vidence.cli.query_options import Subject
from vidence.client import Filter

# The parameters of what makes each value are its options.
_MAKERS: dict[object, Callable[..., object]] = {Place: Place, Filter: filters, Subject: Subject}


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    own = inspect.signature(command).parameters.values()
    makers = {it.name: _MAKERS[it.annotation] for it in own if it.annotation in list(_MAKERS)}
    options = {name: inspect.signature(make).parameters for name, make in makers.items()}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        made = {
            name: make(**{option: values.pop(option) for option in options[name]})
            for name, make in makers.items()
        }
        command(**values, **made)

    parameters = [part for it in own for part in options.get(it.name, {it.name: it}).values()]
    run.__signature__ = inspect.Signature([it.replace(kind=it.KEYWORD_ONLY) for it in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {it.name: it.annotation for it in parameters}
    return run
