"""Search, correction, selection and export in a browser."""

from playwright.sync_api import expect

from tests.browser.live_server import upload_collation
from tests.import_helpers import read_cells

COLLATION_CSV = """unit,A,B,C,"Paris, BnF"
1,λόγος,λόγος,λογος,λογος
2,θεός,κύριος,θεός,κύριος
3,ἦν,ἦν,ἦν,ἐστίν
"""


def test_apparatus_workflow_exports_corrected_selection(editor_page, tmp_path):
    page = editor_page
    (tmp_path / "john.csv").write_text(COLLATION_CSV, encoding="utf-8")
    upload_collation(page, tmp_path / "john.csv")

    page.get_by_role("link", name="Apparatus", exact=True).click()
    page.get_by_label("Find").fill("ΚΥΡΙΟΣ")
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".entry")).to_have_count(1)
    page.locator(".entry .place").click()
    page.get_by_text("Correct a witness").click()
    page.get_by_label("Witness", exact=True).select_option("Paris, BnF")
    page.get_by_label("New reading", exact=True).fill("πατήρ")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("alert")).to_contain_text("Saved as revision 2")
    page.get_by_role("link", name="Paris, BnF").click()
    expect(page.get_by_role("heading", name="Singular readings: 2")).to_be_visible()

    page.get_by_role("link", name="Groups", exact=True).click()
    page.get_by_role("link", name="New group").click()
    page.locator("[name=name]").fill("Family")
    page.locator("[name=sigla]").fill("A\nB\nParis, BnF")
    page.get_by_role("button", name="Save group").click()

    page.get_by_role("link", name="Selections").click()
    page.get_by_role("link", name="New selection").click()
    page.wait_for_load_state()
    counts = page.locator("#effect dd")
    expect(counts).to_have_text(["4", "3", "0", "2", "1"])
    page.get_by_label("Ignore accents").check()
    expect(counts).to_have_text(["4", "3", "1", "2", "0"])
    page.get_by_role("button", name="Tick Family").click()
    expect(counts.first).to_have_text("3")
    page.get_by_role("button", name="Untick all shown").click()
    expect(counts.first).to_have_text("4")
    page.get_by_placeholder("Filter").fill("b")
    page.get_by_role("button", name="Tick all shown", exact=True).click()
    expect(counts.first).to_have_text("2")
    page.get_by_label("Name", exact=True).fill("Two")
    page.get_by_role("button", name="Save selection").click()

    page.get_by_role("link", name="Export Two").click()
    page.get_by_label("CSV").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export revision 2").click()
    assert read_cells(download.value.path().read_bytes()) == {
        "B": ["λόγος", "κύριος", "ἦν"],
        "Paris, BnF": ["λόγος", "πατήρ", "ἐστίν"],
    }
