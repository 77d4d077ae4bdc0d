"""Real browsers for the tests of pages, which are marked `slow`.

A folder's conftest.py gets the fixtures with `from support.browser import *`. A test that takes `tab` runs in
Chromium and in Firefox.
"""

import shutil
from contextlib import contextmanager
from importlib.metadata import version

import pytest
from packaging.version import Version

__all__ = ["chromium_tab", "launch", "tab"]

DESKTOP = {"width": 1300, "height": 900}
PHONE = {"width": 390, "height": 800}

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def launch():
    """Return a function that gives the browser of a name, and starts it when first asked."""
    from playwright.sync_api import sync_playwright

    started = {}

    def browser(name):
        if name not in started:
            path = shutil.which(name)
            assert path, f"these tests need {name} on PATH"
            if name == "chromium":
                started[name] = playwright.chromium.launch(executable_path=path, args=_QUIET)
            else:
                started[name] = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        return started[name]

    with sync_playwright() as playwright:
        yield browser
        for each in started.values():
            each.close()


@pytest.fixture(params=["chromium", "firefox-esr"])
def tab(request, launch):
    """A browser tab that lists its `errors` and `requests`. A request for another host is listed, not sent."""
    if request.param == "firefox-esr" and Version(version("playwright")) >= Version("1.62"):
        pytest.skip("Firefox ESR lacks a WebDriver BiDi command that newer Playwrights send. Install the peers extra.")
    with _opened(launch(request.param)) as page:
        yield page


@pytest.fixture
def chromium_tab(launch):
    """The same in Chromium alone, for printing, downloads and dark mode."""
    with _opened(launch("chromium")) as page:
        yield page


def serious_faults(tab):
    """Return the serious and critical faults of accessibility that axe-core finds, each with some elements."""
    from axe_playwright_python.sync_playwright import Axe

    return [
        (fault["id"], [node["html"][:200] for node in fault["nodes"][:3]])
        for fault in Axe().run(tab).response["violations"]
        if fault["impact"] in ("serious", "critical")
    ]


@contextmanager
def _opened(browser):
    page = browser.new_page(viewport=DESKTOP)
    page.set_default_timeout(60_000)
    page.errors, page.requests = [], []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("request", lambda request: page.requests.append(request.url))
    page.route(lambda url: not url.startswith(("file:", "blob:", "http://127.0.0.1:")), lambda route: route.abort())
    try:
        yield page
    finally:
        page.close()
