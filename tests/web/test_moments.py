"""Probabilities, events in order, the second look, moments and alerts, in a real browser."""

import re

import av
import pytest
from playwright.sync_api import expect

from tests import media
from tests.web.browsing import HOSTILE, names, search


def test_guesses_are_shown_as_guesses(page):
    search(page, "milking a cow")
    expect(page.get_by_text("No likely match")).to_be_visible()
    expect(page.locator(".verdict:not(.likely)")).to_have_count(4)
    search(page, "a red circle")
    page.get_by_label("Filters", exact=True).click()
    page.get_by_label("Least probability").fill("50")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["shapes.mp4"])
    expect(page.locator(".verdict")).to_contain_text("Likely")


def test_a_step_is_added_and_looked_at_closer(page):
    search(page, "a red circle")
    page.get_by_role("button", name="Then…").click()
    page.get_by_label("What follows").fill("a blue square")
    page.get_by_label("Longest gap").fill("5")
    page.keyboard.press("Enter")
    expect(page.locator(".examples li")).to_have_text(["Then a blue square", "Within 5 s"])
    expect(names(page).first).to_have_text("shapes.mp4")
    expect(page.locator(".card").first.locator(".timeline i")).to_have_count(2)
    page.goto(f"{page.url}&min=15")
    page.get_by_role("button", name="Look closer").click()
    expect(page.get_by_text("Looked closer at 0:20 of footage")).to_be_visible()
    expect(page.locator(".card:has(.verdict) .steps span")).to_have_text(["a red circle", "a blue square"])


def test_all_moments_are_listed_and_can_be_cut_out(page):
    search(page, "a red circle")
    page.get_by_role("link", name="All moments").click()
    page.get_by_role("link", name="Only this video").first.click()
    expect(page.get_by_role("link", name="Only this video")).to_have_count(0)
    # The cut at 6 s is placed between two looks, and so may fall just before it.
    expect(page.locator(".moment-list .time")).to_have_text([re.compile("^0:0[56]–0:0[67]$")])
    page.get_by_label("Download shapes.mp4").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    with av.open(str(download.value.path())) as clip:
        assert clip.duration / av.time_base == pytest.approx(4, abs=0.4)  # a brief moment gets room


def test_an_alert_appears_as_its_video_arrives(page, served, tmp_path):
    with served.client() as client:
        client.save_event(HOSTILE, "a yellow circle")
        page.goto("/alerts")
        expect(page.get_by_text("No alert yet")).to_be_visible()
        client.upload(media.write_video(tmp_path / "new.mp4", [(media.shape("yellow"), 1)]))
        for _ in ("live", "reloaded"):
            expect(page.locator(".moment-list h3")).to_have_text(["new.mp4"])
            expect(page.get_by_role("link", name=HOSTILE)).to_be_visible()
            page.reload()


def test_an_empty_list_of_moments_offers_guesses(page):
    page.goto("/moments?q=a+red+circle&least=100")
    page.get_by_role("link", name="Show guesses").click()
    expect(page.locator(".moment-list h3").first).to_have_text("shapes.mp4")
