"""A cached property for objects that belong to one query."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """Python 3.11's `cached_property` holds one lock for all instances, so queries would take turns."""

    def __init__(self, make: Callable[[Any], Value]) -> None:
        self._make = make

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            raise AttributeError(self._make.__name__)
        value = vars(instance)[self._make.__name__] = self._make(instance)
        return value
