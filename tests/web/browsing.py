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


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def choose_files(page, *files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add videos").click()
    chooser.value.set_files(files)


def refuse(route):
    """Answer a request as a server does whose shard is down."""
    route.fulfill(status=503, json={"error": {"code": "UNAVAILABLE", "message": "A shard is down."}})


def video_id(served, name):
    return served.call("GetVideo", video=name)["video"]["video_id"]
