"""Pages in a real headless browser. Any error, dialog or request for another file fails the test."""

import shutil

import pytest

from tests.render.html.pages import Tab
from tests.support import need


@pytest.fixture(scope="module")
def playwright():
    """Not for the session: its event loop would be in the way of the tests of IPython."""
    from playwright.sync_api import sync_playwright  # noqa: PLC0415 - each worker would pay for it

    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    programs = map(shutil.which, ["chromium-headless-shell", "chromium", "google-chrome"])  # the quickest first
    program = need(next(filter(None, programs), None), "Chromium")
    return playwright.chromium.launch(
        executable_path=program, args=["--disable-background-networking", "--disable-gpu"]
    )


@pytest.fixture(scope="module")
def browser_page(browser):
    """Shared, as to open one takes longer than most tests."""
    page = browser.new_page()
    page.set_default_timeout(20_000)
    return page


@pytest.fixture
def troubles():
    """What went wrong in the browser. A test that expects something takes it out."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def show(browser_page, troubles, tmp_path):
    shown = []

    def note_trouble(trouble):
        troubles.append(str(trouble))

    def note_request(request):
        if request.url.partition("#")[0] not in shown:
            troubles.append(request.url)

    listeners = {"console": note_trouble, "pageerror": note_trouble, "dialog": note_trouble, "request": note_request}
    for event, listener in listeners.items():
        browser_page.on(event, listener)

    def show(markup, width=1280, address=""):
        path = tmp_path / f"page-{len(shown)}.html"  # or a new address alone would not load it again
        path.write_text(markup, encoding="utf-8")
        shown.append(path.as_uri())
        browser_page.emulate_media(media="screen", color_scheme="light")
        browser_page.set_viewport_size({"width": width, "height": 800})
        browser_page.goto(path.as_uri() + address)
        browser_page.locator("html.scripted").wait_for()
        return Tab(browser_page)

    yield show
    for event, listener in listeners.items():
        browser_page.remove_listener(event, listener)
