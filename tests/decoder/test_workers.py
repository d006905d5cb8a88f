import os
import signal
import threading

import pytest

from tests import media
from tests.waiting import until
from vidence.common.errors import InvalidInput, Unavailable, VidenceError
from vidence.decoder.workers import Workers
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.media_pb2 import File, Source
from vidence.v1.video_pb2 import QUALITY_FAST


def facts(workers, path, **file):
    source = Source(file=File(path=os.fsencode(path), **file))
    return list(workers.decode(DecodeRequest(source=source, quality=QUALITY_FAST, image_size=224)))[
        -1
    ].decoded.facts


@pytest.fixture
def workers():
    workers = Workers(1, stall_seconds=2, background=False)
    assert facts(workers, media.CAR).microshots
    yield workers
    workers.close()


def test_a_hang_fails_one_file_and_the_next_is_decoded(workers):
    workers._idle[0].process.send_signal(signal.SIGSTOP)
    with pytest.raises(InvalidInput, match="no progress for 2 seconds"):
        facts(workers, media.CAR)
    assert facts(workers, media.CAR).width


def test_a_crash_fails_one_file_and_the_next_is_decoded(workers):
    process = workers._idle[0].process
    process.send_signal(signal.SIGSTOP)
    threading.Thread(target=lambda: until(lambda: workers._busy) and process.kill()).start()
    with pytest.raises(VidenceError, match="crashed"):
        facts(workers, media.CAR)
    assert facts(workers, media.CAR).width


def test_a_worker_that_was_killed_while_idle_fails_no_file(workers):
    workers._idle[0].process.kill()
    workers._idle[0].process.wait()
    assert facts(workers, media.CAR).width


def test_a_slow_start_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr("vidence.decoder.workers._START_SECONDS", 0)
    with pytest.raises(Unavailable, match="did not start"):
        facts(Workers(1, stall_seconds=2, background=False), media.CAR)


def test_a_file_that_changed_after_hashing_is_refused(workers):
    with pytest.raises(InvalidInput, match="has changed"):
        facts(workers, media.CAR, size_bytes=media.CAR.stat().st_size, modified_ns=1)
