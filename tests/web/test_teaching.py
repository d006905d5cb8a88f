"""What a user teaches an event is shown, kept and can be taken back, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.web.browsing import names, refuse

pytestmark = pytest.mark.usefixtures("tidy")


def saved(served, name):
    return served.call("GetEvent", name=name)["event"]


def test_an_open_event_is_shown_edited_renamed_and_undone(troubled, served):
    page = troubled
    served.client().save_event(
        "round", "a red circle", like="shapes.mp4@15", unlike="car.mp4@1", method="bag"
    )
    page.goto("/?event=round")
    panel, judgments = page.get_by_label("Saved event"), page.locator(".judgments li")
    expect(panel).to_contain_text("a red circle")
    expect(judgments).to_have_text(["Yesshapes.mp4 at 0:15", "Nocar.mp4 at 0:01"])

    page.get_by_label("Take back car.mp4").dblclick()
    expect(judgments).to_have_count(1)
    page.get_by_role("button", name="Undo").click()
    expect(judgments).to_have_count(2)

    with page.expect_request("**/Search") as search:
        page.locator(".card", has_text="shapes.mp4").get_by_label("Yes").dblclick()
    assert len(search.value.post_data_json["like"]) == 2
    page.get_by_role("button", name="Update event").click()
    expect(judgments).to_have_count(3)
    assert saved(served, "round")["like"][0]["start_seconds"] == 15

    panel.get_by_role("button", name="Edit").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Words").fill("")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("needs words")
    dialog.get_by_label("Method").select_option(label="auto")
    dialog.get_by_label("Name").fill("circles")
    dialog.get_by_role("button", name="Save").click()
    expect(panel).to_contain_text("Method: auto")
    page.reload()
    expect(page.locator(".examples li")).to_have_text(["circles"])
    expect(judgments).to_have_count(3)

    page.get_by_label("Take back shapes.mp4 at 0:15").click()
    expect(judgments).to_have_count(2)
    page.get_by_label("Take back shapes.mp4").click()
    expect(page.get_by_role("alert")).to_contain_text("needs words or a positive example")
    page.goto("/?event=round&q=a+rabbit")  # a link from before the renaming
    expect(page.get_by_text("No event is named “round” any more")).to_be_visible()
    expect(names(page)).to_have_count(4)


def test_a_search_puts_its_events_method_back_to_auto(page, served):
    served.client().save_event("cars", "a car", method="bag")
    page.goto("/?event=cars")
    page.get_by_label("Filters").click()
    page.get_by_label("Method").select_option("auto")
    page.get_by_role("button", name="Update event").click()
    expect(page.get_by_label("Saved event")).to_contain_text("Method: auto")


def test_a_round_keeps_its_answers_through_back_reload_and_double_clicks(troubled, served):
    page = troubled
    served.client().save_event("cars", "a car")
    page.goto("/quiz?event=cars")
    page.get_by_role("button", name="Start teaching").dblclick()
    rows, answered = page.locator(".question"), page.locator(".figure").first
    many = rows.filter(has=page.locator(".tile:nth-child(2)")).first
    many.locator(".tile").first.click()
    many.get_by_role("button", name="Yes").dblclick()
    many.get_by_role("button", name="Yes").click()
    many.locator(".tile").nth(1).click()
    expect(many.locator(".tile video")).to_have_count(2)
    expect(answered).to_have_text("1/4answered")
    many.get_by_role("button", name="Take back").click()
    expect(answered).to_have_text("0/4answered")
    page.route("**/AnswerQuestion", refuse, times=1)
    many.get_by_role("button", name="No", exact=True).click()
    expect(page.get_by_role("alert")).to_have_text("A shard is down.")
    expect(answered).to_have_text("0/4answered")
    many.get_by_role("button", name="No", exact=True).click()
    expect(answered).to_have_text("1/4answered")

    page.go_back()
    expect(page.locator(".open-round")).to_contain_text("with 1 answer")
    page.goto("/events")
    page.get_by_role("link", name="A round of its quiz is open").click()
    page.get_by_role("link", name="Continue the round").click()
    page.reload()
    page.get_by_role("button", name="Submit labels and search").click()
    expect(page.locator(".judgments .unlike")).to_have_count(2)

    page.get_by_role("link", name="Evidence").click()
    expect(page.locator(".clusters li").first).to_be_visible()
    expect(page.get_by_text("Quick rejection")).to_have_count(0)
    served.client().edit_event("cars", method="microshot:reject=1", like="car.mp4@0-1")
    page.reload()
    expect(page.get_by_text("Quick rejection drops")).to_be_visible()


def test_a_second_import_of_labels_keeps_the_first_unless_told_otherwise(page, served):
    def import_labels(rows, keep=None):
        page.get_by_role("button", name="Import labels").click()
        file = {"name": "labels.csv", "mimeType": "text/csv", "buffer": b"video,label\n" + rows}
        page.get_by_label("File").set_input_files(file)
        if keep is False:
            page.get_by_label("Keep the 2 labels imported before").uncheck()
        page.get_by_role("button", name="Import", exact=True).click()

    served.client().save_event("cars", "a car")
    page.goto("/quiz?event=cars")
    import_labels(b"car.mp4,yes")
    import_labels(b"bunny.mp4,no")
    expect(page.get_by_text("1 video known to show it, and 1 known not to")).to_be_visible()
    import_labels(b"bikes.mp4,no", keep=False)
    expect(page.get_by_text("0 videos known to show it, and 1 known not to")).to_be_visible()
