import base64
import hmac

import pytest

from deploy.processes import free_port
from tests import media
from tests.cameras.footage import receiver
from tests.serving import server
from tests.waiting import until
from vidence.common.errors import Conflict
from vidence.gateway.webhooks import posting


def circle(folder, seed):
    return media.write_video(
        folder / f"{seed}.mp4", [(media.shape("red", size=(192 + 2 * seed, 144)), 1)], fps=5
    )


def state(client, name):
    return next(it for it in client.webhooks() if it.name == name)


def test_no_alert_is_lost_to_a_dead_receiver_or_a_restart_and_a_slow_one_holds_up_nothing(library, tmp_path):
    port, settings = free_port(), {"library": library, "allowed_hosts": "127.0.0.1"}
    with server(**settings) as served, receiver() as slow, receiver() as quick:
        client = served.client()
        client.save_event("red", "a red circle")
        client.save_event("circle", "a circle")
        slow.may_answer.clear()
        client.add_webhook("a slow one", slow.url)
        client.add_webhook("changes", quick.url, topic="changes")
        secret = client.add_webhook("dead", f"http://me:p@ss@127.0.0.1:{port}/", events=["red"]).secret
        with pytest.raises(Conflict):
            client.add_webhook("dead", quick.url)
        for seed in range(2):
            client.upload(circle(tmp_path, seed))
        until(lambda: [it["type"] for it in quick.messages].count("video.searchable") == 2)
        until(lambda: (it := state(client, "dead")).waiting == 2 and it.failures and it.next_attempt_at)
        assert "cannot be reached" in state(client, "dead").problem
        until(lambda: slow.requests)
        assert state(client, "a slow one").delivered_at is None
        assert not any(word in str(client.webhooks()) for word in ("hidden", "p@ss", secret))
        client.remove_webhook("a slow one")
    with server(**settings) as served, receiver(port) as revived:
        client = served.client()
        until(lambda: not state(client, "dead").waiting)
        sent = [it["data"]["match_id"] for it in revived.messages]
        assert list(dict.fromkeys(sent)) == [it.match_id for it in client.matches("red")][::-1]
        assert state(client, "dead").problem is None
    headers, body = revived.requests[0]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert base64.b64decode(headers["authorization"].split()[1]) == b"me:p@ss"


def test_a_redirect_is_not_followed_and_gone_stops_it_until_it_is_replaced(serving, tmp_path):
    client = serving(allowed_hosts="127.0.0.1").client()
    with receiver() as moved, receiver() as target:
        moved.status, moved.answer_headers = 307, {"location": target.url}
        client.add_webhook("hook", moved.url, topic="changes")
        client.upload(circle(tmp_path, 0))
        assert "redirect" in until(lambda: state(client, "hook").problem)
        moved.status = 410
        until(lambda: "410" in state(client, "hook").problem)
        assert (state(client, "hook").next_attempt_at, target.requests) == (None, [])
        assert client.add_webhook("hook", target.url, topic="changes", replace=True).secret is None
        until(lambda: target.requests)
    assert {headers["webhook-id"] for headers, _ in moved.requests} == {target.requests[0][0]["webhook-id"]}


def test_a_receiver_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 0.2)
    with receiver() as silent, pytest.raises(posting.Undelivered, match="did not answer"):
        silent.may_answer.clear()
        posting.post(silent.url, "whsec_AAAA", "msg_1", b"{}")
