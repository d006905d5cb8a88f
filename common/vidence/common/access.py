"""Who is calling, and what they may see."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Caller:
    # The caller sees only videos with these tags, and all that it adds gets them.
    confined_to: Mapping[str, str] = field(default_factory=dict)


caller: ContextVar[Caller] = ContextVar("caller")
