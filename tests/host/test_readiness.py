import pytest

from deploy import servers
from tests.servers import running
from tests.waiting import until
from vidence.common.errors import Unavailable


def test_a_gateway_stays_ready_and_searches_while_nats_is_down(serving, sample_library, tmp_path):
    nats, url = servers.nats(tmp_path)
    with running(nats):
        served = serving(nats_url=url)
        until(served.runtime.is_ready)
    with pytest.raises(Unavailable):
        served.runtime.bus.epoch()
    assert served.runtime.is_ready()
    assert served.client().search("a rabbit")
