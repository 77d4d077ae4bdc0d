import json
import shutil

import pytest

import metasearch_sim

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium")
    assert executable, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture
def tab(browser):
    """A browser tab that lists its `errors` and `requests`. A request for another host is listed, not sent."""
    page = browser.new_page(viewport={"width": 1300, "height": 900})
    page.errors, page.requests = [], []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("request", lambda request: page.requests.append(request.url))
    page.route(lambda url: not url.startswith(("file:", "blob:", "http://127.0.0.1:")), lambda route: route.abort())
    yield page
    page.close()


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The results of two arms of two cohorts, with experts and an event in one arm."""
    scenario = {
        "steps": 12,
        "replicates": 4,
        "world": {"documents": 1500, "queries": 100},
        "users": {
            "fans": {"count": 80, "interests": {"NBA": 0.75, "Film": 0.25}},
            "rare": {"count": 40, "activity": 0.5},
        },
        "engines": {"web": {"count": 3}},
        "experts": {"editors": {"count": 2}},
        "arms": {
            "plain": {},
            "personal": {
                "broker.personalise": {"interest-tree": {"alpha": 0.3}, "wish-list": {"beta": 0.05}},
                "events.pause": {"kind": "freeze", "start": 5, "stop": 7},
            },
        },
    }
    folder = tmp_path_factory.mktemp("study")
    metasearch_sim.run(scenario, out=folder)
    return folder


@pytest.fixture(scope="session")
def sweep():
    """The results of two arms over three swept keys."""
    return metasearch_sim.run(
        {
            "steps": 4,
            "world": {"documents": 300, "queries": 30},
            "users": {"all": {"count": 20}},
            "engines": {"web": {"count": 2}},
            "arms": {"plain": {}, "personal": {"broker.personalise.interest-tree.alpha": 0.5}},
            "sweep": {"users.*.drift": [0, 0.2, 0.4], "broker.merge": ["rrf", "borda"], "broker.page": [5, 10]},
        }
    )


@pytest.fixture
def marked_up(tmp_path):
    """A scenario file whose every name is markup, a terminal's escape sequence, or Chinese or Persian."""
    categories = ["<script>", "<a href='/x'>link</a>", "篮球", "کشتی"]
    documents = [
        {
            "id": f"d{number}",
            "title": "\x1b[2J[bold]title\nnext",
            "text": " ".join(f"{'abcd'[number % 4] * 4}{letter}" for letter in "klmnopqrst"[number % 7 :][:4]),
            "category": categories[number % 4],
        }
        for number in range(200)
    ]
    (tmp_path / "documents.jsonl").write_text("\n".join(map(json.dumps, documents)))
    (tmp_path / "names.toml").write_text(
        """
        description = "</script><script>window.ran = true</script>"
        steps = 4
        world = { kind = "corpus", documents = "documents.jsonl", separator = "|" }
        users."<img src=x onerror='window.ran=true'>".count = 30
        users."دانشجویان".count = 10
        events."<b>pause</b>" = { kind = "freeze", start = 4 }
        arms."<i>plain</i>" = {}
        arms."<a href='/y'>个性</a>".broker.personalise.interest-tree.alpha = 0.3
        """,
        encoding="utf-8",
    )
    return tmp_path / "names.toml"
