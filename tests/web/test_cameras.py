"""A camera's life in a real browser."""

import pytest
from playwright.sync_api import expect

from deploy.processes import free_port
from deploy.rtsp import PASSWORD, USER, Publisher, RtspServer
from tests.cameras.footage import write_stream
from tests.servers import program_or_skip, running
from tests.serving import server
from tests.web.browsing import HOSTILE


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with server(library=tmp_path_factory.mktemp("library"), lease_seconds=2) as served:
        yield served


def test_a_camera_is_added_watched_taught_and_removed(troubled, served, tmp_path):
    page, client = troubled, served.client()
    client.save_event(HOSTILE, "a red circle")
    program_or_skip("mediamtx")
    with (
        running(RtspServer(tmp_path)) as rtsp,
        Publisher(rtsp, "door", write_stream(tmp_path / "red.mp4", [("red", 1)])),
    ):
        page.goto(served.runtime.listening["folders"])  # whose key lets its holder name any host
        page.get_by_role("link", name="Cameras").click()
        page.get_by_role("button", name="Add a camera").click()
        typed = {
            "Name": "door",
            "Address": f"rtsp://127.0.0.1:{rtsp.port}/door",
            "User": USER,
            "Password": "wrong",
        }
        for label, text in typed.items():
            page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("refuses the user name or the password")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator(".camera-state .state")).to_have_text("Recording")
        page.get_by_alt_text("The latest picture of door").click()
        expect(page.locator(".day-bar .match")).to_have_count(1)
    expect(page.locator(".camera-state .state")).to_have_text("Offline")
    page.get_by_role("button", name="Yes").click()
    expect(page.get_by_role("button", name="Yes")).to_have_attribute("aria-pressed", "true")
    assert len(client.event(HOSTILE).like) == 1
    page.locator(".day-bar .match").click()
    page.wait_for_function("() => document.querySelector('dialog video')?.currentTime > 0")

    page.goto("/cameras")
    page.get_by_label("Remove door").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_text("No camera yet")).to_be_visible()

    page.get_by_role("link", name="Alerts").click()
    page.get_by_role("link", name="Webhooks").click()
    page.get_by_role("button", name="Add a webhook").click()
    page.get_by_label("Name", exact=True).fill("hook")
    page.get_by_label("Address").fill(f"http://127.0.0.1:{free_port()}/")
    page.keyboard.press("Enter")
    assert page.get_by_role("textbox", name="Secret").input_value().startswith("whsec_")
    assert [it.name for it in client.webhooks()] == ["hook"]

    page.goto("/events")
    page.get_by_label("Edit ").click()
    page.get_by_label("Alert from").fill("80")
    page.get_by_label("Alert only for").fill("camera=door")
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text("Saved")
    assert (client.event(HOSTILE).threshold, client.event(HOSTILE).where.tags) == (0.8, {"camera": "door"})
