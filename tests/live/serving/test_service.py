"""The broker over real sockets, with results that are not in the world."""

import asyncio
from types import SimpleNamespace

import pytest
from aiohttp import web

from metasearch_agents.core.registry import REGISTRY
from metasearch_agents.messages.lists import Status
from metasearch_sim.broker import plugins
from metasearch_sim.live.serving import service as service_module


def listing(*urls, after=0.0):
    async def answer(request):
        await asyncio.sleep(after)
        return {"results": [{"url": url} for url in urls]}

    return answer


async def merged(service, text="cats"):
    return [(hit.url, ranks) for hit, _, ranks, *_ in (await service.search(text)).results(0, 100)]


async def test_one_engine_hangs_and_the_others_list_comes_at_the_deadline(server, service):
    a, b = await server(listing("http://a.example/1", after=0.01)), await server(listing(after=600))
    own = service({"a": a.table, "b": b.table}, broker={"deadline": 0.2})
    answer = await asyncio.wait_for(own.search("cats"), 5)
    assert [each.status for each in answer.engines] == [Status.OK, Status.TIMED_OUT]
    assert answer.engines[1].elapsed == 0.2
    assert [result.hit.url for result in answer.results(0, 10)] == ["http://a.example/1"]


async def test_tracking_parameters_do_not_split_a_result(server, service):
    a = await server(listing("http://a.example/p?id=1&utm_source=x"))
    b = await server(listing("http://a.example/p?id=2", "http://a.example/p?id=1"))
    assert await merged(service({"a": a.table, "b": b.table})) == [
        ("http://a.example/p?id=1&utm_source=x", {"a": 1, "b": 2}),
        ("http://a.example/p?id=2", {"b": 1}),
    ]


async def test_urls_merge_by_key_and_go_out_as_they_came(server, service):
    a = await server(listing("https://a.example/guide/", "http://a.example/p"))
    b = await server(listing("https://www.a.example/p#top"))
    assert await merged(service({"a": a.table, "b": b.table})) == [
        ("https://www.a.example/p#top", {"a": 2, "b": 1}),
        ("https://a.example/guide/", {"a": 1}),
    ]


async def test_two_ids_with_one_snippet_stay_two(server, service):
    a, b = [await server({"results": [{"id": name, "content": "same"}]}) for name in "xy"]
    own = service({"a": a.table, "b": b.table})
    results = (await own.search("cats")).results(0, 10)
    assert [(hit.id, ranks) for hit, _, ranks, *_ in results] == [("x", {"a": 1}), ("y", {"b": 1})]


@pytest.mark.parametrize("delays", [(0, 0.03), (0.03, 0)])
async def test_a_tie_does_not_depend_on_who_answered_first(server, service, delays):
    a = await server(listing("http://a.example/z", after=delays[0]))
    b = await server(listing("http://a.example/y", after=delays[1]))
    assert [url[-1] for url, _ in await merged(service({"a": a.table, "b": b.table}))] == ["y", "z"]


async def test_a_servers_result_and_a_simulated_engines_are_one_document(server, service):
    alone = service({"web": {}})
    text = alone.examples[0]
    last = list((await alone.search(text)).results(0, 100))[-1]
    real = await server({"results": [{"id": last.hit.id}]})
    first = (await merged(service({"web": {}, "real": real.table}), text))[0]
    assert first == (last.hit.url, last.ranks | {"real": 1})


async def test_a_clone_repeats_a_servers_list_without_asking_it_again(server, service):
    real = await server(listing("http://a.example/1"))
    own = service({"real": real.table}, events={"clone": {"engines": ["real"], "copies": 1}})
    assert await merged(own) == [("http://a.example/1", {"real": 1, "engine-2": 1})]
    assert len(real.seen) == 1


async def test_a_slow_query_does_not_hold_up_another(server, service):
    async def answer(request):
        return await listing("http://a.example/", after=600 * (request.query["q"] == "slow"))(request)

    own = service({"a": (await server(answer)).table}, broker={"deadline": 0.5})
    slow = asyncio.create_task(own.search("slow"))
    await asyncio.create_task(own.search("quick"))
    assert not slow.done()
    await slow


async def test_every_engine_suspended_gives_reasons_and_ends_after_some_seconds(server, served, monkeypatch):
    async def broken(request):
        return web.Response(status=500)

    clock = SimpleNamespace(monotonic=lambda: second, perf_counter=service_module.time.perf_counter)
    monkeypatch.setattr(service_module, "time", clock)
    real = await server(broken)
    own = await served({"real": real.table, "flaky": {"failure_rate": 1.0}})
    said = []
    for second in range(100, 106):  # noqa: B007
        said.append(dict((await own.get(q="cats"))[1]["unresponsive_engines"]))
    failed = {"real": "failed: HTTP 500.", "flaky": "failed"}
    suspended = dict.fromkeys(failed, "suspended: it kept failing.")
    assert said == [failed] * 2 + [suspended] * 3 + [failed]
    assert len(real.seen) == 3


@pytest.mark.slow
async def test_every_merge_and_selector_takes_unknown_text_and_unknown_results(server, service):
    real = await server(listing("http://a.example/1", "http://a.example/2"))
    plugins.load()
    for family, key in (("merge", "merge"), ("selector", "select")):
        for kind, stage in list(REGISTRY[family].items()):
            if stage.__module__.startswith("metasearch_sim.") and kind != "best-engine":  # it asks every query
                own = service({"real": real.table}, broker={key: kind}, experts={"editor": {}})
                assert {url[-1] for url, _ in await merged(own, "never heard of")} == {"1", "2"}, kind


async def test_adaptive_does_not_explore_where_it_cannot_learn(service, tmp_path):
    plain = service({"web": {"count": 3}})
    text = plain.examples[0]
    shown = [result.hit.id for result in (await plain.search(text)).results(0, 10)]
    page = [f"{text},{doc},{rank},{int(rank == 2)}" for rank, doc in enumerate(shown, 1)]
    rows = [f"2024-03-01,u{user},{row}" for user in range(50) for row in page]
    (tmp_path / "log.csv").write_text("\n".join(["time,user,query,doc,rank,clicked", *rows]))

    async def scores(**params):
        world = {"documents": 900, "queries": 40, "log": str(tmp_path / "log.csv")}
        own = service({"web": {"count": 3}}, world=world, broker={"merge": {"kind": "adaptive"} | params})
        return [(result.hit.id, result.score) for result in (await own.search(text)).results(0, 20)]

    assert await scores() == await scores(exploration=0) != await scores(exploration=1.2)


async def test_search_gives_the_contributions_that_a_run_logs_for_explain(service, scenario, simulate):
    engines, tables = {"web": {"count": 3}}, {"steps": 1, "broker": {"merge": "combmnz"}}
    own, searches = service(engines, **tables), (await simulate(scenario(engines, **tables)))["searches"]
    logged = searches.filter(searches["query"].is_in(own.examples))
    assert len(logged) >= 10
    for row in logged.head(20).iter_rows(named=True):
        (result,) = (await own.search(row["query"])).results(row["merged_rank"] - 1, 1)
        added = {name: row[f"by:{name}"] for name in own.engines if row[f"rank:{name}"]}
        assert (result.hit.id, result.engines) == (row["doc"], pytest.approx(added))
