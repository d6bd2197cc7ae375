"""The tree viewer's inspector in a browser."""

import re

from playwright.sync_api import expect

from tests.browser.live_server import start_analysis, wait_for_result


def click_plot_element(page, element):
    """Hover before clicking: plotly handles clicks on an overlay, and only for the hovered point."""
    element.scroll_into_view_if_needed()
    element.hover(force=True)
    expect(page.locator(".hovertext")).to_be_visible()
    element.click(force=True)


def test_tree_inspector_supports_mouse_and_keyboard(editor_page):
    editor_page.get_by_role("button", name="Try an example").click()
    start_analysis(editor_page, "Parsimony stemma")
    wait_for_result(editor_page)
    editor_page.get_by_role("link", name="As a stemma").click()
    inspector = editor_page.locator("#inspector")

    click_plot_element(editor_page, editor_page.locator(".figure .point").nth(12))
    expect(inspector.get_by_role("heading")).to_contain_text("From")
    expect(editor_page).to_have_url(re.compile(r"edge=\d+"))
    inspector_text = inspector.inner_text()
    editor_page.reload()
    assert inspector.inner_text() == inspector_text
    expect(editor_page.locator(".shapelayer path")).to_have_count(1)
    editor_page.keyboard.press("Escape")
    expect(inspector).to_be_hidden()

    click_plot_element(editor_page, editor_page.locator(".figure .textpoint").first)
    expect(inspector.get_by_role("heading")).to_contain_text("The lost ancestor")
    inspector.get_by_role("link", name="Paint").nth(3).click()
    expect(editor_page.locator(".painting")).to_contain_text("marked by a bar")
    expect(editor_page.locator(".figure .textpoint").last).to_contain_text("·")

    editor_page.locator(".tree-options summary").press("Enter")
    editor_page.get_by_label("Open", exact=True).press("End")
    editor_page.get_by_role("button", name="Its text").press("Enter")
    expect(inspector).to_be_focused()
    inspector.get_by_role("link", name="Collapse").press("Enter")
    expect(editor_page.locator(".figure")).to_contain_text("witnesses]")

    editor_page.get_by_role("link", name="Unrooted").click()
    click_plot_element(editor_page, editor_page.locator(".figure .point").nth(5))
    inspector.get_by_role("link", name="Root on its branch").click()
    editor_page.get_by_role("link", name="Rectangular").click()
    expect(editor_page.get_by_text("Drawn from the edge you chose")).to_be_visible()

    leaf_label = editor_page.locator(".figure .textpoint").last
    click_plot_element(editor_page, leaf_label)
    expect(inspector.get_by_role("heading")).to_have_text(leaf_label.text_content().split(" · ")[0])
