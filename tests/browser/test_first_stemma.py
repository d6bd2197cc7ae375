"""The path from upload to a parsimony permalink in a browser."""

import os
import re
import signal
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.browser.live_server import (
    TIMEOUT_MS,
    LiveServer,
    sign_up,
    start_analysis,
    upload_collation,
    wait_for_result,
)
from tests.polling import wait_until


@pytest.fixture
def isolated_server(tmp_path):
    server = LiveServer(tmp_path)
    server.start_services()
    yield server
    server.stop_services()


def read_rendered_tree(page):
    wait_for_result(page)
    excluded_sigla = page.locator(".tree-note .sigla").all_inner_texts()
    assert "P74" in excluded_sigla and len(excluded_sigla) < 15
    expect(page.locator(".figure .textpoint")).to_have_count(140 - len(excluded_sigla))
    label_y_positions = sorted(
        page.locator(".figure .textpoint").evaluate_all(
            "labels => labels.map(l => l.getBoundingClientRect().y)"
        )
    )
    assert min(next_y - previous_y for previous_y, next_y in pairwise(label_y_positions)) > 16, (
        "the sigla overlap"
    )
    return page.locator("main").inner_text(), page.locator(".figure + script").text_content()


def download_trees(page):
    return page.request.get(page.url + "download/result.json").json()["trees"]


def test_permalink_is_stable_across_restart(isolated_server, page_factory, shared_directory):
    page = page_factory()
    sign_up(page, re.search(r"http\S+/welcome/\S+", isolated_server.output)[0], "editor")
    upload_collation(page, shared_directory / "data/collations/3_john_collation.xml")
    start_analysis(page, "Parsimony stemma")
    expect(page.get_by_text("Shortest length so far")).to_be_visible(timeout=TIMEOUT_MS)
    expected_rendering, trees = read_rendered_tree(page), download_trees(page)
    page.get_by_role("button", name="Copy permalink").click()
    permalink = page.evaluate("navigator.clipboard.readText()")

    isolated_server.stop_services()
    isolated_server.start_services(worker_count=1)
    assert "/welcome/" not in isolated_server.output
    page.goto(permalink)
    assert read_rendered_tree(page) == expected_rendering

    # A single worker that is killed mid-run must produce the same trees as two workers.
    start_analysis(page, "Parsimony stemma")
    os.kill(wait_until(isolated_server.list_busy_worker_pids)[0], signal.SIGKILL)
    wait_for_result(page)
    assert download_trees(page) == trees


def test_example_tree_supports_search_zoom_and_reroot(editor_page):
    editor_page.get_by_role("button", name="Try an example").click()
    start_analysis(editor_page, "Parsimony stemma")
    wait_for_result(editor_page)
    expect(editor_page.locator(".figure .textpoint").first).to_be_visible()
    siglum = editor_page.locator("#sigla option").last.get_attribute("value")

    editor_page.get_by_label("Find").fill(siglum.lower())
    editor_page.get_by_label("Find").press("Enter")
    expect(editor_page.locator(".annotation")).to_contain_text(siglum)

    height = editor_page.locator(".figure").bounding_box()["height"]
    editor_page.locator(".toolbar").get_by_role("button", name="Zoom in").click()
    wait_until(lambda: editor_page.locator(".figure").bounding_box()["height"] > height)

    editor_page.locator(".tree-options summary").click()
    editor_page.get_by_label("Root on").select_option(siglum)
    editor_page.get_by_role("button", name="Reroot").click()
    expect(editor_page.get_by_text(f"Drawn from {siglum}")).to_be_visible()
    with editor_page.expect_download() as download:
        editor_page.get_by_role("link", name="SVG").click()
    assert "Simulated data" in download.value.path().read_text()

    editor_page.locator(".tree-options summary").click()
    editor_page.get_by_label("Open", exact=True).press("End")
    editor_page.get_by_role("button", name="Its text").click()
    editor_page.locator("#inspector").get_by_role("link", name="Root on").first.click()
    expect(editor_page.get_by_text("Drawn from the fork you chose")).to_be_visible()
