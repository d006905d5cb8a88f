from playwright.sync_api import expect

from tests import media
from tests.web.browsing import HOSTILE


def test_what_is_said_is_found_quoted_as_text_and_sought_by_a_click(page, served, tmp_path):
    video = media.write_video(tmp_path / "talk.mp4", [(media.pattern(3), 12)], fps=5)
    escaped = HOSTILE.replace("<", "&lt;").replace(">", "&gt;")
    video.with_suffix(".vtt").write_text(
        f"WEBVTT\n\n00:01.000 --> 00:03.000\nWelcome aboard {escaped}\n\n"
        "00:09.000 --> 00:11.000\nMind the gap\n"
    )
    served.client().index(video, tracks="speech")
    page.goto("/")
    page.get_by_role("button", name="Filters").click()
    page.get_by_role("textbox", name="Said", exact=True).fill("welcome aboard")
    page.keyboard.press("Enter")
    expect(page.locator(".card .quotation")).to_have_text([f"Said Welcome aboard {HOSTILE}"])

    page.get_by_role("button", name="Play talk.mp4").click()
    page.wait_for_function("() => document.querySelector('.screen video').readyState > 0")
    page.evaluate("() => document.querySelector('.screen video').pause()")
    page.get_by_role("button", name="Mind the gap").click()
    expect(page.locator(".transcript [aria-current]")).to_have_text("0:09Mind the gap")
    assert page.evaluate("() => document.querySelector('.screen video').currentTime") == 9
