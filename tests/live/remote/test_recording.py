"""Replaying a recording in a study other than the one that made it."""

import asyncio
import zlib
from functools import partial
from itertools import count

import pytest
from aiohttp import web
from polars.testing import assert_frame_equal
from support.beir import write_beir

import metasearch_sim
from metasearch_agents.core.errors import InputError

run = partial(asyncio.to_thread, metasearch_sim.run)


async def some_documents(request):
    first = zlib.crc32(str(sorted(request.query.items())).encode()) % 890
    return {"results": [{"id": f"d{first + n:03}", "score": 1 / (n + 3)} for n in range(4)]}


def pages(results, **labels):
    return results.searches.filter(**labels).select("step", "user", "rank", "doc")


@pytest.mark.parametrize("reuse", [True, False])
async def test_new_arms_and_a_new_sweep_meet_the_recorded_replies_and_failures(server, scenario, tmp_path, reuse):
    turns = count()

    async def moody(request):
        return web.Response(status=500) if next(turns) % 5 == 0 else await some_documents(request)

    study = scenario({"mine": (await server(moody)).table | {"reuse": reuse}, "web": {}})
    recorded = await run(study, out=tmp_path, live=True)
    changed = study | {"arms": {"a": {}, "b": {}}, "sweep": {"broker.deadline": [20, 30]}}
    replayed = await run(changed, replay=tmp_path)
    assert "failed" in recorded.replies["status"]
    for arm in "ab":
        assert_frame_equal(pages(replayed, arm=arm, **{"broker.deadline": 30}), pages(recorded, replicate=1))


async def test_what_one_run_never_asked_comes_from_another(server, scenario, tmp_path):
    study = scenario({"mine": (await server(some_documents)).table})
    arms = {"few": {"users.everyone.count": 2}, "many": {}}
    recorded = await run(study | {"arms": arms}, out=tmp_path, live=True)
    replayed = await run(study | {"arms": {"few": {}}}, replay=tmp_path)
    assert_frame_equal(pages(replayed, arm="few"), pages(recorded, arm="many"))


async def test_a_new_arm_gets_the_replies_to_its_own_request_or_none(server, scenario, tmp_path):
    study = scenario({"mine": (await server(some_documents)).table}, steps=1)
    boosted = {f"by-{n}": {"engines.mine.params.boost": n} for n in (1, 2, 3)}
    recorded = await run(study | {"arms": {arm: boosted[arm] for arm in ("by-1", "by-2")}}, out=tmp_path, live=True)
    replayed = await run(study | {"arms": {"new": boosted["by-2"]}}, replay=tmp_path)
    assert pages(replayed, arm="new").equals(pages(recorded, arm="by-2"))
    assert not pages(replayed, arm="new").equals(pages(recorded, arm="by-1"))
    with pytest.raises(InputError, match="with this url, request and paths"):
        await run(study | {"arms": {"new": boosted["by-3"]}}, replay=tmp_path)


async def test_stress_replays_the_recording_of_a_plain_run(server, scenario, tmp_path):
    own = await server(some_documents)
    study = scenario({"mine": own.table, "web": {}}, steps=4)
    recorded = await run(study, {"broker.merge": "best-engine"}, out=tmp_path, live=True)
    own.seen.clear()
    stressed = await asyncio.to_thread(
        metasearch_sim.stress, study, merges=["rrf"], attacks=["outage"], replay=tmp_path
    )
    assert not own.seen and stressed.manifest["finished"]
    assert set(stressed.replies["results"]) == set(recorded.replies["results"])


@pytest.mark.slow
@pytest.mark.parametrize("world", ["generated", "judged"])
async def test_a_search_for_the_worst_attack_replays(server, scenario, tmp_path, world):
    ids = ["d001", "d002"] if world == "generated" else ["d1", "d2"]
    own = await server({"results": [{"id": each} for each in ids]})
    study = scenario({"mine": own.table, "other": {}}, steps=4, replicates=1)
    if world == "judged":
        study["world"] = write_beir(tmp_path / "beir")
    await run(study, {"broker.merge": "best-engine"}, out=tmp_path / "live", live=True)
    own.seen.clear()
    options = {"merges": ["rrf"], "attacks": ["outage"], "search": True, "replay": tmp_path / "live"}
    stressed = await asyncio.to_thread(metasearch_sim.stress, study, **options)
    assert not own.seen and len(stressed.trials) > 5 and not stressed.trials["ndcg"].has_nulls()
