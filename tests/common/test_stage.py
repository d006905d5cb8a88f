import pytest

from tests.waiting import until
from vidence.common.errors import InvalidInput
from vidence.common.runtime import stage
from vidence.common.runtime.bus import MemoryBus, Queue
from vidence.common.runtime.context import Runtime
from vidence.common.settings import Settings
from vidence.internal.v1.bus_pb2 import Job


@pytest.fixture
def runtime():
    runtime = Runtime(Settings(), None, MemoryBus(), None, None, None, embedded=True)
    yield runtime
    runtime.stopping.set()
    runtime.bus.stop_taking()


def run(runtime, errors, jobs=1):
    """Start a stage that raises these in turn, and return the list of its calls."""
    calls = []

    def work(job):
        calls.append(job.job_id)
        if len(calls) <= len(errors):
            raise errors[len(calls) - 1]

    for number in range(jobs):
        runtime.bus.submit(Queue.DECODE, Job(job_id=str(number)).SerializeToString())
    stage.run_stage(runtime, Queue.DECODE, Queue.DETECT, work, workers=1)
    return calls


def test_a_passing_error_is_tried_again(runtime):
    calls = run(runtime, [OSError("hiccup")])
    assert not Job.FromString(runtime.bus.take(Queue.DETECT, 30).payload).error
    assert len(calls) == 2


def test_a_bad_video_fails_at_once(runtime):
    calls = run(runtime, [InvalidInput("It is no video.")])
    assert Job.FromString(runtime.bus.take(Queue.COMMIT, 30).payload).error == "It is no video."
    assert len(calls) == 1


def test_retries_are_bounded_and_end_in_a_reason(runtime):
    calls = run(runtime, [OSError("disk on fire")] * 100)
    assert "disk on fire" in Job.FromString(runtime.bus.take(Queue.COMMIT, 30).payload).error
    assert len(calls) == stage.MAX_ATTEMPTS


def test_a_stage_waits_for_a_slow_one_after_it(runtime):
    calls = run(runtime, [], jobs=20)
    until(lambda: runtime.bus.waiting(Queue.DETECT) == stage.MAX_WAITING_DOWNSTREAM)
    assert runtime.bus.take(Queue.COMMIT, 0.2) is None
    assert len(calls) == stage.MAX_WAITING_DOWNSTREAM
    assert all(runtime.bus.take(Queue.DETECT, 30) for _ in range(20))
