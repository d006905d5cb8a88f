"""What a method may know of the whole library, at one change.

The background is the videos with the lowest tie-breaks. These are hashes of the ids, so it is a random
sample that is the same however the library is sharded, and that changes little as the library grows.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from vidence.common.runtime.fan_out import FanOut
from vidence.common.storage.arrays import Array, dump_arrays, view_arrays
from vidence.common.storage.recent import RecentCache
from vidence.internal.v1.ranker_pb2 import CountRequest, Plan, SampleRequest, SampleResponse
from vidence.internal.v1.ranker_pb2_grpc import RankerServiceStub

Value = TypeVar("Value")


@dataclass(frozen=True)
class Sample:
    keys: Array  # (videos,), in the order of the tie-breaks
    parts: list[dict[str, Array]]  # each segment's vectors
    order: Array  # puts the parts' rows, laid end to end, in the order of `keys`


@dataclass(frozen=True)
class Snapshot:
    rankers: FanOut[RankerServiceStub]
    plan: Plan
    memory: RecentCache

    def remembered(self, name: str, make: Callable[[], Value]) -> Value:
        """What is made from the library alone is kept until the library changes."""
        version = hashlib.sha256(self.rankers.scope.SerializeToString()).digest()
        key = (version, self.plan.vocabulary, name)
        value: Value | None = self.memory.get(key)
        if value is None:
            value = make()
            if not self.rankers.missing:
                self.memory.put(key, value)
        return value

    def sample(self, descriptor: str, size: int, arrays: Mapping[str, Array] | None = None) -> Sample:
        """The method's `vectors` of the background. `arrays` is what those need of the plan."""
        request = SampleRequest(plan=self._with(arrays or {}), size=size)
        if len(self.rankers.shards) > 1:
            # Asking first where the sample ends keeps each shard from sending a whole one.
            ties = sorted(tie for answer in self._sample(request) for tie in answer.tie_breaks)
            request.max_tie_break = max(ties[:size], default=0)
        request.descriptor_name = descriptor
        answers = self._sample(request)
        order = np.argsort([tie for answer in answers for tie in answer.tie_breaks]).astype(np.int64)
        keys = np.array([key for answer in answers for key in answer.video_keys], np.int64)
        parts = [view_arrays(part) for answer in answers for part in answer.vectors]
        return Sample(keys[order], parts, order)

    def _sample(self, request: SampleRequest) -> list[SampleResponse]:
        return self.rankers.send(lambda stub: stub.Sample, request)

    def _with(self, arrays: Mapping[str, Array]) -> Plan:
        plan = Plan(arrays=dump_arrays(arrays))
        plan.MergeFrom(self.plan)
        return plan

    def totals(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        """The sum over the library of the method's `count`."""
        plan = self._with(arrays)
        answers = self.rankers.send(lambda stub: stub.Count, CountRequest(plan=plan))
        return summed([view_arrays(answer.totals) for answer in answers])


def summed(parts: Iterable[Mapping[str, Array]]) -> dict[str, Array]:
    totals: dict[str, Array] = {}
    for part in parts:
        for name, values in part.items():
            totals[name] = totals.get(name, 0) + values
    return totals
