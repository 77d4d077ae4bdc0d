"""The search page, in real browsers."""

import json
import threading
from contextlib import AsyncExitStack, ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.browser import PHONE, serious_faults
from support.servers import SMALL

from metasearch_sim.live.serving.server import serving
from metasearch_sim.live.serving.service import SearchService
from metasearch_sim.model.background import wait_for
from metasearch_sim.study.api import prepare

pytestmark = pytest.mark.slow

MARKUP = '"></title><img src=x onerror=alert(1)>{{7*7}}'
RESULTS = [
    {"url": "javascript:alert(1)", "title": MARKUP, "content": MARKUP},
    {"url": " JavaScript://a.example/%0aalert(1)"},
    {"url": "data:text/html,x", "title": "w" * 300},
    {"url": 'https://a.example/" onfocus="alert(1)', "title": "A page", "content": "seventeen " * 29 + "and eighteen"},
]


class Engine(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"results": RESULTS}).encode())


@pytest.fixture
def site():
    """Return a function that serves some engines, and returns the address."""
    stack = AsyncExitStack()

    def start(engines, merge="rrf"):
        scenario = prepare(SMALL | {"engines": engines, "broker": {"merge": merge, "deadline": 30}}).runs[0].scenario
        return str(wait_for(stack.enter_async_context(serving(SearchService(scenario, live=True)))))

    yield start
    wait_for(stack.aclose())


@pytest.fixture
def marked_up_engine():
    with ThreadingHTTPServer(("127.0.0.1", 0), Engine) as server, ExitStack() as stack:
        threading.Thread(target=server.serve_forever).start()
        stack.callback(server.shutdown)
        yield {"kind": "http", "url": f"http://127.0.0.1:{server.server_port}/?q={{query}}"}


def test_a_search_by_keyboard_shows_each_engines_rank_and_share(tab, site):
    tab.goto(site({"web": {"count": 3}, "down": {"failure_rate": 1.0}}))
    assert serious_faults(tab) == []
    tab.wait_for_selector("input:focus")
    tab.keyboard.type(tab.locator("main li a").first.inner_text())
    tab.keyboard.press("Enter")
    tab.wait_for_selector(".engines")
    tables = [
        [row.split("\t") for row in table.locator("tbody tr, tfoot tr").all_inner_texts()]
        for table in tab.locator("ol table").all()
    ]
    best = sum(1 / (60 + int(rank)) for _, rank, _ in tables[0][:-1])
    assert len(tables) == 10
    for *engines, (_, score) in tables:
        added = [float(each) for _, _, each in engines]
        assert added == pytest.approx([1 / (60 + int(rank)) / best for _, rank, _ in engines], abs=1e-4)
        assert sum(added) == pytest.approx(float(score), abs=1e-9)
    assert "failed" in tab.locator(".engines").inner_text() and serious_faults(tab) == []

    for _ in range(5):  # the heading, the box, the menu, the button, the next page
        tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    tab.wait_for_selector("ol[start='11']")
    assert tab.errors == []


def test_text_from_queries_and_engines_stays_text(tab, site, marked_up_engine):
    url = site({"mine": marked_up_engine})
    tab.goto(url)
    tab.fill("input[name=q]", MARKUP)
    tab.click("button")
    tab.wait_for_selector(".engines")
    assert tab.input_value("input[name=q]") == tab.locator("h3").first.inner_text() == MARKUP
    assert tab.title().startswith(MARKUP) and tab.locator("img, script, [onfocus]").count() == 0
    assert [link.get_attribute("href") for link in tab.locator("ol a").all()] == [RESULTS[3]["url"]]
    assert tab.errors == [] and all(each.startswith((url, "data:,")) for each in tab.requests)


def test_a_long_query_gets_the_usual_error_page_and_is_kept(tab, site):
    tab.goto(site({"web": {}}))
    tab.locator("input[name=q]").evaluate("(box, text) => box.value = text", "猫 " * 5000)  # Firefox would type it
    tab.click("button")
    assert "too long" in tab.inner_text("[role=alert]") and tab.input_value("input[name=q]") == "猫 " * 5000


def test_an_unknown_word_gets_the_reason_and_every_query_of_the_world(tab, site):
    tab.goto(site({"web": {}}) + "/search?q=zzz")
    assert "Simulated engines know only the world's queries" in tab.inner_text("main")
    assert tab.locator("main li a").count() == SMALL["world"]["queries"]
    tab.click("summary")
    assert serious_faults(tab) == []
    tab.locator("details a").last.click()
    tab.wait_for_selector("ol")
    assert "nearest" not in tab.inner_text("main")


def test_a_snippet_that_was_cut_ends_at_a_word(tab, site, marked_up_engine):
    tab.goto(site({"mine": marked_up_engine}) + "/search?q=a")
    assert tab.locator("article p[dir]").last.inner_text() == "seventeen " * 29 + "and…"


def test_the_menu_changes_the_merge_and_later_pages_keep_it(tab, site):
    tab.goto(site({"web": {"count": 3}}))
    tab.locator("main li a").first.click()
    tab.get_by_text("merged by rrf").wait_for()
    tab.select_option("[name=merge]", "isr")
    tab.click("button")
    tab.get_by_text("merged by isr").wait_for()
    isr, scores = [], []
    for first in (1, 11):
        tab.wait_for_selector(f"ol[start='{first}'] ~ .engines")
        assert tab.input_value("[name=merge]") == "isr"
        for table in tab.locator("ol table").all():
            ranks = [int(rank) for rank in table.locator("tbody td:nth-child(2)").all_inner_texts()]
            isr.append(len(ranks) * sum(1 / rank**2 for rank in ranks))
            scores.append(float(table.locator("tfoot td").inner_text()))
        tab.click("[rel=next]")
    assert scores == pytest.approx([each / isr[0] for each in isr], abs=1e-4)


@pytest.mark.parametrize(("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(22, 24, 27)")])
def test_it_fits_a_phone_in_either_colour_scheme(chromium_tab, site, marked_up_engine, scheme, paper):
    tab, url = chromium_tab, site({"mine": marked_up_engine, "web": {}}, "condorcet")
    tab.set_viewport_size(PHONE)
    tab.emulate_media(color_scheme=scheme)
    for path, words in (("/", "Queries to try"), ("/search?q=a", "The remainder"), ("/?q=a&engines=x", "'x'")):
        tab.goto(url + path)
        assert words in tab.inner_text("main") and serious_faults(tab) == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == paper
