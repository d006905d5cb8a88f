"""Holds what a caller passes to its annotation, so that a slip is named before protobuf trips over it."""

import dataclasses
import functools
import inspect
import io
import numbers
import os
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import IO, Any, Literal

from vidence.client.references import wire_text
from vidence.common.errors import InvalidInput

_hints = functools.cache(typing.get_type_hints)


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | io.IOBase)


# What each kind is called, and what passes for one. Any other is a class, with instances.
_KINDS: dict[Any, tuple[str, Callable[[Any], bool]]] = {
    types.NoneType: ("None", lambda it: it is None),
    bool: ("True or False", lambda it: it in (True, False)),
    int: ("a whole number", lambda it: isinstance(it, numbers.Integral)),
    float: ("a number", lambda it: isinstance(it, numbers.Real)),
    str: ("text", lambda it: isinstance(it, str)),
    Literal: ("text", lambda it: isinstance(it, str)),
    bytes: ("bytes", lambda it: isinstance(it, bytes)),
    os.PathLike: ("a path", lambda it: isinstance(it, os.PathLike)),
    IO: ("a binary file", lambda it: hasattr(it, "seek")),
    Callable: ("a function", callable),
    Mapping: ("a mapping", lambda it: isinstance(it, Mapping)),
    Iterable: ("a list", _is_collection),
}


def checked(method: Callable[..., Any]) -> Callable[..., Any]:
    """Where it takes any number of arguments, it now takes collections of them too."""
    signature = functools.cache(lambda: inspect.signature(method))

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        bound = signature().bind(*args, **kwargs)
        for name, value in list(bound.arguments.items())[1:]:
            hint, kind = _hints(method)[name], signature().parameters[name].kind
            if kind is inspect.Parameter.VAR_POSITIONAL:
                bound.arguments[name] = _conformed(
                    name, _flattened(name, value), types.GenericAlias(Iterable, hint)
                )
            elif kind is inspect.Parameter.VAR_KEYWORD:
                bound.arguments[name] = _fields("", value, *typing.get_args(hint))
            else:
                bound.arguments[name] = _conformed(name, value, hint)
        return method(*bound.args, **bound.kwargs)

    return call


def _flattened(name: str, values: tuple[Any, ...]) -> list[Any]:
    flat = [item for value in values for item in (value if _is_collection(value) else [value])]
    if values and not flat:  # with no names at all, a call means every video
        raise InvalidInput(f"The list of {name} is empty.")
    return flat


def _fields(prefix: str, values: Mapping[str, Any], owner: Any) -> dict[str, Any]:
    hints = _hints(owner)
    return {
        name: _conformed(prefix + name, it, hints[name]) if name in hints else it
        for name, it in values.items()
    }


def _conformed(name: str, value: Any, hint: Any) -> Any:
    is_union = typing.get_origin(hint) in {typing.Union, types.UnionType}
    choices = {
        typing.get_origin(it) or it: typing.get_args(it)
        for it in (typing.get_args(hint) if is_union else [hint])
    }
    if os.PathLike in choices and not choices.keys() & {bytes, IO} and isinstance(value, bytes):
        value = os.fsdecode(value)
    kind = next((it for it in choices if _kind(it)[1](value)), None)
    if kind is None and Iterable in choices and isinstance(value, str | os.PathLike):
        kind, value = Iterable, [value]
    if kind is None:
        *others, last = (_kind(it)[0] for it in choices)
        wanted = f"{', '.join(others)} or {last}" if others else last
        raise InvalidInput(
            f"{name} must be {wanted}, not {'None' if value is None else type(value).__name__}."
        )
    if kind is Iterable:
        return [_conformed(f"Each of {name}", item, *choices[kind]) for item in value]
    if kind is Mapping:
        of_keys, of_items = choices[kind]
        return {
            _conformed(f"A name in {name}", key, of_keys): _conformed(f"{name}[{key!r}]", item, of_items)
            for key, item in value.items()
        }
    if dataclasses.is_dataclass(kind):
        return dataclasses.replace(value, **_fields(f"{name}.", vars(value), kind))
    return _sendable(name, value, os.PathLike if kind is str and os.PathLike in choices else kind)


def _kind(kind: Any) -> tuple[str, Callable[[Any], bool]]:
    if kind in _KINDS:
        return _KINDS[kind]
    return f"{'an' if kind.__name__[0] in 'AEIOU' else 'a'} {kind.__name__}", lambda it: isinstance(it, kind)


def _sendable(name: str, value: Any, kind: Any) -> Any:
    try:
        if kind is os.PathLike and b"\0" in os.fsencode(value):
            raise InvalidInput(f"{name} holds a null character.")
        if kind is datetime:
            return value.astimezone(UTC)
        if kind is int:
            int(value).to_bytes(8, signed=True)
        return wire_text(value) if kind is str else kind(value) if kind in (bool, int, float) else value
    except UnicodeError:
        raise InvalidInput(f"{name} is not valid Unicode.") from None
    except (OverflowError, ValueError):
        raise InvalidInput(f"{name} is out of range.") from None
