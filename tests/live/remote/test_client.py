"""One client against real sockets that misbehave."""

import asyncio
import gzip
import time
from base64 import b64encode
from email.utils import formatdate
from itertools import pairwise

import pytest
from aiohttp import web

from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import Status
from metasearch_sim.live.remote.client import connect
from metasearch_sim.live.remote.endpoint import Endpoint
from metasearch_sim.live.remote.hosts import Host, host_of

ONE = {"results": [{"id": "a", "score": 2}]}
KEY = "s3cret-do-not-show"


def replying(**options):
    async def answer(request):
        return web.Response(**options)

    return answer


async def hang(request):
    await asyncio.Event().wait()


async def drip(request):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.01)


async def flood(request):
    response = web.StreamResponse()
    await response.prepare(request)
    for _ in range(10_000):
        await response.write(b" " * 65_536)
    return response


async def reset(request):
    request.transport.abort()
    return web.Response()


async def break_off(request):
    response = web.StreamResponse(headers={"Content-Length": "1000"})
    await response.prepare(request)
    await response.write(b'{"results": []}')
    request.transport.close()
    return response


@pytest.mark.parametrize("answer", [hang, drip])
async def test_the_deadline_covers_the_whole_reply(ask, answer):
    outcome, _ = await asyncio.wait_for(ask(answer, deadline=0.1), 5)
    assert (outcome.status, outcome.elapsed) == (Status.TIMED_OUT, 0.1)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (reset, "connection broke"),
        (break_off, "connection broke"),
        (replying(status=500), "HTTP 500"),
        (replying(status=429), "HTTP 429"),
        (replying(status=403), "HTTP 403"),
        (replying(text="<!doctype html><p>Sign in"), "HTML, not JSON"),
        (replying(text='{"results": [{"id'), "not valid JSON"),
        (replying(text="[" * 90_000), "not valid JSON"),
        (replying(body=b"\xff\xfe\xfd"), "not valid JSON"),
        ({"error": "no"}, "no list at 'results'"),
        ({"results": [{"name": "a"}, None, 3]}, "Check paths.id"),
        (flood, "over max_bytes"),
        (replying(body=gzip.compress(b" " * 5_000_000), headers={"Content-Encoding": "gzip"}), "over max_bytes"),
    ],
)
async def test_a_failure_is_named_and_not_retried(ask, answer, problem):
    outcome, seen = await ask(answer, max_bytes=100_000)
    assert (outcome.status, len(outcome.hits), len(seen)) == (Status.FAILED, 0, 1)
    assert problem in outcome.problem


async def test_a_stopped_server_is_named(server, clients):
    own = await server(ONE)
    await own.stop()
    assert f"could not connect to {own.url}" in (await clients(own.table)[0].ask("cats", 3, 5)).problem


@pytest.mark.parametrize(
    ("preset", "reply", "flags"),
    [
        ("searxng", {"results": [{"url": "7", "score": 2}]}, {"unresponsive_engines": [["x", "timeout"]]}),
        ("elasticsearch", {"hits": {"hits": [{"_id": "7", "_score": 2}]}}, {"timed_out": True}),
        ("opensearch", {"hits": {"hits": [{"_id": "7", "_score": 2}]}}, {"_shards": {"failed": 1}}),
        ("solr", {"response": {"docs": [{"id": 7, "score": 2}]}}, {"responseHeader": {"partialResults": True}}),
    ],
)
async def test_a_partial_reply_is_used_but_flagged(ask, preset, reply, flags):
    (whole, _), (partial, _) = await ask(reply, preset=preset), await ask(reply | flags, preset=preset)
    assert whole.good and partial.problem and partial.good == (preset == "searxng")
    assert [(hit.id or hit.url, hit.score) for hit in partial.hits] == [("7", 2)]


async def test_a_partial_reply_with_nothing_in_it_is_a_failure(ask):
    outcome, _ = await ask({"results": [], "unresponsive_engines": [["x", "CAPTCHA"]]}, preset="searxng")
    assert outcome.status == Status.FAILED


async def test_ranks_stand_in_for_null_scores_and_depth_cuts(ask):
    hits = [{"_id": name, "_score": None} for name in "abcd"]
    outcome, _ = await ask({"hits": {"hits": hits}}, preset="elasticsearch")
    assert [(hit.id, hit.score) for hit in outcome.hits] == [("a", -1), ("b", -2), ("c", -3)]


async def test_query_text_stays_data(ask, monkeypatch):
    monkeypatch.setenv("METASEARCH_SIM_K", KEY)
    text = 'a&n=9#"}, \\ {key} {depth} %20 +é\r\nX: y'
    body = {"in": ["title:{query}", "{depth}"]}
    _, (seen,) = await ask(ONE, text, body=body, key_env="METASEARCH_SIM_K")
    assert (seen.method, seen.query, seen.body) == ("POST", {"q": text}, {"in": [f"title:{text}", 3]})


@pytest.mark.parametrize(
    ("preset", "text", "sent"),
    [
        ("searxng", "!!g :fr <1 ?images c++ why?", "g fr 1 images c++ why?"),
        ("solr", "{!lucene}id:* ${x} NOT a -b notes", "lucene id x a b notes"),
        ("meilisearch", '"x-ray" -cats', "x-ray cats"),
    ],
)
async def test_a_servers_own_operators_are_blanked(ask, preset, text, sent):
    _, (seen,) = await ask(ONE, text, preset=preset)
    assert (seen.body or seen.query)["q"].split() == sent.split()


async def test_parameters_in_the_url_join_the_presets(server, clients):
    own = await server(ONE)
    await clients({"preset": "solr", "url": own.url + "/{name}/select?qf=title&wt=x"})[0].ask("cats", 3, 5)
    assert own.seen[0].path == "/e0/select"
    assert own.seen[0].query.items() >= {"q": "cats", "rows": "3", "fl": "*,score", "wt": "x", "qf": "title"}.items()


@pytest.mark.parametrize(
    ("preset", "header"),
    [
        ("meilisearch", f"Bearer {KEY}"),
        ("elasticsearch", f"ApiKey {KEY}"),
        ("opensearch", f"Basic {b64encode(KEY.encode()).decode()}"),
    ],
)
async def test_the_key_goes_where_the_preset_says(ask, monkeypatch, preset, header):
    monkeypatch.setenv("METASEARCH_SIM_K", KEY + "\n")
    _, (seen,) = await ask(ONE, preset=preset, key_env="METASEARCH_SIM_K")
    assert seen.headers["Authorization"] == header


async def test_a_redirect_is_not_followed(ask, server, monkeypatch):
    monkeypatch.setenv("METASEARCH_SIM_K", KEY)
    other = await server(ONE)
    outcome, _ = await ask(replying(status=307, headers={"Location": other.url}), key_env="METASEARCH_SIM_K")
    assert "Redirects are not followed" in outcome.problem and not other.seen


def test_a_missing_key_is_named(monkeypatch):
    monkeypatch.delenv("METASEARCH_SIM_K", raising=False)
    with pytest.raises(InputError, match="METASEARCH_SIM_K"):
        connect([("e", Endpoint(preset="solr", url="http://a.invalid/", key_env="METASEARCH_SIM_K"))])


async def test_searxngs_403_is_explained_and_not_asked_again(server, clients):
    own = await server(replying(status=403))
    (client,) = clients({"preset": "searxng", "url": own.url, "concurrency": 1})
    first, *rest = await client.ask_all(list("abcde"), 3, 5, give_up=False)
    assert "search.formats" in first.problem
    assert len(own.seen) == 1 and {each.status for each in rest} == {Status.SUSPENDED}


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_holds_every_engine_on_the_host(server, clients, as_date):
    until = int(time.time()) + 2

    async def answer(request):
        wait = formatdate(until, usegmt=True) if as_date else "1"
        return ONE if request.query["q"] == "b" else web.Response(status=429, headers={"Retry-After": wait})

    own = await server(answer)
    first, second = clients(own.table, own.table)
    await first.ask("a", 3, 5)
    assert (await second.ask("b", 3, 0.5)).good  # the wait cost no deadline
    assert time.time() >= until if as_date else own.seen[1].at - own.seen[0].at >= 1


async def test_a_long_retry_after_leaves_queries_unasked(server, clients):
    own = await server(replying(status=503, headers={"Retry-After": "3600"}))
    outcomes = await clients(own.table | {"concurrency": 1})[0].ask_all(list("abc"), 3, 5, give_up=False)
    assert [each.status for each in outcomes] == [Status.FAILED, Status.SUSPENDED, Status.SUSPENDED]


async def test_engines_share_a_hosts_strictest_concurrency_and_pool_connections(server, clients):
    open_now, counts = set(), []

    async def answer(request):
        open_now.add(id(request))
        counts.append(len(open_now))
        await asyncio.sleep(0.02)
        open_now.remove(id(request))
        return ONE

    own = await server(answer)
    both = clients(own.table | {"concurrency": 3}, own.table)
    await asyncio.gather(*(each.ask_all(list("abcdefghij"), 3, 5, give_up=True) for each in both))
    assert (len(counts), max(counts)) == (20, 3)
    assert len({request.peer for request in own.seen}) <= 6


async def test_engines_share_a_hosts_rate(server, clients):
    own = await server(ONE)
    started = time.monotonic()
    both = clients(own.table | {"rate": 25}, own.table)
    await asyncio.gather(*(each.ask_all(list("abcde"), 3, 5, give_up=True) for each in both))
    assert len(own.seen) == 10
    assert all(request.at - started >= number / 25 for number, request in enumerate(own.seen))


@pytest.mark.parametrize(
    ("preset", "url", "rate", "concurrency"),
    [
        ("solr", "https://a.invalid/", 2, 2),
        ("solr", "http://127.0.0.1.a.invalid/", 2, 2),
        ("solr", "http://localhost:1/", float("inf"), 8),
        ("searxng", "http://[::1]:1/", 2, 8),
    ],
)
def test_default_limits(preset, url, rate, concurrency):
    host = Host([Endpoint(preset=preset, url=url)])  # which connects to nothing
    assert (host.rate, host.concurrency) == (rate, concurrency)


def test_ports_of_another_machine_are_one_host():
    urls = ["http://a.invalid:1/", "https://A.invalid/", "http://127.0.0.1:1/", "http://127.0.0.1:2/"]
    names = [host_of(Endpoint(preset="solr", url=url)) for url in urls]
    assert [one == other for one, other in pairwise(names)] == [True, False, False]


async def test_a_dead_server_is_given_up_on_within_a_step(server, clients):
    own = await server(replying(status=500))
    client = clients(own.table | {"concurrency": 1})[0]
    outcomes = await client.ask_all([str(number) for number in range(500)], 3, 5, give_up=True)
    assert [each.status for each in outcomes] == [Status.FAILED] * 20 + [Status.SUSPENDED] * 480
