"""The focus and the history, which someone with no pointer depends on."""

from playwright.sync_api import expect

from tests import media
from tests.web.browsing import search


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_videos_that_were_watched_leave_no_step_in_the_history(page):
    search(page, "outdoors")
    results = page.url
    press(page, "ArrowDown")
    for _ in range(2):
        press(page, "Enter")
        expect(page.get_by_role("dialog")).to_be_visible()
        press(page, "j", "Escape")
        expect(page).to_have_url(results)
    expect(page.locator(".cover").nth(2)).to_be_focused()
    page.go_back()
    expect(page.get_by_text("Newest in the library")).to_be_visible()


def test_the_keys_still_work_when_a_video_cannot_be_played(page):
    search(page, "outdoors")
    page.route("**/GetPlayback", lambda route: route.fulfill(body="not an answer"))
    press(page, "ArrowDown", "Enter")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    press(page, "j")
    expect(page.locator(".player header h2")).to_have_text(page.locator(".card h3").nth(1).inner_text())


def test_an_event_is_named_and_deleted_with_no_loss_of_focus(page):
    search(page, "outdoors")
    page.get_by_role("button", name="Save as event").press("Enter")
    page.keyboard.type("air\n")
    expect(page.locator(".examples li")).to_have_text(["air"])
    expect(page.locator(".bar :focus")).to_be_visible()
    page.goto("/events")
    page.get_by_label("Delete air").press("Enter")
    press(page, "Tab", "Enter")
    expect(page.locator(".notice").get_by_role("link", name="Search")).to_be_focused()


def test_videos_are_selected_tagged_and_removed_with_no_loss_of_focus(page, served, tmp_path):
    served.client().index(*media.write_patterns(tmp_path, 2))
    page.goto("/library")
    rows = page.locator(".row")
    rows.first.get_by_role("checkbox").focus()
    press(page, "ArrowDown", "Space", "/", "Tab", "Tab", "Enter")
    page.keyboard.type("seen=yes\n")
    expect(rows.nth(1).locator(".chips li")).to_have_text(["seen=yes"])

    rows.first.get_by_label("Tag").press("Enter")
    page.keyboard.type("seen=no\n")
    expect(rows.first.locator(".chips li")).to_have_text(["seen=no"])
    expect(rows.first.get_by_label("Tag pattern")).to_be_focused()
    press(page, "Tab", "Tab", "Enter")
    expect(page.get_by_role("dialog").get_by_role("button", name="Cancel")).to_be_focused()
    press(page, "Tab", "Enter")
    expect(rows).to_have_count(5)
    expect(rows.first.get_by_role("checkbox")).to_be_focused()
    served.call("DeleteVideos", selection={"filter": {"tags": {"seen": "yes"}}})
