import time

from vidence.common.errors import Unavailable


def until(condition, seconds=180):
    """Wait for the condition to hold, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def insist(call):
    """Repeat a call for as long as something that it needs is down."""
    deadline = time.monotonic() + 120
    while True:
        try:
            return call()
        except Unavailable:
            assert time.monotonic() < deadline
            time.sleep(0.1)
