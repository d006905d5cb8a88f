import pytest

from vidence.common.runtime.cores import map_on_cores


@pytest.mark.parametrize("count", [0, 1, 200])
def test_results_come_in_order(count):
    assert map_on_cores(str, range(count)) == list(map(str, range(count)))


def test_a_failure_reaches_the_caller_and_stops_the_rest():
    started = []
    with pytest.raises(ZeroDivisionError):
        map_on_cores(lambda it: started.append(it) or 1 / it, range(200))
    assert len(started) < 200
