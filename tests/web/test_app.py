"""The app in a real browser."""

import base64
import re

import av
import cv2
import pytest
from playwright.sync_api import expect

from tests import media
from tests.waiting import until
from tests.web.browsing import HOSTILE, names, search
from vidence.common.sources.walk import VIDEO_EXTENSIONS


def drop(page, name, content):
    page.evaluate(
        """([name, base64]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [name, base64.b64encode(content).decode()],
    )


def first_played(page):
    """The time at which the player started, and the colour in the middle of its picture there."""
    video = page.locator(".screen video")
    until(
        lambda: video.evaluate("video => video.played.length && video.played.end(0) > video.played.start(0)")
    )
    return video.evaluate(
        """async (video) => {
            video.pause();
            const start = video.played.start(0);
            video.currentTime = start + 0.4;
            await new Promise((resolve) => video.addEventListener("seeked", resolve));
            const canvas = new OffscreenCanvas(9, 9).getContext("2d");
            canvas.drawImage(video, 0, 0, 9, 9);
            return [start, [...canvas.getImageData(4, 4, 1, 1).data].slice(0, 3)];
        }"""
    )


def test_a_result_previews_on_hover_and_plays_at_its_moment(page):
    search(page, "a red circle")
    card = page.locator(".card").first
    expect(card).to_contain_text("shapes.mp4")
    line, mark = card.locator(".timeline").bounding_box(), card.locator(".timeline i").first.bounding_box()
    assert (mark["x"] - line["x"]) / line["width"] == pytest.approx(6 / 20, abs=0.03)
    card.locator(".cover").hover()
    expect(card.locator("video.playing")).to_be_visible()

    card.locator(".cover").click()
    start, colour = first_played(page)
    assert start == pytest.approx(6, abs=0.4)
    assert colour == pytest.approx(media.COLOURS["red"], abs=30)
    assert "GetOriginal" in page.locator(".screen video").get_attribute("src")
    expect(page.locator(".filmstrip [aria-current]")).to_have_class(re.compile("evidence"))

    page.goto(page.url)  # as someone who is sent the link
    assert first_played(page)[0] == pytest.approx(start, abs=0.1)
    page.keyboard.press("d")
    with page.expect_download() as download:
        page.get_by_label("From (s)").fill("5")
        page.get_by_label("To (s)").fill("8")
        page.keyboard.press("Enter")
    with av.open(str(download.value.path())) as clip:
        assert clip.duration / av.time_base == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "mpeg4"), ("b.mov", "libx265"), ("c.ts", "mpeg2video")]
)
def test_video_that_browsers_cannot_play_still_plays_to_its_end(page, served, tmp_path, name, codec):
    scenes = [(media.pattern(1), 6), (media.shape("yellow"), 2), (media.pattern(1), 1)]
    with served.client() as client:
        client.index(media.write_video(tmp_path / name, scenes, fps=25, codec=codec))
        search(page, "a yellow circle")
        page.get_by_label(f"Play {name}").click()
        start, colour = first_played(page)
        assert 5.6 < start < 7
        assert colour == pytest.approx(media.COLOURS["yellow"], abs=30)
        video = page.locator(".screen video")
        video.evaluate("video => { video.currentTime = 3.5; video.playbackRate = 8; video.play(); }")
        until(lambda: video.evaluate("video => video.ended && video.currentTime > 8.9"))
        page.close()  # or it might still ask for a picture of the video that is about to go
    served.call("DeleteVideos", selection={"videos": [name]})


def test_a_search_is_refined_and_saved_by_keyboard_alone(page, served):
    search(page, "outdoors")
    before = names(page).all_inner_texts()
    page.locator(".cover").first.focus()
    page.keyboard.press("n")
    expect(names(page)).to_have_count(3)
    assert before[0] not in names(page).all_inner_texts()

    last = names(page).last.inner_text()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog").locator("h2")).to_have_text(last)
    with page.expect_response("**/Search") as refined:
        page.keyboard.press("m")
    assert [len(refined.value.request.post_data_json[side]) for side in ("like", "unlike")] == [1, 1]
    ranked = [hit["video"]["name"] for hit in refined.value.json()["hits"]]
    expect(names(page)).to_have_text([name for name in ranked if name != before[0]])
    expect(page.get_by_role("dialog").get_by_role("button", name="Yes")).to_have_attribute(
        "aria-pressed", "true"
    )
    page.keyboard.press("Escape")
    expect(page.get_by_label(f"Play {last}")).to_be_focused()

    page.get_by_role("button", name="Save as event").press("Enter")
    page.get_by_label("Name").fill(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.locator(".examples li")).to_have_text([HOSTILE])
    event = served.call("GetEvent", name=HOSTILE)["event"]
    assert (event["text"], event["like"][0]["name"], event["unlike"][0]["name"]) == (
        "outdoors",
        last,
        before[0],
    )

    page.get_by_role("link", name="Events").press("Enter")
    page.get_by_label(f"Delete {HOSTILE}").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Delete").press("Enter")
    expect(page.get_by_text("No event is saved yet")).to_be_visible()


def test_a_dropped_image_is_searched_for_within_the_filters(page):
    page.goto("/")
    expect(names(page)).to_have_count(4)
    drop(page, "picture.png", cv2.imencode(".png", media.real_picture(media.BIKES)[..., ::-1])[1].tobytes())
    expect(page.locator(".examples li.file")).to_have_text("picture.png")
    expect(names(page).first).to_have_text("bikes.mp4")
    page.get_by_label("Filters").click()
    page.get_by_label("Shortest").fill("15")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["shapes.mp4"])


def test_a_dropped_folder_gives_the_videos_that_a_scan_would(page):
    page.goto("/library")
    videos = [f"clip.{it.decode().upper()}" for it in VIDEO_EXTENSIONS]
    chosen = page.evaluate(
        """async (names) => {
            const { isVideo } = await import("/static/js/library/dropped.js");
            return names.filter((name) => isVideo({ name, type: "" }));
        }""",
        [*videos, "photo.jpg", "._clip.mp4", "mp4"],
    )
    assert chosen == videos


def test_uploads_are_followed_tagged_retried_and_removed(page, served, tmp_path):
    name = f"{HOSTILE}.mp4"
    page.goto("/library")
    expect(page.locator(".row h3")).to_have_count(4)
    drop(page, name, media.write_video(tmp_path / "v.mp4", [(media.shape("green"), 1)]).read_bytes())
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add videos").press("Enter")
    chooser.value.set_files({"name": "broken.mp4", "mimeType": "video/mp4", "buffer": b"not a video" * 9})
    good, broken = (page.locator(".row", has_text=text) for text in (name, "broken.mp4"))
    expect(good).to_contain_text("Searchable")
    expect(broken).to_contain_text("not a video")
    expect(page.get_by_text("5 searchable videos")).to_be_visible()

    cursor = int(served.call("GetStatus")["cursor"])
    broken.get_by_label("Retry").click()
    until(lambda: int(served.call("GetStatus")["cursor"]) >= cursor + 2)  # queued, and failed again
    good.get_by_label("Tag").click()
    page.get_by_label("Tags", exact=True).fill("note=<b>bold</b>")
    page.keyboard.press("Enter")
    expect(good.locator(".chips li")).to_have_text(["note=<b>bold</b>"])

    search(page, "a green circle")
    expect(names(page).first).to_have_text(name)
    page.locator(".cover").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("note=<b>bold</b>")

    page.goto("/library")
    for row in (good, broken):
        row.get_by_role("checkbox").press("Space")
    page.locator(".bulk").get_by_role("button", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator(".row h3")).to_have_count(4)


def test_a_scored_round_is_played_through_to_its_search_and_report(page, served):
    served.call("SaveEvent", event={"name": "wheels", "text": "something"})
    page.goto("/quiz?event=wheels")
    page.get_by_role("button", name="Import labels").click()
    labels = b"video,label\nbikes.mp4,yes\ncar.mp4,yes\nbunny.mp4,no\nshapes.mp4,no\n"
    page.get_by_label("File").set_input_files(
        {"name": "labels.csv", "mimeType": "text/csv", "buffer": labels}
    )
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("button", name="Start a scored round").click()
    expect(page.locator(".question")).to_have_count(4)

    # The page does not say which video is which, so this player knows them by their length.
    round_ = served.call("GetRound", round_id=page.url.rpartition("=")[2])["round"]
    by_length = {video["duration_seconds"]: video["name"] for video in served.call("ListVideos")["videos"]}
    for place, question in enumerate(round_["questions"]):
        row = page.locator(".question").nth(place)
        expect(row.locator(".tile").first).to_be_focused()
        page.keyboard.press("Enter")
        until(lambda row=row: row.locator("video").evaluate("video => video.videoWidth") == 160)
        page.keyboard.press("n" if by_length[question["duration_seconds"]] == "shapes.mp4" else "y")
    expect(page.get_by_role("button", name="Finish and score")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".figure")).to_have_text(["270of 400 points", "75%accuracy"])
    expect(page.locator(".question", has_text="bunny.mp4")).to_contain_text("False alarm")

    page.get_by_role("button", name="Submit labels and search").click()
    expect(page).to_have_url(re.compile(r"/\?event=wheels$"))
    expect(names(page).first).to_be_visible()
    assert set(names(page).all_inner_texts()[:2]) == {"bikes.mp4", "car.mp4"}

    page.get_by_role("link", name="Evidence").click()
    expect(page.locator(".outcome h3")).to_have_text(["Rightly found", "Rightly rejected", "False alarm"])
    expect(page.locator(".strips .frame.loaded")).to_have_count(2)
    page.locator(".clusters").scroll_into_view_if_needed()
    expect(page.locator(".clusters .frame.loaded")).to_have_count(1)
    served.call("DeleteEvent", name="wheels")


def test_a_token_is_asked_for_and_a_reader_is_offered_no_changes(serving, page, sample_library):
    guarded = serving(read_token=["reader-token"])
    page.goto(f"{guarded.url}/library")
    page.get_by_label("Token").fill("reader-token")
    assert ["401" in problem for problem in page.problems] == [True]
    page.problems.clear()
    page.keyboard.press("Enter")
    expect(page.locator(".row .frame.loaded")).to_have_count(4)
    expect(page.get_by_role("button", name="Add videos")).to_have_count(0)
    page.goto("about:blank")


def test_the_library_page_starts_afresh_when_the_server_does_not_know_its_cursor(page, served):
    def from_a_longer_log(route):
        route.fulfill(json={"videos": [], "next_page_token": "", "cursor": "999999"})

    page.route("**/ListVideos", from_a_longer_log, times=1)
    page.goto("/library")
    expect(page.locator(".row h3")).to_have_count(4)
    assert ["416" in problem for problem in page.problems] == [True]
    page.problems.clear()
