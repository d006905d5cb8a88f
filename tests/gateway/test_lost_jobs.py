import uuid

import pytest

from tests import media
from tests.waiting import until
from vidence.decoder.service import Decoder
from vidence.gateway.catalog import dispatching


@pytest.mark.parametrize("bus", ["memory", "nats"])
def test_a_job_that_never_reached_a_busy_bus_is_queued_again(serving, request, tmp_path, monkeypatch, bus):
    work, claim, claimed = Decoder.work, dispatching.claim, []

    def keep_the_bus_busy(decoder, job):
        if job.video_id == "endless":
            decoder._runtime.stopping.wait()
        work(decoder, job)

    def die_after_the_first_claim(*arguments):
        jobs = claim(*arguments)
        claimed.extend(job.video_id for job in jobs)
        return [job for job in jobs if job.video_id != "lost" or claimed.count("lost") > 1]

    monkeypatch.setattr(Decoder, "work", keep_the_bus_busy)
    monkeypatch.setattr(dispatching, "claim", die_after_the_first_claim)
    nats = {"nats_url": request.getfixturevalue("nats_url"), "namespace": uuid.uuid4().hex}
    client = serving(lease_seconds=1, workers=2, **nats if bus == "nats" else {}).client()
    for video_id, path in zip(("endless", "lost"), media.write_patterns(tmp_path, 2), strict=True):
        client.upload(path, video_id=video_id)
    until(lambda: client.get("lost").state == "searchable")
    assert (claimed.count("endless"), claimed.count("lost")) == (1, 2)
