"""Whole runs against servers: permission to contact them, reuse, matching, keys and replay."""

import asyncio
import zlib
from collections import Counter
from contextlib import nullcontext
from functools import partial
from itertools import count

import polars as pl
import pytest
from aiohttp import web
from polars.testing import assert_frame_equal

import metasearch_sim
from metasearch_agents.core.errors import InputError
from metasearch_agents.users.habits import STEADY
from metasearch_sim.reporting.findings import cautions, describe

KEY = "s3cret-do-not-show"
TEXTBOOK = {"everyone": {"count": 60, "habits": "textbook"}}  # who never reword, which would reorder a list
run = partial(asyncio.to_thread, metasearch_sim.run)


async def some_documents(request):
    first = zlib.crc32(request.query["q"].encode()) % 890
    return {"results": [{"id": f"d{first + n:03}", "score": 1 / (n + 3)} for n in range(4)]}


async def test_without_live_nothing_is_sent_or_written(server, scenario, tmp_path):
    own = await server(some_documents)
    hidden = scenario({"mine": own.table | {"enabled": False}, "web": {}})
    hidden["arms"] = {"a": {}, "b": {"engines.mine.enabled": True}}
    with pytest.raises(InputError, match=f"{own.url}.*--live"):
        await run(hidden, out=tmp_path / "out")
    with pytest.raises(InputError, match=f"{own.url}.*--live"):
        metasearch_sim.build(hidden, arm="b")
    with pytest.raises(InputError, match="unknown key 'live'"):
        await run(hidden | {"live": True})
    assert not own.seen and not (tmp_path / "out").exists()


@pytest.mark.parametrize("reuse", [True, False])
async def test_a_query_is_asked_once_a_run_or_once_a_step(server, scenario, simulate, reuse):
    own, asked = await server(some_documents), Counter()

    def probe_yesterday(model):
        if model.day:
            model.probe(model.day.searches)
            asked.update(model.world.queries.texts[q] for q in set(model.day.feedback.queries))

    tables = await simulate(scenario({"mine": own.table | {"reuse": reuse}}, steps=4, users=TEXTBOOK), probe_yesterday)
    seen, replies = Counter(request.query["q"] for request in own.seen), tables["replies"]
    assert max(asked.values()) == 3 and seen.keys() >= asked.keys()
    assert max(seen.values()) == (1 if reuse else 4)
    assert len(own.seen) == len(replies) == replies.n_unique(["step", "query"])


async def test_clones_of_a_server_share_its_requests_and_its_patience(server, scenario, simulate):
    own = await server(some_documents)
    events = {"clone": {"engines": ["mine"], "copies": 2}}
    table = own.table | {"rate": 5}  # waiting for a turn takes longer than the deadline
    few = {"users": {"everyone": {"count": 6, **STEADY}}, "steps": 1, "broker": {"deadline": 0.15}}
    tables = await simulate(scenario({"mine": table}, events=events, **few))
    assert len(own.seen) == len(tables["replies"]) == len({request.query["q"] for request in own.seen}) > 4
    assert tables["engines"]["timed_out"].n_unique() == 1


async def test_failed_and_partial_replies_are_asked_again(server, scenario, simulate):
    tries = Counter()

    async def answer(request):
        tries[request.query["q"]] += 1
        if tries[request.query["q"]] == 1:
            return web.Response(status=500)
        return await some_documents(request) | {"cut": tries[request.query["q"]] == 2}

    table = (await server(answer)).table | {"paths": {"partial": ["cut"]}}
    tables = await simulate(scenario({"mine": table}, steps=5, broker={"suspension": {"enabled": False}}))
    statuses = tables["replies"].filter(query=tries.most_common(1)[0][0])["status"]
    assert statuses.to_list() == ["failed", "partial", "ok"]


async def test_a_control_that_asks_before_the_first_step_is_recorded(server, scenario, simulate):
    own = await server(some_documents)
    tables = await simulate(scenario({"mine": own.table, "web": {}}, broker={"merge": "best-engine"}))
    assert tables["replies"]["step"].to_list() == [0] * 40 and len(own.seen) == 40


async def test_results_match_by_id_or_url_and_the_rest_are_counted(server, scenario, simulate):
    urls = ["http://www.site.example/doc/d007/?utm_source=x#top", "https://site.example/other/d008"]
    own = await server({"results": [{"id": "d900"}, {"id": "d005"}, *({"url": url} for url in urls)]})
    table = own.table | {"document_url": "https://site.example/doc/{id}"}
    tables = await simulate(scenario({"mine": table}, users=TEXTBOOK))
    assert set(tables["replies"].select("returned", "unmatched").rows()) == {(4, 2)}
    assert set(tables["searches"].select("rank", "doc").rows()) == {(1, "d005"), (2, "d007")}


@pytest.mark.parametrize("users", [1, 200])
async def test_a_run_in_which_nothing_matches_stops(server, scenario, simulate, users):
    own = await server({"results": [{"id": f"x{n}"} for n in range(10)]})
    with pytest.raises(InputError, match=r"engine mine: none of its .* 'x0' .* 'd000'"):
        await simulate(scenario({"mine": own.table, "web": {}}, users={"all": {"count": users, "activity_spread": 0}}))


async def test_a_served_world_of_another_seed_is_not_mistaken_for_ours(served, scenario, simulate):
    own = await served({"web": {}}, seed=1)
    remote = {"kind": "http", "preset": "searxng", "url": own.url + "/engines/web/search"}
    with pytest.raises(InputError, match=r"seed1-replicate1.*seed2-replicate1"):
        await simulate(scenario({"web": remote}, seed=2))


@pytest.mark.parametrize(("reuse", "format"), [(True, "parquet"), (False, "csv")])
async def test_a_replay_equals_its_recording_and_no_key_is_kept(
    server, scenario, tmp_path, monkeypatch, caplog, reuse, format
):
    monkeypatch.setenv("METASEARCH_SIM_K", KEY)
    turns = count()

    async def moody(request):
        turn = next(turns)
        if turn % 7 == 0:
            return web.Response(status=500, reason=KEY, text=str(request.url))
        if turn == 9:
            await asyncio.sleep(600)
        ids = [f"d{(turn * 31 + n) % 900:03}" for n in range(3)] + [request.query["token"]]
        return {"results": [{"id": each, "score": 1 / (turn + 3)} for each in ids], "cut": turn % 5 == 0}

    own = await server(moody)
    table = own.table | {"params": {"q": "{query}", "token": "{key}"}, "key_env": "METASEARCH_SIM_K"}
    table |= {"reuse": reuse, "paths": {"partial": ["cut"]}}
    study = scenario({"mine": table, "web": {}}, broker={"deadline": 0.3})
    study |= {"arms": {"a": {}, "b": {"broker.merge": "combsum"}}, "sweep": {"users.*.drift": [0, 0.1]}}
    recorded = await run(study, out=tmp_path, live=True, format=format, workers=2)
    assert set(recorded.replies["status"]) == {"ok", "partial", "failed", "timed_out"}
    assert "25.0% of" in describe(recorded)[0] and "HTTP 500" in caplog.text
    assert own.seen[0].query["token"] == KEY
    assert KEY not in caplog.text + recorded.replies.write_csv()
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    monkeypatch.delenv("METASEARCH_SIM_K")
    own.seen.clear()
    replayed = await run(study, replay=tmp_path, format=format)
    assert not own.seen and set(replayed) == set(recorded)
    for name in recorded:
        assert_frame_equal(replayed[name], recorded[name], check_exact=True)
    with pytest.raises(InputError, match="no reply to"):
        await run(study, {"broker.depth": 30}, replay=tmp_path)


async def test_arms_share_good_replies_and_so_stay_paired(server, scenario):
    turns = count()

    async def never_the_same(request):
        first = next(turns)
        return {"results": [{"id": f"d{(first + n * 45) % 900:03}"} for n in range(20)]}

    own = await server(never_the_same)
    results = await run(scenario({"mine": own.table}, arms={"a": {}, "b": {}}), live=True)
    assert len(own.seen) == results.replies["query"].n_unique()
    a, b = (results.steps.filter(pl.col("arm") == arm).drop("arm") for arm in "ab")
    assert_frame_equal(a, b, check_exact=True)


@pytest.mark.slow
async def test_the_search_command(server, cli, tmp_path):
    own = await server({"results": [{"url": "http://a.example/1", "title": "[red]Cats\x1b[2J\ud800"}]})
    (tmp_path / "s.toml").write_text(
        f"world.documents = 500\nengines.down.failure_rate = 1.0\n"
        f"[engines.mine]\nkind = 'http'\nurl = '{own.url}/s?q={{query}}'"
    )
    refused = await asyncio.to_thread(cli, "search", "s.toml", "cats")
    checked = await asyncio.to_thread(cli, "check", "s.toml")
    assert (refused.returncode, checked.returncode) == (2, 0) and own.url in refused.stderr and not own.seen
    done = await asyncio.to_thread(cli, "search", "s.toml", "cats", "--live")
    lines = [line.split() for line in done.stdout.splitlines() if line]
    assert lines[-5:-2] == [
        ["1.", "[red]Cats", "[2J?"],
        ["http://a.example/1"],
        ["1.0000", "=", "1.0000", "mine", "#1"],
    ]
    assert [(line[0], line[-1]) for line in lines[-2:]] == [("down", "failed"), ("mine", "ok")]


async def test_replies_are_recorded_in_one_order_whichever_server_is_quickest(server, scenario, simulate):
    async def late(request):
        await asyncio.sleep(0.02)
        return await some_documents(request)

    slow, quick = (await server(late)).table, (await server(some_documents)).table
    first, second = [await simulate(scenario({"a": a, "b": b}, steps=1)) for a, b in ((slow, quick), (quick, slow))]
    assert_frame_equal(first["replies"].drop("latency"), second["replies"].drop("latency"))


async def test_a_server_that_never_gave_a_result_is_pointed_out(server, scenario):
    engines = {"empty": (await server({"results": []})).table, "sound": (await server(some_documents)).table}
    (said,) = cautions(await run(scenario(engines, steps=1), live=True))
    assert "empty never gave a result" in said and "Solr" not in said


async def refuse_if_sorted(request):
    refusal = web.json_response({"error": "cannot sort"}, status=400)
    return refusal if "sort" in request.query else await some_documents(request)


async def test_a_server_that_never_answers_in_one_arm_fails_the_study_but_loses_nothing(server, scenario, tmp_path):
    engines = {"mine": (await server(refuse_if_sorted)).table, "web": {}}
    study = scenario(engines, steps=1, arms={"plain": {}, "sorted": {"engines.mine.params.sort": "date"}})
    with pytest.raises(metasearch_sim.RunFailed, match=r"mine never answered in arm sorted.*cannot sort") as failure:
        await run(study, live=True, out=tmp_path)
    assert set(failure.value.results.steps["arm"]) == {"plain", "sorted"} and (tmp_path / "report.html").exists()


@pytest.mark.parametrize(("changes", "meant"), [({}, True), ({"start": 2}, False), ({"rate": 0.5}, False)])
async def test_only_an_outage_of_the_whole_run_excuses_a_silent_server(server, scenario, changes, meant):
    engines = {"mine": (await server({})).table, "web": {}}
    study = scenario(engines, steps=2, events={"outage": {"engines": ["mine"]} | changes})
    with nullcontext() if meant else pytest.raises(metasearch_sim.RunFailed, match="never answered"):
        await run(study, live=True)
