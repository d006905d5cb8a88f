"""A search does what its user meant, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests import media
from tests.web.browsing import names, refuse, search, video_id

pytestmark = pytest.mark.usefixtures("tidy")


def seek(page, seconds):
    video = page.locator(".screen video")
    expect(page.locator(".filmstrip [aria-current]")).to_be_visible()
    page.wait_for_function("video => video.readyState > 0", arg=video.element_handle())
    video.evaluate("(video, seconds) => { video.pause(); video.currentTime = seconds; }", seconds)


def with_time_to_finish(route):
    route.continue_(post_data=route.request.post_data_json | {"budget_seconds": 200})


def test_the_clip_on_offer_is_the_match_and_cancel_downloads_nothing(page):
    search(page, "a red circle")
    page.get_by_label("Play shapes.mp4").click()
    seek(page, 15)
    page.keyboard.press("d")
    dialog = page.get_by_role("dialog", name="Download a clip")
    start, end = (float(dialog.get_by_label(label).input_value()) for label in ("From (s)", "To (s)"))
    assert 3 < start <= 6 and 7 <= end < 10
    expect(dialog.locator(".frame.loaded")).to_have_count(2)
    dialog.get_by_role("button", name="Around 0:15").click()
    expect(dialog.get_by_label("From (s)")).to_have_value("13")
    expect(dialog.locator("img").first).to_have_attribute("src", re.compile("seconds=13&"))

    page.route("**/GetClip*", lambda route: None)
    with page.expect_request("**/GetClip*"):
        dialog.get_by_role("button", name="Download").click()
    with page.expect_event("requestfailed", lambda request: "GetClip" in request.url):
        dialog.get_by_role("button", name="Cancel").click()


def test_seen_here_follows_the_cuts(page, served):
    def with_numbered_concepts(route):
        described = route.fetch().json()
        for number, microshot in enumerate(described["microshots"]):
            microshot["concepts"] = [f"scene {number}"]
        route.fulfill(json=described)

    page.route("**/GetVideo", with_numbered_concepts)
    page.goto(f"/?play={video_id(served, 'shapes.mp4')}@0")
    seen = page.locator("aside section", has_text="Seen here").locator("li")
    seek(page, 6.5)
    expect(seen).to_have_text("scene 1")
    seek(page, 7.5)
    expect(seen).not_to_have_text("scene 1")


def test_what_is_left_out_is_searched_for_saved_and_edited(page, served):
    page.goto("/")
    page.get_by_label("Without").fill("a red circle, a car")
    page.keyboard.press("Enter")
    expect(page.get_by_text("without “a red circle” or “a car”")).to_be_visible()
    expect(names(page)).to_have_count(4)
    assert set(names(page).all_inner_texts()[2:]) & {"shapes.mp4", "car.mp4"}
    page.get_by_role("button", name="Save as event").click()
    page.keyboard.type("plain\n")
    expect(page.get_by_label("Saved event")).to_contain_text("Without a red circle, a car")
    page.get_by_role("button", name="Edit").click()
    page.get_by_role("dialog").get_by_label("Without").fill("a rabbit")
    page.keyboard.press("Enter")
    expect(page.get_by_text("without “a rabbit”")).to_be_visible()
    client = served.client()
    assert not client.edit_event("plain", text="a street", without="").without


def test_the_finds_of_a_closer_look_outlast_a_mark_and_a_reload(page, served, tmp_path):
    road = media.real_picture(media.BIKES, (192, 144))
    # Fast quality samples once a second, and so misses the circle.
    scenes = [(road, 7.6), (media.shape("yellow"), 0.8), (road, 4)]
    served.client().index(media.write_video(tmp_path / "glimpse.mp4", scenes, fps=10), quality="fast")
    page.goto("/?q=a+yellow+circle&min=12&max=13")
    expect(page.locator(".verdict")).to_contain_text("Guess")
    page.route("**/LookCloser", with_time_to_finish, times=1)
    page.get_by_role("button", name="Look closer").click()
    expect(page.get_by_text("Looked closer at")).to_be_visible(timeout=200_000)
    for address in (page.url, f"{page.url}&unlike={video_id(served, 'car.mp4')}@1"):
        page.goto(address)
        expect(page.locator(".card .time")).to_contain_text("0:07")


def test_y_marks_the_card_under_the_pointer_and_new_words_start_afresh(page):
    search(page, "a man in a car")
    page.locator(".card", has_text="bunny.mp4").hover()
    page.keyboard.press("y")
    expect(page.locator(".card", has_text="bunny.mp4").get_by_label("Yes")).to_have_attribute(
        "aria-pressed", "true"
    )
    box = page.get_by_label("Describe what is seen")
    expect(box).to_have_value("a man in a car")

    box.fill("")
    box.press_sequentially("a yellow submarine\n")
    expect(page.locator(".examples li")).to_have_count(0)
    expect(page.locator(".grid:not([aria-busy]) .verdict:not(.likely)")).to_have_count(4)
    page.get_by_role("link", name="Keep the marks").click()
    expect(page.locator(".examples .like")).to_have_count(1)
    expect(box).to_have_value("a yellow submarine")

    page.locator(".grid:not([aria-busy]) .card").last.get_by_label("No, less").dblclick()
    expect(names(page)).to_have_count(3)


def test_a_date_is_typed_over_another(page):
    page.goto("/?from=2021-11-05")
    date = page.get_by_label("Recorded from")
    expect(page.get_by_text("No video passes these filters")).to_be_visible()
    date.press_sequentially("01152018", delay=30)
    expect(page).to_have_url(re.compile(r"from=2018-01-15$"))
    expect(names(page)).to_have_text(["shapes.mp4"])


def test_scrolling_j_and_a_closer_look_go_past_the_first_page(page, served, tmp_path):
    media.write_patterns(tmp_path, 28)
    served.client().index(tmp_path)
    search(page, "coloured squares")
    expect(names(page)).to_have_count(24)
    page.locator(".card").last.scroll_into_view_if_needed()
    expect(names(page)).to_have_count(32)
    search(page, "coloured squares")
    page.locator(".cover").nth(23).evaluate("cover => cover.click()")
    expect(names(page)).to_have_count(24)
    page.keyboard.press("j")
    expect(names(page)).to_have_count(32)
    expect(page.locator(".player header h2")).to_have_text(names(page).nth(24).inner_text())
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("play="))

    def find_the_last(route):
        """The look is stood in for, so that it surely finds what the search did not."""
        hits = served.call("Search", text="coloured squares", page_size=32)["hits"]
        results = {"hits": hits[-1:], "notes": []}
        route.fulfill(body=json.dumps({"results": results, "looked_at_seconds": 9}) + "\n")

    last = names(page).last.inner_text()
    page.route("**/LookCloser", find_the_last)
    page.get_by_role("button", name="Look closer").click()
    expect(names(page).first).to_have_text(last)
    expect(names(page)).to_have_count(32)
    page.locator(".card").nth(5).get_by_label("Yes").click()
    for _ in ("marked", "reloaded"):
        expect(page.locator(".examples .like")).to_have_count(1)
        expect(names(page).first).to_have_text(last)
        page.reload()


def test_a_search_in_steps_shows_and_names_each_step(page):
    page.goto("/?q=a+red+circle&then=words:a+blue+square")
    card = page.locator(".card", has_text="shapes.mp4")
    expect(card.locator(".steps span")).to_have_text(["a red circle", "a blue square"])
    expect(card.locator(".frame.loaded")).to_have_count(2)
    card.locator(".cover").dblclick()
    seek(page, 0)
    page.get_by_role("dialog").locator(".steps button").last.click()
    assert page.locator(".screen video").evaluate("video => video.currentTime") > 6.5


def test_a_mark_is_reported_only_once_its_search_has_worked(troubled):
    page = troubled
    search(page, "outdoors")
    page.locator(".cover").first.click()
    page.route("**/Search", refuse)
    page.keyboard.press("m")
    expect(page.locator(".toast")).to_have_text("A shard is down.")
    page.unroute("**/Search")
    page.keyboard.press("m")
    expect(page.locator(".toast")).to_contain_text("The results now favour")


def test_an_address_outlives_its_examples(troubled, served, tmp_path):
    page, [path] = troubled, media.write_patterns(tmp_path, 1)
    served.client().index(path)
    gone, car = video_id(served, path.name), video_id(served, "car.mp4")
    address = f"?like={gone}@0.5&like={car}@1"
    page.goto(f"/{address}")
    expect(names(page)).to_have_count(5)
    served.call("DeleteVideos", selection={"videos": [gone]})
    expect(names(page)).to_have_count(4)
    expect(page.get_by_text("Left out 1 example")).to_be_visible()
    for path in ("/moments", "/"):
        page.goto(f"{path}{address}&file={'0' * 64}/old.png&play={gone}@0")
        expect(page.get_by_text("Left out 2 examples")).to_be_visible()
        expect(page).to_have_url(f"{served.url}{path}?like={car}%401")
        expect(page.locator("body")).not_to_contain_text(gone)


@pytest.mark.parametrize("address", ["/library?find=a", "/moments?q=a+red+circle", "/report?event=cars"])
def test_back_closes_the_player_and_stays_on_the_page(page, served, address):
    served.client().save_event("cars", like="car.mp4@1")
    page.goto(address)
    opener = page.get_by_label("Play ").first
    opener.evaluate("opener => opener.dataset.drawn = 'once'")
    opener.click()
    page.keyboard.press("d")
    expect(page.get_by_role("dialog")).to_have_count(2)
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page).to_have_url(served.url + address)
    expect(opener).to_have_attribute("data-drawn", "once")
    page.go_forward()
    page.reload()
    page.get_by_label("Close").click()
    expect(page).to_have_url(served.url + address)


def test_errors_name_what_the_user_sees(troubled, served):
    page = troubled
    for address in (
        "min=9&max=1",
        "min=-1",
        "min=x",
        "least=900",
        "then=a+car&within=-1",
        f"tags={'a' * 200}=b",
    ):
        page.goto(f"/?q=a+car&{address}")
        expect(page.get_by_role("alert")).to_contain_text("That did not work")
        expect(page.get_by_role("alert").locator("p")).not_to_contain_text(re.compile(r"\w[_.]\w|Request"))


def test_pages_of_moments_and_events_lose_a_video_that_is_removed(troubled, served, tmp_path):
    page, client = troubled, served.client()
    client.index(media.write_video(tmp_path / "sun.mp4", [(media.shape("yellow"), 1)]))
    client.save_event("sun", "a yellow circle", like="sun.mp4@0.5")
    events, report = page.context.new_page(), page.context.new_page()
    page.goto("/moments?event=sun")
    events.goto("/events")
    report.goto("/report?event=sun")
    shown = [
        it.get_by_text(text) for it, text in [(page, "sun.mp4"), (events, "1 example"), (report, "sun.mp4")]
    ]
    for it in shown:
        expect(it).to_be_visible()
    client.remove("sun.mp4")
    for it in shown:
        expect(it).to_have_count(0)
