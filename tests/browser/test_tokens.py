"""API tokens and the API reference in a browser."""

from playwright.sync_api import expect


def test_new_token_authorizes_api_docs_request(editor_page, shared_server):
    editor_page.goto(f"{shared_server.url}/tokens/")
    editor_page.get_by_label("What is it for?").fill("Notebook")
    editor_page.get_by_role("button", name="Create token").click()
    secret = editor_page.locator("#secret").inner_text()
    editor_page.get_by_role("link", name="API reference").click()
    editor_page.get_by_role("button", name="Authorize").click()
    dialog = editor_page.locator(".modal-ux")
    dialog.locator("input").fill(secret)
    dialog.locator("button.authorize").click()
    dialog.locator(".btn-done").click()
    editor_page.locator(".opblock-summary-control").first.click()
    editor_page.get_by_role("button", name="Try it out").click()
    editor_page.get_by_role("button", name="Execute").click()
    expect(editor_page.locator(".live-responses-table")).to_contain_text('"count": 0')
