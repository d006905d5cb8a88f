"""Steps that several browser tests take."""

from playwright.sync_api import expect

HOSTILE = "<img src=x onerror=alert(1)>"


def names(page):
    return page.locator(".grid:not([aria-busy]) h3")


def search(page, words):
    page.goto("/")
    page.get_by_label("Describe what is seen").fill(words)
    page.keyboard.press("Enter")
    expect(page.locator(".card .timeline").first).to_be_visible()
