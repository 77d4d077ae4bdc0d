"""Mocks that behave as real services do, by those services' documentation or source."""

import asyncio
import json
from functools import partial
from urllib.parse import quote

import pytest
from aiohttp import web
from polars.testing import assert_frame_equal

import metasearch_sim
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import Status

run = partial(asyncio.to_thread, metasearch_sim.run)
BLOCKED = {"unresponsive_engines": [["startpage", "Suspended: CAPTCHA"]]}


async def results_of(own, text="cats"):
    return list((await own.search(text)).results(0, 100))


async def custom_search(request):
    """Google's Custom Search leaves `items` out when nothing matches."""
    reply = {"kind": "customsearch#search", "searchInformation": {"totalResults": "0"}}
    known = {"cats": {"items": [{"link": "http://a.example/"}]}, "quota": {"error": {"code": 403}}}
    return reply | known.get(request.query["q"], {})


async def test_an_omitted_list_is_empty_once_the_path_has_been_seen(server, clients):
    table = (await server(custom_search)).table | {"paths": {"results": "items", "url": "link"}, "concurrency": 1}
    (client,) = clients(table)
    assert "paths.results" in (await client.ask("zzz", 3, 5)).problem
    before, found, after, refused = await client.ask_all(["zzz", "cats", "yyy", "quota"], 3, 5, give_up=True)
    assert [(each.good, len(each.hits)) for each in (before, found, after)] == [(True, 0), (True, 1), (True, 0)]
    assert refused.status == Status.FAILED


AZURE = {"value": [{"@search.score": 2.5, "id": "a", "m": {"dc.title": "A"}}, {"@search.score": 1.5, "id": "b"}]}


async def test_a_key_with_a_dot_can_be_named(ask):
    outcome, _ = await ask(AZURE, paths={"results": "value", "score": "@search.score", "title": "m.dc.title"})
    assert [(hit.id, hit.score, hit.title) for hit in outcome.hits] == [("a", 2.5, "A"), ("b", 1.5, "")]


async def test_a_named_score_that_is_never_found_is_a_failure(ask):
    outcome, _ = await ask(AZURE, paths={"results": "value", "score": "search.score"})
    assert outcome.status == Status.FAILED and "'search.score'. Check paths.score" in outcome.problem


async def test_any_other_path_that_is_never_found_is_reported(server, clients, caplog):
    paths = {"results": "value", "title": "name", "partial": ["cut"]}
    (client,) = clients((await server(AZURE)).table | {"paths": paths})
    assert (await client.ask("cats", 3, 5)).good
    await client.close()
    assert all(f"paths.{name}" in caplog.text for name in ("title", "score", "partial"))
    assert "paths.content" not in caplog.text


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([0.1, 0.2, 0.5], [1, 0.75, 0]), ([0, 0, 0], [1, 0.5, 0]), ([1, 9, 2], [1, 0.5, 0]), ([5, 2, 1], [1, 0.25, 0])],
)
async def test_the_servers_order_holds_whatever_its_scores(server, service, scores, expected):
    hits = [{"id": name, "score": score} for name, score in zip("cba", scores, strict=True)]
    own = await server({"results": [*hits, {"id": -1, "score": 3.4e38}]})  # as FAISS pads a short list
    results = await results_of(service({"index": own.table}, broker={"merge": "combsum"}))
    assert [result.hit.id for result in results] == list("cba")
    assert [result.score for result in results] == pytest.approx(expected)


async def test_routes_in_a_fragment_are_separate_results(server, service):
    urls = ["https://a.example/#/install", "https://a.example/#/faq", "https://a.example/#!about"]
    engines = {f"e{n}": (await server({"results": [{"url": url}]})).table for n, url in enumerate(urls)}
    assert {result.hit.url for result in await results_of(service(engines))} == set(urls)


async def test_sections_that_an_engine_lists_under_their_own_ids_are_separate_results(server, service):
    a = await server({"results": [{"id": n, "url": f"https://a.example/p#s{n}"} for n in (1, 2)]})
    b = await server({"results": [{"url": "https://a.example/p#s2"}]})
    results = await results_of(service({"a": a.table, "b": b.table}))
    assert {result.hit.url[-2:]: result.ranks for result in results} == {"s1": {"a": 1}, "s2": {"a": 2, "b": 1}}


@pytest.mark.parametrize(
    ("engines", "titles"),
    [
        ([[("books", "Emma"), ("films", "Heat")]], ["Emma", "Heat"]),
        ([[("books", "Emma")], [("films", "Heat")]], ["Emma", "Heat"]),
        ([[("books-bm25", "Emma")], [("books-dense", "Emma")]], ["Emma"]),
    ],
)
async def test_one_id_in_two_indices(server, service, engines, titles):
    tables = {}
    for number, found in enumerate(engines):
        hits = [{"_index": index, "_id": "1", "_score": 1.0, "_source": {"title": title}} for index, title in found]
        own = await server({"hits": {"hits": hits}})
        tables[f"e{number}"] = {"kind": "http", "preset": "elasticsearch", "url": own.url + "/_search"}
    assert [result.hit.title for result in await results_of(service(tables))] == titles


async def test_searxng_with_an_engine_always_blocked_is_asked_each_query_once(server, scenario, tmp_path):
    async def answer(request):
        nothing = len(own.seen) % 4 == 0
        return BLOCKED | {"results": [] if nothing else [{"url": "https://a.example/d001", "score": 1.0}]}

    own = await server(answer)
    table = {"kind": "http", "preset": "searxng", "url": own.url, "rate": 1e6, "document_url": "https://a.example/{id}"}
    study = scenario({"searx": table}, steps=4)
    recorded = await run(study, out=tmp_path, live=True)
    assert len(own.seen) == len({request.query["q"] for request in own.seen}) == len(recorded.replies) > 10
    assert set(recorded.replies["status"]) == {"partial", "ok"}
    assert_frame_equal((await run(study, replay=tmp_path)).replies, recorded.replies)


async def test_searxngs_limiter_takes_our_headers_and_its_quota_is_explained(server, clients):
    async def limiter(request):
        accepts_html = any(kind in request.headers["Accept"] for kind in ("text/html", "*/*"))
        welcome = accepts_html and request.headers.get("Accept-Language") and len(own.seen) <= 4
        return {"results": []} if welcome else web.Response(status=429)

    own = await server(limiter)
    (client,) = clients({"preset": "searxng", "url": own.url, "rate": 1e6})
    outcomes = [await client.ask(text, 3, 5) for text in "abcde"]
    assert [each.good for each in outcomes] == [True] * 4 + [False]
    assert "pass_ip" in outcomes[4].problem and "Lower rate" not in outcomes[4].problem


async def test_a_key_that_is_an_ordinary_word_alters_no_result(ask, monkeypatch):
    monkeypatch.setenv("METASEARCH_SIM_K", "password")
    result = {"url": "https://a.example/reset-password", "title": "Reset your password"}
    outcome, _ = await ask({"results": [result]}, key_env="METASEARCH_SIM_K")
    assert [(hit.url, hit.title) for hit in outcome.hits] == [tuple(result.values())]


@pytest.mark.parametrize("key", ["research", "test", "s3cret/+="])
async def test_results_that_hold_the_key_match_and_replay_but_are_not_quoted(
    server, scenario, tmp_path, monkeypatch, key
):
    monkeypatch.setenv("METASEARCH_SIM_K", key)
    site = f"https://a.example/{quote(key, safe='')}/"
    own = await server({"results": [{"url": site + "d007"}, {"url": site + "none"}]})
    table = own.table | {"key_env": "METASEARCH_SIM_K"}
    study = scenario({"mine": table | {"document_url": site + "{id}"}}, steps=1)
    recorded = await run(study, out=tmp_path, live=True)
    assert set(recorded.searches["doc"]) == {"d007"}
    assert "a.example" not in json.dumps(recorded.replies["results"].to_list())
    assert_frame_equal((await run(study, replay=tmp_path)).searches, recorded.searches)
    with pytest.raises(InputError, match="none of its") as error:
        await run(scenario({"mine": table}, steps=1), live=True)
    assert site not in str(error.value)


async def test_solr_with_its_empty_default_field_gets_advice_that_names_qf(server, clients, caplog):
    async def solr(request):
        docs = [{"id": "a", "score": 1.0}] if "qf" in request.query else []
        return {"responseHeader": {"status": 0}, "response": {"numFound": len(docs), "docs": docs}}

    table = {"preset": "solr", "url": (await server(solr)).url + "/solr/papers/select"}
    stock, advised = clients(table, table | {"params": {"qf": "title text"}})
    assert (await advised.ask("cats", 3, 5)).hits and not caplog.text
    assert not (await stock.ask("cats", 3, 5)).hits and "params.qf" in caplog.text


def refusing(status, reply):
    async def answer(request):
        return (
            web.Response(text=reply, status=status)
            if isinstance(reply, str)
            else web.json_response(reply, status=status)
        )

    return answer


@pytest.mark.parametrize(
    ("preset", "status", "reply"),
    [
        ("opensearch", 400, {"error": {"root_cause": [{"reason": "no such field"}], "reason": "all shards failed"}}),
        ("opensearch", 404, {"error": {"type": "index_not_found_exception", "reason": "no such field"}}),
        ("solr", 400, {"responseHeader": {"status": 400}, "error": {"msg": "no such field", "code": 400}}),
        ("meilisearch", 400, {"message": "no such field", "code": "bad_request"}),
        ("searxng", 200, {"error": "no such field"}),
        ("searxng", 500, "no\x1b such\r\nfield\n"),
        (
            "elasticsearch",
            200,
            {"hits": {"hits": []}, "_shards": {"failed": 1, "failures": [{"reason": {"reason": "no such field"}}]}},
        ),
    ],
)
async def test_a_failure_quotes_the_servers_reason(ask, preset, status, reply):
    outcome, _ = await ask(refusing(status, reply), preset=preset)
    assert outcome.status == Status.FAILED and outcome.problem.endswith("The server says: no such field")
    assert ("qf" in outcome.problem) == (preset == "solr")


@pytest.mark.parametrize(
    "echo", ["admin:Tr0ub4dor&3", "tr0ub4d...", "Tr0ub4dor%263", "YWRtaW46VHIwdWI0ZG9yJjM=", "admin"]
)
async def test_a_reason_that_echoes_any_of_the_key_is_left_out(ask, monkeypatch, echo):
    monkeypatch.setenv("METASEARCH_SIM_K", "admin:Tr0ub4dor&3")
    keyed = partial(ask, preset="opensearch", key_env="METASEARCH_SIM_K")
    (quoted, _), (silent, _) = [await keyed(refusing(400, {"error": f"bad {each}"})) for each in ("field", echo)]
    assert quoted.problem.endswith("says: bad field") and "bad" not in silent.problem and "left out" in silent.problem


async def test_reasons_that_name_each_query_make_one_warning(server, clients, caplog):
    async def answer(request):
        return web.json_response({"error": f"cannot parse {request.query['q']}"}, status=400)

    outcomes = await clients((await server(answer)).table)[0].ask_all(list("abc"), 3, 5, give_up=False)
    assert [each.problem[-1] for each in outcomes] == list("abc") and len(caplog.records) == 1
