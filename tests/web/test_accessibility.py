"""axe-core's check of every page and dialog, on a desktop by day and on a phone by night."""

import os
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from tests import media
from tests.serving import server
from tests.waiting import until
from tests.web.browsing import sign_in, video_id

AXE = files("axe_playwright_python").joinpath("axe.min.js").read_text()


@pytest.fixture(scope="module")
def served(served_library, tmp_path_factory):
    """A library with something of every kind to show."""
    with server(library=served_library, write_token=["owner"]) as served:
        served.http.headers["authorization"] = "Bearer owner"
        client, folder = served.client("owner"), tmp_path_factory.mktemp("more")
        client.save_event("sun", "a yellow circle")
        client.save_event("cars", "a man in a car", like="car.mp4@1", unlike="bunny.mp4@2")
        client.upload(
            media.write_video(folder / "sun.mp4", [(media.shape("yellow"), 1)]), tags={"trip": "Rome"}
        )
        (folder / "broken.mp4").write_bytes(b"\0not a video")
        client.upload(folder / "broken.mp4")
        until(lambda: served.call("ListMatches")["matches"])
        yield served


def play_round(served, kind):
    round_id = served.call("StartRound", event="cars", kind=kind)["round"]["round_id"]
    served.call("RevealMicroshot", round_id=round_id)
    served.call("AnswerQuestion", round_id=round_id, shows_event=True)
    return round_id


@pytest.mark.parametrize(("width", "height", "scheme"), [(1280, 800, "light"), (390, 844, "dark")])
def test_no_page_has_a_serious_fault_or_overflows(troubled, served, width, height, scheme):
    page, faults = troubled, []
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(color_scheme=scheme, reduced_motion="reduce")

    def check(view, selector):
        expect(page.locator(selector).first).to_be_visible()
        expect(page.locator("[aria-busy], .skeleton")).to_have_count(0)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE)
        found = page.evaluate(
            "axe.run({ resultTypes: ['violations'], preload: false }).then((it) => it.violations)"
        )
        serious = [it for it in found if it["impact"] in {"serious", "critical"}]
        faults.extend(
            (view, it["id"], node["html"], node["failureSummary"]) for it in serious for node in it["nodes"]
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{width}-{view}.png")

    def visit(view, address, selector):
        page.evaluate("async (address) => (await import('/static/js/router.js')).go(address)", address)
        check(view, selector)

    def open_dialog(view, label):
        page.get_by_role("button", name=label).first.click()
        check(view, "dialog.ask")
        page.get_by_role("button", name="Cancel").click()

    page.goto(served.runtime.listening["folders"])
    check("sign-in", "input")
    sign_in(page, "owner")
    page.get_by_role("checkbox").first.check()
    check("library", ".bulk")
    last_link, sign_out = (page.locator(it).bounding_box() for it in ("nav a:last-child", ".top > button"))
    assert last_link["x"] + last_link["width"] <= sign_out["x"]
    open_dialog("folder", "Add a folder")
    visit("home", "/", ".card h3")
    visit("steps", "/?q=a+red+circle&then=words:a+blue+square&min=1", ".card .steps")
    page.get_by_label("Play shapes.mp4").click()
    check("player", ".filmstrip [aria-current]")
    open_dialog("clip", "Download clip")
    visit("event", f"/?event=cars&like={video_id(served, 'bikes.mp4')}@2", ".judgments li")
    open_dialog("edit", "Edit")
    visit("moments", "/moments?q=a+blue+square&least=20", ".moment-list li")
    visit("alerts", "/alerts", "[aria-label=Alerts] li")
    visit("cameras", "/cameras", ".upload-retention")
    open_dialog("camera", "Add a camera")
    visit("round", f"/quiz?round={play_round(served, 'ROUND_KIND_TEACHING')}", ".tile video")
    visit("lobby", "/quiz?event=cars", ".open-round")
    visit("events", "/events", ".event-list li")
    scored = served.call("FinishRound", round_id=play_round(served, "ROUND_KIND_SCORED"))["round"]["round_id"]
    visit("score", f"/quiz?round={scored}", ".answer b")
    visit("report", "/report?event=cars", ".outcome")
    visit("failure", "/report?event=none", ".notice")
    assert not faults
