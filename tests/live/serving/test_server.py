import asyncio
import gc
import json
import signal
import subprocess
import sys
import time
import tracemalloc
from urllib.request import urlopen

import pytest
from polars.testing import assert_frame_equal

from metasearch_agents.core.errors import InputError
from metasearch_sim.live.serving import server as server_module
from metasearch_sim.live.serving.server import serving

WEB = {"web": {"count": 3}}


async def known_query(own):
    return (await own.get("/"))[1]["example_queries"][0]


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "notes.jsonl"
    words = ["apple", "banana", "cherry", "damson", "elder", "fig", "grape"]
    names = ["a/b", "a b?c#d", "é", "007", "50%", "http://a.example/p?x=1", "a/"]
    rows = [
        {"id": f"{names[n % 7]}{n // 7 or ''}", "text": f"{words[n % 7]} {words[n % 5]} {words[n % 3]} w{n}"}
        | {"category": "xy"[n % 2]}
        for n in range(70)
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    return {"kind": "corpus", "documents": str(path), "queries": 20}


@pytest.mark.parametrize("world", ["generated", "corpus"])
async def test_a_run_through_serve_gives_the_tables_of_a_run_in_process(served, scenario, simulate, corpus, world):
    tables = {"broker": {"merge": "combsum", "personalise": {"interest-tree": {}}}}
    tables |= {"world": corpus} if world == "corpus" else {}
    own = await served(WEB, **tables)
    remote = {"kind": "http", "count": 3, "preset": "searxng", "url": own.url + "/engines/{name}/search"}
    direct, through = await simulate(scenario(WEB, **tables)), await simulate(scenario({"web": remote}, **tables))
    assert through.pop("replies")["unmatched"].sum() == 0
    assert direct.keys() == through.keys() and direct["steps"]["ndcg"].min() > 0.2
    for name, table in direct.items():
        assert_frame_equal(
            table.drop("latency", strict=False), through[name].drop("latency", strict=False), check_exact=True
        )


async def test_the_merged_list_is_reciprocal_rank_fusion_of_the_served_engines(served):
    own = await served(WEB, broker={"merge": "rrf"})
    text, points = await known_query(own), {}
    for engine in ("web-1", "web-2", "web-3"):
        for rank, result in enumerate((await own.get(f"/engines/{engine}/search", q=text))[1]["results"], 1):
            points[result["url"]] = points.get(result["url"], 0) + 1 / (60 + rank)
    results = (await own.get(q=text, format="json"))[1]["results"]
    assert [result["url"] for result in results] == sorted(points, key=lambda url: (-points[url], url))[:10]
    for result in results:
        assert sum(1 / (60 + rank) for rank in result["positions"]) == pytest.approx(points[result["url"]])


async def test_later_pages_are_slices_of_page_ones_list_although_engines_fail(served):
    own = await served({"web": {"count": 8, "failure_rate": 0.4}}, broker={"suspension": {"enabled": False}})
    text = await known_query(own)
    pages = [(await own.get(q=text, pageno=page))[1] for page in range(1, 18)]
    results = [result for page in pages for result in page["results"]]
    assert len({result["url"] for result in results}) == len(results) == pages[0]["number_of_results"] > 20
    assert len({str(page["unresponsive_engines"]) for page in pages}) == 1
    assert [result["score"] for result in results] == sorted((each["score"] for each in results), reverse=True)


async def test_requests_that_arrive_together_get_their_own_answers(served, corpus):
    own = await served(WEB, world=corpus)
    texts = [await known_query(own), *(f"w{n} unheard" for n in range(40)), "w1 unheard"]
    alone = [await own.get(q=text) for text in texts]
    assert await asyncio.gather(*(own.get(q=text) for text in texts)) == alone
    assert "w3" in alone[4][1]["results"][0]["content"]


async def test_any_text_is_taken(served, corpus):
    for own in (await served(WEB), await served(WEB, world=corpus)):
        for text in ["\0", "<script>", "日本語", "?!", "a\r\nb", '"', "word " * 2000]:
            status, reply = await own.get(q=text)
            assert (status, reply["query"]) == (200, text)
        async with own.session.post("/search", data={"q": "é"}) as response:
            assert (await response.json())["query"] == "é"


async def test_unknown_text_gets_the_nearest_query_and_says_so(served):
    own = await served(WEB)
    text = await known_query(own)
    (_, exact), (_, near), (_, none) = [await own.get(q=each) for each in (text, text.upper() + " zz", "zz")]
    assert (near["results"], near["corrections"]) == (exact["results"], [text])
    assert exact["results"] and not exact["corrections"] and not none["results"]


async def test_bad_requests(served, caplog):
    own = await served(WEB)
    bad = [{}, {"q": ""}, {"q": " "}, {"q": "a", "pageno": 0}, {"q": "a", "pageno": "x"}, {"q": "a", "format": "csv"}]
    assert [(await own.get(**params))[0] for params in bad] == [400] * 6
    status, reply = await own.get("/engines/web1/search", q="a")
    assert status == 404 and "web-1" in reply["error"]
    async with own.session.get("/search", params={"q": "a" * 17_000}) as response:
        assert response.status == 400 and "too long" in (await response.json())["error"] and not caplog.records
    async with own.session.post("/search", data={"q": "a" * 17_000}, headers={"Accept": "text/html"}) as response:
        assert (response.status, response.content_type) == (413, "text/html") and "too long" in await response.text()


async def test_only_the_merges_that_are_offered_can_be_chosen(served):
    own = await served(WEB)
    for merge in ("ideal", "tuned.json", "<b>"):
        async with own.session.get("/search", params={"q": "a", "merge": merge, "format": "html"}) as response:
            text = await response.text()
            assert response.status == 400 and "not among the merges" in text and "<b>" not in text


async def test_a_chosen_merge_is_that_of_a_scenario_which_sets_it_and_changes_no_other_search(served):
    own, other = await served(WEB, broker={"merge": "rrf"}), await served(WEB, broker={"merge": "combsum"})
    text = await known_query(own)
    for page in (1, 2):
        usual = await own.get(q=text, pageno=page)
        together = await asyncio.gather(*(own.get(q=text, pageno=page, merge=merge) for merge in ("", "combsum")))
        assert together == [usual, await other.get(q=text, pageno=page)] and together[0] != together[1]


async def test_a_page_says_what_its_merge_is_and_how_many_engines_answered(served):
    own = await served(WEB | {"down": {"failure_rate": 1.0}})
    request = {"q": await known_query(own), "merge": "isr", "format": "html"}
    async with own.session.get("/search", params=request) as response:
        text = " ".join((await response.text()).split())
    assert "Inverse square rank" in text and "3 of 4 engines answered" in text


async def test_engines_that_read_text_are_not_said_to_know_only_some_queries(served, corpus):
    own = await served(WEB, world=corpus)
    async with own.session.get("/search", params={"q": "zzz", "format": "html"}) as response:
        assert "found nothing for these words" in await response.text()


async def test_latency_is_slept_up_to_the_deadline(served):
    engines = {"slow": {"latency": 0.1, "latency_spread": 0}, "stuck": {"latency": 50, "latency_spread": 0}}
    own = await served(engines, broker={"deadline": 0.25})
    for path, least in (("/engines/slow/search", 0.1), ("/search", 0.25)):
        started = time.monotonic()
        _, reply = await asyncio.wait_for(own.get(path, q="a"), 5)
        assert time.monotonic() - started >= least - 0.002
    assert reply["unresponsive_engines"] == [["stuck", "timed out"]]


async def test_each_request_draws_its_own_failure(served):
    own = await served({"flaky": {"failure_rate": 0.3}})
    statuses = [(await own.get("/engines/flaky/search", q="a"))[0] for _ in range(300)]
    assert set(statuses) == {200, 500}
    assert abs(statuses.count(500) - 90) < 4 * (300 * 0.3 * 0.7) ** 0.5


async def test_the_events_of_the_chosen_step_hold(served):
    events = {"outage": {"engines": ["web-2"], "start": 2, "stop": 3}}
    for step, status in ((1, 200), (2, 500), (3, 200)):
        own = await served(WEB, events=events, step=step)
        assert (await own.get("/engines/web-2/search", q="a"))[0] == status


@pytest.mark.slow
async def test_new_texts_and_urls_leave_nothing_behind(server, served, monkeypatch):
    async def echo(request):
        return {"results": [{"url": f"http://a.example/{request.query['q']}/{n}"} for n in range(10)]}

    monkeypatch.setattr(server_module, "_LISTS_KEPT", 10)
    real = await server(echo)
    own = await served({"real": real.table, "web": {}})

    async def held_after(numbers):
        for number in numbers:
            await own.get(q=f"{number:x>1000}")
        real.seen.clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = await held_after(range(140)), await held_after(range(140, 340))
    finally:
        tracemalloc.stop()
    assert after - before < 200 * 1000 / 2  # half of what the texts alone would take


@pytest.mark.slow
def test_the_command_serves_on_loopback_until_interrupted(tmp_path):
    command = [sys.executable, "-m", "metasearch_sim", "serve", "quickstart", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "http://127.0.0.1:" in process.stdout.readline()
            with urlopen(process.stdout.readline().split()[-1]) as response:
                assert len(json.load(response)["results"]) == 10
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=10)[1], process.returncode) == ("", 0)
        finally:
            process.kill()


async def test_a_port_in_use_is_refused_with_a_way_out(service):
    async with serving(service({"web": {}})) as url:
        with pytest.raises(InputError, match=r"in use.*--port 0"):
            await serving(service({"web": {}}), port=url.port).__aenter__()


async def test_langchains_request_gets_text_and_only_the_engines_that_it_names(served):
    own = await served(WEB, broker={"merge": "rrf"})
    request = {"q": await known_query(own), "language": "en", "format": "json"}  # as SearxSearchWrapper.run sends it
    results = (await own.get("/", **request))[1]["results"]
    assert len(results) == 10 and all(result["title"] in result["content"] for result in results)
    for page in (1, 2):
        chosen = (await own.get("/", **request, engines="web-1, web-3", pageno=page))[1]["results"]
        assert {engine for result in chosen for engine in result["engines"]} == {"web-1", "web-3"}
    status, reply = await own.get("/", **request, engines="web1")
    assert status == 400 and "web-1" in reply["error"]


async def test_a_body_that_is_not_gzip_is_a_bad_request(served, caplog):
    own = await served(WEB)
    async with own.session.post("/search", data={"q": "a"}, headers={"Content-Encoding": "gzip"}) as response:
        assert response.status == 400 and not caplog.records


async def test_only_a_browser_or_format_html_gets_the_page(served):
    own = await served(WEB)
    for accept, params, kind in [
        ("text/html,*/*;q=0.8", {}, "text/html"),
        ("text/html,*/*;q=0.8", {"format": "json"}, "application/json"),
        ("*/*", {}, "application/json"),
        ("*/*", {"format": "html"}, "text/html"),
    ]:
        async with own.session.get("/search", params={"q": "a"} | params, headers={"Accept": accept}) as response:
            assert (response.status, response.content_type) == (200, kind)
