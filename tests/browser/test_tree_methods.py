"""Compatibility and distance methods in a browser."""

from playwright.sync_api import expect

from tests.browser.live_server import start_analysis, upload_collation, wait_for_result


def save_selection(page, name, fill_form):
    page.get_by_role("link", name="Selections", exact=True).click()
    page.get_by_role("link", name="New selection").click()
    page.locator("[name=name]").fill(name)
    fill_form()
    page.get_by_role("button", name="Save selection").click()


def count_incompatible_characters(page, selection, required="", exceptions=""):
    page.get_by_role("link", name="Analyses", exact=True).click()
    page.locator(".cards").get_by_role("link", name="Maximum compatibility").click()
    page.locator("[name=selection]").select_option(label=selection)
    page.get_by_label("Required").fill(required)
    page.get_by_label("Except").fill(exceptions)
    page.get_by_role("button", name="Start").click()
    wait_for_result(page)
    expect(page.locator(".summary")).to_contain_text("It is proved")
    return page.locator("#incompatible-count").inner_text()


def test_compatibility_reproduces_indo_european_study(editor_page, shared_directory):
    upload_collation(editor_page, shared_directory / "data/languages/ringe_screened_dataset.csv")
    save_selection(editor_page, "Equal weights", editor_page.get_by_label("Ignore the file's weights").check)
    save_selection(editor_page, "Lexical", lambda: editor_page.locator("[name=from_unit]").fill("all1"))

    assert count_incompatible_characters(editor_page, "Lexical") == "8"
    assert count_incompatible_characters(editor_page, "Equal weights", "P1 to M15", "P2, P3, M11") == "16"
    assert count_incompatible_characters(editor_page, "Equal weights") == "14"
    expect(editor_page.get_by_role("heading", name="Incompatible characters")).to_be_visible()
    editor_page.get_by_role("row", name="M5").get_by_role("link", name="On the tree").click()
    expect(editor_page.locator(".painting")).to_contain_text("M5")

    start_analysis(editor_page, "UPGMA")
    wait_for_result(editor_page)
    expect(editor_page.locator(".summary")).to_contain_text("24 languages")
    expect(editor_page.locator(".figure .textpoint").first).to_be_visible()
