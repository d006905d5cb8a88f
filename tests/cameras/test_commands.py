import jsonschema
import pytest
from hypothesis import given, strategies

from deploy.processes import free_port
from tests import media
from tests.waiting import until
from vidence.client import Filter
from vidence.common import urls
from vidence.common.errors import InvalidInput, NotFound
from vidence.common.runtime.access import PUBLIC_CALLS


def test_the_commands_keep_cameras_webhooks_and_alerts(vidence, serving, tmp_path):
    served = serving(allowed_hosts="127.0.0.1")
    client, nowhere = served.client(), f"127.0.0.1:{free_port()}"

    def run(*arguments):
        return vidence(*arguments, "--server", served.address).stdout

    assert "kept for 7d, up to 2.0 GB" in run(
        "cameras",
        "add",
        "front door",
        f"rtsp://a:s3cr3t@{nowhere}/",
        "--keep",
        "7d",
        "--max-size",
        "2GB",
        "--no-check",
    )
    until(lambda: client.cameras()[0].state == "offline")
    listed = run("cameras", "list")
    assert "Nothing accepts connections" in listed and "s3cr3t" not in listed
    assert "whsec_" in run("webhooks", "add", "hook", f"http://{nowhere}/")
    run("events", "save", "red", "a red circle", "--threshold", "0.6", "--quiet", "5m", "--tag", "trip=Rome")
    client.upload(media.write_video(tmp_path / "red.mp4", [(media.shape("red"), 1)]), tags={"trip": "Rome"})
    [match] = until(lambda: list(client.matches()))
    assert "negative" in run("events", "answer", match.cursor, "no")
    assert "1 waiting" in run("webhooks", "list")
    event = client.event("red")
    assert (event.threshold, event.quiet_seconds, event.where) == (0.6, 300, Filter(tags={"trip": "Rome"}))


def test_an_answer_teaches_the_event_and_can_be_changed(client, tmp_path):
    def add(name, width):
        client.index(media.write_video(tmp_path / name, [(media.shape("red", size=(width, 144)), 2)]))

    client.save_event("red", "a red circle", quiet="1h")
    add("first.mp4", 192)
    add("second.mp4", 194)
    [match] = client.matches()
    assert len(list(client.matches(min_probability=0.5))) == 2
    assert client.edit_event("red", quiet=0).threshold == 0.5
    client.answer(match.match_id, False)
    add("third.mp4", 196)
    assert [(it.name, it.answer) for it in client.matches()] == [("first.mp4", False)]
    client.answer(match.match_id, True)
    assert (len(client.event("red").like), client.event("red").unlike) == (1, ())
    add("fourth.mp4", 198)
    assert next(client.matches()).name == "fourth.mp4"
    with pytest.raises(NotFound):
        client.answer("0" * 32, True)
    with pytest.raises(InvalidInput, match="threshold"):
        client.edit_event("red", threshold=0.1)


def test_the_openapi_description_covers_every_call_and_fits_the_answers(sample_library, serving):
    served = serving(write_token="owner")
    assert served.http.get("/health").json() == {"ready": True}
    described = served.http.get("/api/openapi.json").json()
    public = {f"/api/v1/{it.rpartition('/')[2]}" for it in PUBLIC_CALLS if it.startswith("/vidence.")}
    assert described["paths"].keys() == public | {"/health"}
    schemas = described["components"]["schemas"]
    assert schemas["Alerting"]["properties"]["threshold"]["description"].startswith("The least probability")
    for schema in schemas.values():
        jsonschema.Draft202012Validator.check_schema(schema)
        schema["additionalProperties"] = False
    answer = served.call("Search", headers={"authorization": "Bearer owner"}, text="a red circle")
    operation = described["paths"]["/api/v1/Search"]["post"]
    jsonschema.validate(
        answer, operation["responses"]["200"]["content"]["application/json"]["schema"] | described
    )


@given(strategies.from_regex(r"[a-z0-9.-]{1,12}", fullmatch=True))
def test_a_wildcard_allows_only_names_under_it(start):
    patterns = [urls.checked_host_pattern(it) for it in ("*.Cameras.test", "10.1.0.0/16")]
    assert urls.is_allowed(f"{start}.cameras.test", patterns)
    assert not urls.is_allowed(f"{start}xcameras.test", patterns)
    assert not urls.is_allowed(f"10.1.0.1.{start}", patterns)
