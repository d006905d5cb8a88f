"""Dates, copies and the collection, in a real browser."""

import av
import pytest
from playwright.sync_api import expect

from tests import media
from tests.web.browsing import names, search


def downloaded(page, form):
    page.get_by_role("button", name="Collection (2)").click()
    page.get_by_label("Download as").select_option(form)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    return download.value.path()


def test_moments_are_collected_across_searches_and_leave_as_a_timeline_or_a_reel(page):
    for words in ("a red circle", "a man in a car"):
        search(page, words)
        page.get_by_label("Collect this moment").first.click()
    page.get_by_role("button", name="Collection (2)").click()
    page.get_by_label("Move car.mp4").click()
    page.keyboard.press("Escape")
    rows = [line.split(",") for line in downloaded(page, "csv").read_text().splitlines()[1:]]
    assert [row[1] for row in rows] == ["car.mp4", "shapes.mp4"]
    with av.open(str(downloaded(page, "mp4"))) as reel:
        seconds = sum(float(row[5]) - float(row[4]) for row in rows)
        assert reel.duration / av.time_base == pytest.approx(seconds, abs=0.15)


def test_a_date_is_corrected_and_searched_by(page, served):
    page.goto("/library")
    page.get_by_label("Date bunny.mp4").click()
    page.get_by_label("Day", exact=True).fill("2024-02-29")
    page.get_by_label("Time at which").fill("08:02:03")
    page.get_by_role("button", name="Set the date").click()
    expect(page.get_by_text("Feb 29, 2024")).to_be_visible()
    page.goto("/?q=a+rabbit&after=2024-02-29+08:02:05&before=yesterday")
    expect(names(page)).to_have_text(["bunny.mp4"])
    expect(page.locator(".card")).to_contain_text("8:02:0")
    expect(page.get_by_text("2 videos were left out")).to_be_visible()


def test_copies_are_shown_once_unless_each_is_asked_for(page, served, tidy, tmp_path):
    with av.open(str(media.CAR)) as source:
        frames = [(it.to_ndarray(format="rgb24"), 1 / 30) for it in source.decode(video=0)]
    with served.client() as client:
        client.upload(media.write_video(tmp_path / "car again.mp4", frames, fps=30), wait=True)
    search(page, "a man in a car")
    expect(names(page)).to_have_count(4)
    expect(page.locator(".card").first).to_contain_text("1 copy")
    page.goto(f"{page.url}&copies=each")
    expect(names(page)).to_have_count(5)
    page.goto("/library")
    page.get_by_role("button", name="Find copies").click()
    expect(page.locator(".copies li")).to_have_count(2)
