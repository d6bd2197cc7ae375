"""Error messages for failed background requests."""

import re

import pytest
from django.template.loader import render_to_string
from playwright.sync_api import expect

from stemmaweb.core.outages import Outage
from tests.browser.live_server import sign_up, wait_for_result


@pytest.fixture(scope="module")
def page(chromium, shared_server):
    """A signed-in page that, unlike `editor_page`, does not fail the test on a 5xx response."""
    page = chromium.new_page()
    sign_up(page, f"{shared_server.url}/sign-up/", "troubled")
    page.get_by_role("button", name="Try an example").click()
    page.wait_for_url("**/t/*/")
    yield page
    page.close()


def make_error_handler(status, cause):
    body = render_to_string("429.html" if status == 429 else "500.html", {"cause": cause})
    return lambda route: route.fulfill(status=status, content_type="text/html", body=body)


def test_failed_request_shows_cause_and_preserves_input(page):
    page.get_by_role("link", name="Local stemmata").click()
    page.locator(".passages a").first.click()
    page.get_by_label("Note").fill("Not to be lost")
    save_button, error_banner = page.get_by_role("button", name="Save", exact=True), page.locator("#trouble")
    for route_handler, expected_message in [
        (make_error_handler(507, Outage.DISK_FULL.value), "disk is full"),
        (make_error_handler(429, "You have 20 jobs waiting."), "20 jobs"),
        (lambda route: route.fulfill(status=502, body="Bad gateway"), "not answering"),
        (lambda route: route.fulfill(status=404), "signed out"),
        (lambda route: route.abort(), "not answering"),
    ]:
        page.route(re.compile("/stemmata/passage/"), route_handler, times=1)
        save_button.click()
        expect(error_banner).to_contain_text(expected_message)
        expect(error_banner).to_be_in_viewport()
        expect(page.get_by_label("Note")).to_have_value("Not to be lost")
    save_button.click()
    expect(page.locator("#state")).to_contain_text("Saved in revision 2")
    expect(error_banner).to_be_hidden()


def test_job_polling_backs_off_and_recovers_from_outage(page):
    page.get_by_role("link", name="Analyses", exact=True).click()
    page.locator(".cards").get_by_role("link", name="Parsimony stemma").click()
    page.route("**/job/", make_error_handler(503, Outage.DATABASE_UNAVAILABLE.value))
    page.clock.install()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#trouble")).to_contain_text("The database is not answering")

    page.evaluate("polls = 0; document.addEventListener('poll', () => polls++, true)")
    page.clock.fast_forward("10:00")
    page.clock.run_for("01:00")
    assert 11 <= page.evaluate("polls") <= 20
    page.unroute("**/job/")
    wait_for_result(page)
