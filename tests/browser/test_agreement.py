"""Agreement tables, groups and the chance calculator in a browser."""

from playwright.sync_api import expect

from tests.browser.live_server import TIMEOUT_MS, start_analysis, upload_collation, wait_for_result

ROWS = {"33": "bbbbbbaaaaaa", "01": "bbbbaaaaaaaa", "P46": "bbbbaaaaaaab"}
ROWS |= dict.fromkeys(("L5", "1", "2", "104", "03", "020", "P9"), "a" * 12)


def test_agreement_workflow_saves_group(editor_page, tmp_path):
    page, path = editor_page, tmp_path / "family.nex"
    matrix = "\n".join(f"{siglum} {row}" for siglum, row in ROWS.items())
    path.write_text(
        '#NEXUS\nbegin data; dimensions ntax=10 nchar=12; format datatype=standard symbols="ab";\n'
        f"matrix\n{matrix}\n; end;\n"
    )
    upload_collation(page, path)
    start_analysis(page, "Agreement tables")
    wait_for_result(page)
    cells = page.locator("[data-filled] .nsewdrag")
    expect(cells).to_be_visible()
    cells.click(position={"x": 20, "y": cells.bounding_box()["height"] - 10}, force=True)
    expect(page.get_by_role("link", name="All shared units (12)")).to_be_visible()

    page.get_by_role("link", name="Witnesses and their relatives").click()
    page.get_by_role("button", name="Witness", exact=True).press("Enter")
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Witness")
    sigla = page.locator("tbody td:first-child")
    expect(sigla).to_have_text(["L5", "104", "33", "2", "1", "020", "03", "01", "P46", "P9"])
    page.get_by_role("button", name="With the majority text").click()
    expect(sigla.last).to_have_text("33")
    page.get_by_role("link", name="33", exact=True).click()
    expect(page.locator("tr.last-close")).to_contain_text("P46")

    start_analysis(page, "Groups of witnesses")
    wait_for_result(page)
    page.get_by_role("link", name="Save this group").click()
    page.get_by_label("Name").fill("The b family")
    page.get_by_role("button", name="Save group").click()
    expect(page.get_by_role("row", name="The b family")).to_contain_text("P46, 01, 33")

    start_analysis(page, "Agreement by chance")
    wait_for_result(page)
    expect(page.locator(".scatterlayer .point").first).to_be_attached(timeout=TIMEOUT_MS)

    page.get_by_role("link", name="Chance calculator").click()
    page.get_by_label("Variation units").fill("44")
    page.get_by_role("button", name="Calculate").click()
    expect(page.locator("#answer")).to_contain_text("28 of 44")
    expect(page.locator(".barlayer .point")).to_have_count(45)
