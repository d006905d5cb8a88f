"""Adding, finding and changing videos on the library page, in a real browser."""

import os
import shutil
import unicodedata
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests import media
from tests.web.browsing import choose_files, names, refuse
from vidence.gateway.catalog.finding import folded

pytestmark = pytest.mark.usefixtures("tidy")


def rows(page):
    return page.locator(".row h3")


def add_broken(served, folder, number, stem):
    """Empty files make rows at no cost, because they fail before they are decoded."""
    folder.mkdir(exist_ok=True)
    for place in range(number):
        (folder / f"{stem}-{place}.mp4").touch()
    served.client().index(folder)


def test_a_dropped_folder_is_uploaded_past_a_name_that_is_not_utf8(page, tmp_path):
    paths = media.write_patterns(tmp_path / "trip", 3)
    for path, place in zip(
        paths, ["day 1/clip.mp4", "day 2/clip.mp4", os.fsdecode(b"caf\xe9.mp4")], strict=True
    ):
        (path.parent / place).parent.mkdir(exist_ok=True)
        path.rename(path.parent / place)
    media.write_patterns(tmp_path / "trip", 1, first_seed=3)
    page.goto("/library")
    expect(rows(page)).to_have_count(4)
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path / "trip")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    expect(page.locator(".row", has_text="from-folder=trip")).to_have_count(3)
    expect(page.locator(".uploads li")).to_contain_text(["cannot read"])

    expect(page.get_by_text("7 searchable videos")).to_be_visible()
    page.get_by_role("link", name="Search").click()
    expect(names(page)).to_have_count(7)
    assert sorted(page.locator(".card .folder").all_inner_texts()) == ["trip/day 1", "trip/day 2"]


def test_uploads_resume_and_report_their_failures_on_any_page(troubled, served, tmp_path):
    page, held = troubled, []
    (tmp_path / "empty.mp4").touch()
    page.goto("/library")
    page.route("**/UploadVideo*", lambda route: held.append(route), times=2)
    choose_files(page, *media.write_patterns(tmp_path, 2), tmp_path / "empty.mp4")
    page.get_by_role("link", name="Events").click()
    expect(page.get_by_text("No event is saved yet")).to_be_visible()
    page.route("**/api/session", lambda route: route.abort())
    held[0].abort()
    refuse(held[1])
    expect(page.get_by_text("Uploads will go on when the server answers again")).to_be_visible()
    page.unroute("**/api/session")
    expect(page.get_by_text("1 upload failed")).to_be_visible()
    page.get_by_role("link", name="Show the uploads").click()
    expect(page.locator(".uploads .problem")).to_have_text("The file is empty.")
    expect(rows(page)).to_have_count(6)


def test_a_tag_is_replaced_only_with_consent(page, served, tmp_path):
    served.client().index(*media.write_patterns(tmp_path, 1), tags={"person": "Ann"})
    page.goto("/library")
    page.get_by_label("Tag pattern").click()
    page.keyboard.type("person=Bob\n")
    expect(page.get_by_role("alert")).to_contain_text("has person=Ann")
    assert served.call("ListVideos", filter={"tags": {"person": "Ann"}})["videos"]
    page.get_by_label("Replace the old value").check()
    page.get_by_role("button", name="Add tags").click()
    expect(page.locator(".row .chips li")).to_have_text(["person=Bob"])


def test_all_means_all_that_pass_the_filter(page, served, tmp_path):
    add_broken(served, tmp_path / "one", 130, "old")
    add_broken(served, tmp_path / "two", 2, "new")
    page.goto("/library?state=failed&find=new")
    with page.expect_request("**/RetryVideos") as retried:
        page.get_by_role("button", name="Retry all").click()
    assert len(retried.value.post_data_json["selection"]["videos"]) == 2

    page.goto("/library?find=old")
    page.get_by_role("checkbox").first.check()
    page.get_by_label("Select all").click()
    expect(page.get_by_text("130 selected")).to_be_visible()
    assert rows(page).count() < 130
    page.get_by_label("Selection").get_by_role("button", name="Remove").dblclick()
    page.get_by_role("dialog", name="Remove 130 videos?").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("No video matches")).to_be_visible()
    expect(page.get_by_label("Selection")).to_be_hidden()
    assert len(served.call("ListVideos")["videos"]) == 6


def test_the_box_finds_names_and_tags_as_people_type_them(page, served, tmp_path):
    files = ["Été.mp4", "КИЇВ.mp4", "Nin\u0303o.mp4", "e=mc2.mp4"]
    for name in files:
        (tmp_path / name).touch()
    served.client().index(tmp_path)
    served.call("TagVideos", selection={"videos": [files[0]]}, set_tags={"person": "Zoë", "year": "2019"})
    served.call("TagVideos", selection={"videos": [files[1]]}, set_tags={"person": "Zoë Ann"})
    page.goto("/library")
    for typed, found in {
        "été": [0],
        "київ": [1],
        "niño": [2],
        "E=MC": [3],
        "person=zoe": [0],
        "zoë": [1, 0],
        "person=Zoë, year=2019": [0],
    }.items():
        page.get_by_label("Find by name or tag").fill(typed)
        expect(page).to_have_url(f"{served.url}/library?{urlencode({'find': typed})}")
        expect(rows(page)).to_have_count(len(found))
        assert set(rows(page).all_inner_texts()) == {files[place] for place in found}
    served.call("TagVideos", selection={"videos": [files[1]]}, set_tags={"person": "Zoë", "year": "2019"})
    expect(rows(page)).to_have_count(2)
    served.call("TagVideos", selection={"videos": [files[0]]}, remove_tags=["year"])
    expect(rows(page)).to_have_text([files[1]])


@given(st.text(st.characters(categories=["L", "Mn"], max_codepoint=0x52F)))
def test_folding_does_not_depend_on_case_or_composition(text):
    spellings = [text.casefold(), *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]
    assert {folded(it) for it in spellings} == {folded(text)}


def test_the_owner_adds_a_folder_of_the_machine_with_no_copy(troubled, serving, library, tmp_path):
    page, folder = troubled, tmp_path / "home" / os.fsdecode(b"vid\xe9os")
    folder.mkdir(parents=True)
    shutil.move(media.write_patterns(tmp_path, 1)[0], folder)
    fresh = serving()
    page.goto(f"{fresh.url}/library")
    page.get_by_role("button", name="Choose a folder").click()
    expect(page.get_by_role("alert")).to_contain_text("open the link with a key")

    page.goto(fresh.runtime.listening["folders"])
    expect(page).to_have_url(f"{fresh.url}/library")
    page.get_by_role("button", name="Choose a folder").click()
    page.get_by_label("Folder", exact=True).fill(str(folder.parent))
    page.keyboard.press("Enter")
    page.get_by_label("Subfolders").get_by_role("button", name="vid\\xe9os").click()
    expect(page.get_by_text("It holds 1 video")).to_be_visible()
    page.get_by_role("button", name="Add this folder").click()
    expect(page.locator(".row")).to_contain_text("Searchable")
    expect(page.locator(".row .folder")).to_contain_text("home/vid")
    assert not list(library.glob("blobs/uploads/*"))
    page.goto("about:blank")


def test_removal_warns_of_events_and_one_that_cannot_run_says_so(page, served, tmp_path):
    client = served.client()
    for path, name in zip(media.write_patterns(tmp_path, 2), ("kept", "lost"), strict=True):
        client.index(path.rename(tmp_path / f"{name}\u202e4pm.mp4"))
        client.save_event(name, like=tmp_path / f"{name}\u202e4pm.mp4")
    page.goto("/library")
    for name in ("kept", "lost"):
        page.get_by_role("button", name=f"Remove {name}\\u202e4pm.mp4").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"takes examples away from “{name}”")
        page.get_by_role("checkbox", name="Keep the frames").set_checked(name == "kept")
        page.get_by_role("button", name="Remove", exact=True).click()
        expect(page.locator(".row", has_text=name)).to_have_count(0)
    page.goto("/events")
    expect(page.locator(".event-list li", has_text="It cannot run").locator("h2")).to_have_text(["lost"])
