"""Accessibility of the main pages in a browser."""

from importlib.resources import files

from playwright.sync_api import expect

from tests.browser.live_server import start_analysis, wait_for_result

AXE_SCRIPT = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
TABLET_VIEWPORT = {"width": 768, "height": 1024}


def find_violations(page):
    """Run axe through `evaluate`, because the content security policy would block a script tag."""
    page.evaluate("document.fonts.ready")
    page.evaluate(AXE_SCRIPT)
    axe_results = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    violations = [
        f"{result['id']}: {result['nodes'][0]['html']}"
        for result in axe_results
        if result["impact"] != "minor"
    ]
    if page.evaluate("document.documentElement.scrollWidth") > TABLET_VIEWPORT["width"]:
        violations.append("wider than a tablet")
    return [f"{page.url}: {violation}" for violation in violations]


def test_main_pages_pass_axe_and_fit_tablet_viewport(editor_page, page_factory, shared_server):
    anonymous_page, violations = page_factory(), []

    def audit_urls(page, *urls):
        page.set_viewport_size(TABLET_VIEWPORT)
        for url in urls:
            assert page.goto(url).ok
            violations.extend(find_violations(page))

    audit_urls(anonymous_page, shared_server.url, f"{shared_server.url}/sign-in/")
    audit_urls(editor_page, f"{shared_server.url}/account/", shared_server.url)
    editor_page.get_by_role("button", name="Try an example").click()
    editor_page.wait_for_url("**/t/*/")
    paths = ["", "apparatus/", "selections/new/", "stemmata/relatives/?siglum=B", "review/", "team/"]
    paths += ["analyses/", "analyses/parsimony/", "stemmata/?page=2"]
    audit_urls(editor_page, *(editor_page.url + path for path in paths))
    audit_urls(editor_page, editor_page.locator(".passages a").first.evaluate("link => link.href"))
    for title in ("Agreement tables", "Parsimony stemma"):
        start_analysis(editor_page, title)
        wait_for_result(editor_page)
        expect(editor_page.locator(".main-svg").first).to_be_visible()
        violations.extend(find_violations(editor_page))
    assert not violations

    # The inspector must not cover the selected node.
    editor_page.goto(f"{editor_page.url}?text=20")
    editor_page.wait_for_function("() => scrollY > 0")
    highlight_box, panel_box = (
        editor_page.locator(selector).bounding_box() for selector in (".shapelayer path", "#inspector")
    )
    assert 0 < highlight_box["y"] < panel_box["y"] - highlight_box["height"]


def test_skip_link_moves_visible_focus(editor_page):
    editor_page.wait_for_load_state()
    editor_page.keyboard.press("Tab")
    expect(editor_page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    editor_page.keyboard.press("Enter")
    editor_page.keyboard.press("Tab")
    expect(editor_page.locator("main :focus")).to_have_css("outline-style", "solid")
