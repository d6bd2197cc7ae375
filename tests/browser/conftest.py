"""Fixtures for the browser tests."""

import itertools
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.live_server import LiveServer, sign_up

# The headless shell comes first, because it uses a third less CPU time.
BROWSER_COMMANDS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

expect.set_options(timeout=30_000)
_user_counter = itertools.count(1)


@pytest.fixture(scope="session")
def chromium():
    path = next(filter(None, map(shutil.which, BROWSER_COMMANDS)), None)
    if path is None:
        pytest.skip("the browser tests need Chromium on PATH")
    with sync_playwright() as playwright, pytest.MonkeyPatch.context() as patch:
        # Playwright keeps an event loop running, and Django would refuse later tests' queries inside one.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """A server shared by all tests that do not need to stop it."""
    server = LiveServer(tmp_path_factory.mktemp("site"))
    # Spares each test a run of `stemmarium invite`.
    server.environment["STEMMARIUM_OPEN_SIGN_UP"] = "1"
    server.start_services(worker_count=1)
    yield server
    server.stop_services()


@pytest.fixture
def page_factory(chromium):
    """Open pages with separate cookies. A script error or a request to another host fails the test."""
    errors, contexts = [], []

    def open_page():
        context = chromium.new_context(permissions=["clipboard-read", "clipboard-write"])
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on(
            "console",
            lambda message: "Content Security Policy" in message.text and errors.append(message.text),
        )
        allowed_url_prefixes = ("http://127.0.0.1:", "data:", "blob:")
        page.on(
            "request",
            lambda request: request.url.startswith(allowed_url_prefixes) or errors.append(request.url),
        )
        page.on("response", lambda response: response.status < 500 or errors.append(response.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def editor_page(shared_server, page_factory):
    """A page signed in to a new account."""
    page = page_factory()
    sign_up(page, f"{shared_server.url}/sign-up/", f"editor{next(_user_counter)}")
    return page
