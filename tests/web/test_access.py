"""What one customer's windows may do and show, before and after another signs in."""

import pytest
from playwright.sync_api import expect

from deploy.processes import free_port
from tests import media
from tests.serving import server
from tests.web.browsing import choose_files, names, sign_in

CUSTOMERS = [{"token": it, "tag": f"customer={it}", "write": True} for it in ("acme", "zenith")]
OWNER = {"authorization": "Bearer owner"}


@pytest.fixture(scope="module")
def served(served_library):
    with server(library=served_library, write_token=["owner"], confined_tokens=CUSTOMERS) as served:
        served.http.headers.update(OWNER)
        hand(served, "acme", "car.mp4", "bikes.mp4")
        yield served


def hand(served, customer, *videos):
    served.call("TagVideos", selection={"videos": videos}, set_tags={"customer": customer})


def test_signing_out_clears_every_window_and_its_queue(troubled, served, tmp_path):
    page, held = troubled, []
    page.goto("/library")
    sign_in(page, "acme")
    page.route("**/UploadVideo*", lambda route: held.append(route))
    choose_files(page, *media.write_patterns(tmp_path, 4))
    expect(page.locator(".uploads li")).to_have_count(4)
    alerts, other = page.context.new_page(), page.context.new_page()
    alerts.goto("/alerts")
    other.goto("/library")
    expect(other.locator(".row h3")).to_have_count(2)
    other.goto("/?q=a+car")
    other.get_by_role("button", name="Sign out").dblclick()
    for window in (page, alerts, other):
        expect(window.get_by_label("Token")).to_be_visible()
    other.go_back()
    expect(other.get_by_label("Token")).to_be_visible()
    sign_in(other, "zenith")
    expect(other.get_by_text("Add your first videos")).to_be_visible()
    expect(other.get_by_role("button", name="Add a folder")).to_have_count(0)
    assert len(held) == 2 and len(served.call("ListVideos")["videos"]) == 4


def test_a_window_that_missed_the_sign_out_sends_nothing_as_the_next_customer(troubled, served, tmp_path):
    page = troubled
    page.route("**/WatchChanges", lambda route: None)
    page.goto("/library")
    sign_in(page, "acme")
    expect(page.locator(".row h3")).to_have_count(2)
    page.request.post("/api/session", headers={"authorization": "Bearer zenith"})
    choose_files(page, *media.write_patterns(tmp_path, 4))
    expect(page.get_by_text("There is nothing to search yet")).to_be_visible()
    assert len(served.call("ListVideos")["videos"]) == 4


def test_a_video_that_is_handed_over_leaves_its_former_customers_pages(troubled, served):
    page = troubled
    page.goto("/?q=a+car")
    sign_in(page, "acme")
    page.get_by_label("Play car.mp4").click()
    library = page.context.new_page()
    library.goto("/library")
    expect(library.locator(".row h3")).to_have_count(2)
    served.call("TagVideos", selection={"videos": ["car.mp4"]}, set_tags={"seen": "yes"})
    expect(page.get_by_role("dialog")).to_contain_text("seen=yes")
    hand(served, "zenith", "car.mp4")
    expect(library.locator(".row h3")).to_have_text(["bikes.mp4"])
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(names(page)).to_have_text(["bikes.mp4"])
    hand(served, "acme", "car.mp4")
    expect(library.locator(".row h3")).to_have_text(["car.mp4", "bikes.mp4"])
    expect(names(page)).to_have_count(2)


def test_a_revoked_token_clears_an_idle_window(troubled, sample_library):
    page, address = troubled, f"127.0.0.1:{free_port()}"
    with server(library=sample_library, http_listen=address, read_token=["old"]) as first:
        page.goto(first.url)
        sign_in(page, "old")
        expect(names(page)).to_have_count(4)
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    with server(library=sample_library, http_listen=address, read_token=["new"]):
        expect(page.get_by_label("Token")).to_be_visible()
