import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving import server


@pytest.fixture(scope="module")
def served_library(tmp_path_factory, indexed_samples):
    """A copy of the sample library, which the tests of one file share."""
    return shutil.copytree(indexed_samples, tmp_path_factory.mktemp("served") / "library")


@pytest.fixture(scope="module")
def served(tmp_path_factory, served_library):
    with server(library=served_library, source_roots=[str(tmp_path_factory.getbasetemp())]) as served:
        yield served


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium")
    assert path, "The browser tests need chromium on PATH: 'make servers' installs it."
    return path


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser, served):
    """Fails the test on a console error, an alert, or a request that leaves the server."""
    context = browser.new_context(base_url=served.url)
    page = context.new_page()
    page.problems = problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: (problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    own = ("http://127.0.0.1:", "blob:", "data:")
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    page.requests_may_fail = False
    # On a busy machine, indexing gets only what is left of the CPU.
    expect.set_options(timeout=180_000)
    page.set_default_timeout(180_000)
    yield page
    context.close()
    assert not [it for it in problems if not (page.requests_may_fail and it.startswith("Failed to load"))]


@pytest.fixture
def troubled(page):
    """A page whose requests may fail, which the browser logs. Any other problem still fails the test."""
    page.requests_may_fail = True
    return page


@pytest.fixture
def tidy(served):
    """Takes out of `served` the events and videos that the test adds."""
    before = {video["video_id"] for video in served.call("ListVideos", page_size=1000)["videos"]}
    yield
    for event in served.call("ListEvents")["events"]:
        served.call("DeleteEvent", name=event["name"])
    if added := {video["video_id"] for video in served.call("ListVideos", page_size=1000)["videos"]} - before:
        served.call("DeleteVideos", selection={"videos": list(added)})
