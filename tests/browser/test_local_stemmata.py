"""The local stemma editor in a browser."""

import re

from playwright.sync_api import expect

from tests.browser.live_server import start_analysis, upload_collation, wait_for_result

# Each witness is copied from the one to its left. Only "quia" arises twice.
COLLATION_CSV = """\
Passage,Paris,Rome,Tours,Vienna,York
1.1,deus,dominus,dominus,dominus,creator
1.2,lux,lumen,lumen,lumen,lumen
1.3,quod,quia,quod,quod,quia
1.4,terra,terra,tellus,tellus,tellus
1.5,et,et,ac,ac,ac
1.6,dixit,dixit,dixit,ait,ait
1.7,mare,mare,mare,mare,pontus
"""


def open_first_passage(page, tmp_path):
    (tmp_path / "genesis.csv").write_text(COLLATION_CSV)
    upload_collation(page, tmp_path / "genesis.csv")
    page.get_by_role("link", name="Local stemmata").click()
    page.get_by_role("link", name="Open the first unassessed passage").click()
    page.wait_for_load_state()


def locate_node(page, wording):
    return page.locator(".node", has_text=wording)


def test_assessment_workflow_produces_global_stemma(editor_page, tmp_path):
    page, state = editor_page, editor_page.locator("#state")
    open_first_passage(page, tmp_path)

    # With the mouse.
    locate_node(page, "deus").click()
    expect(locate_node(page, "deus")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="✶ initial text").click()
    expect(state).to_contain_text("a: initial text")
    locate_node(page, "dominus").drag_to(locate_node(page, "deus"))
    expect(state).to_contain_text("b: from a")
    locate_node(page, "creator").drag_to(locate_node(page, "dominus"))
    expect(state).to_contain_text("c: from b")
    locate_node(page, "deus").drag_to(locate_node(page, "creator"))
    expect(page.get_by_role("alert")).to_contain_text("a → b → c")
    expect(page.locator(".effect")).to_contain_text("6 pairs change direction")
    page.get_by_label("Note").fill("The commoner title displaces the rarer.")
    page.get_by_role("button", name="Save and go on").click()

    # With the keyboard, without pauses. The draft's initial reading is the majority's "lumen".
    expect(page.get_by_role("heading", level=1)).to_contain_text("1.2")
    page.wait_for_load_state()
    for key in ("a", "Control+z", "ArrowRight", "i", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".inspector")).to_contain_text("lumen · source unknown")
    page.keyboard.press("s")
    expect(page.get_by_role("button", name="From a", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    expect(state).to_have_text("Not saved: a: initial text; b: from a.")
    page.keyboard.press("Control+Enter")

    # A reading that arose twice.
    expect(page.get_by_role("heading", level=1)).to_contain_text("1.3")
    page.get_by_role("button", name="Accept suggestion").click()
    expect(state).to_contain_text("b: from a")
    locate_node(page, "quia").click()
    expect(page.locator(".inspector")).to_contain_text("quia")
    page.get_by_text("Split this attestation").click()
    page.get_by_role("checkbox", name="York").check()
    page.locator("#relatives").get_by_role("button", name="Paris").click()
    expect(page.get_by_role("heading", name="Relatives of Paris")).to_be_visible()
    page.get_by_role("button", name="Split them off").click()
    page.get_by_role("button", name="Take a as source").click()
    expect(state).to_contain_text("b2: from a")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(state).to_contain_text("Saved in revision 4")

    page.get_by_role("link", name="Suggestions").click()
    page.get_by_role("combobox", name=re.compile("^Initial reading")).select_option(label="the text of Paris")
    page.get_by_role("button", name="Show suggestions").click()
    page.wait_for_url("**/*base=*")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Accept the suggestions for 4 passages").click()
    expect(page.get_by_text("No passage here is unassessed")).to_be_visible()

    page.get_by_role("link", name="Compare witnesses").click()
    expect(page.locator("tbody.witness tr:first-child > td:first-of-type")).to_have_text(
        ["none", "Paris", "Rome", "Tours", "Vienna"]
    )

    start_analysis(page, "Global stemma")
    wait_for_result(page)
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Vienna")


def test_unsaved_edits_persist_after_network_error_and_navigation(editor_page, tmp_path):
    page = editor_page
    open_first_passage(page, tmp_path)
    page.get_by_role("button", name="Accept suggestion").click()
    expect(page.locator("#state")).to_contain_text("Not saved")
    with page.expect_event("dialog") as dialog_event:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.keyboard.press("n")
    assert dialog_event.value.type == "beforeunload"

    page.context.set_offline(True)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Your work is still on this page")
    page.context.set_offline(False)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#state")).to_contain_text("Saved in revision 2")
