import asyncio
import json
from collections import Counter

import pytest
from aiohttp import web

import metasearch_sim
from metasearch_sim import InputError, load_merge, read_run, tune
from metasearch_sim.formats.trec import run_names
from metasearch_sim.live.serving.runs import write_runs
from metasearch_sim.study.api import prepare


def results(*scores, ids="abc"):
    return {"results": [{"id": doc, "score": score} for doc, score in zip(ids, scores, strict=False)]}


@pytest.fixture
def batch(scenario, tmp_path):
    """Return a function that writes some engines' runs in a thread, so that this loop's servers can answer."""

    def write(engines, queries="q1\tred\nq2\tblue\nq3\tred\n", folder="runs", tables=None, **options):
        (tmp_path / "queries.tsv").write_text(queries)
        own = prepare(scenario(engines, **tables or {})).runs[0].scenario
        return asyncio.to_thread(write_runs, own, tmp_path / "queries.tsv", tmp_path / folder, **options)

    return write


async def test_scores_distances_and_bare_ranks_reach_a_saved_merge_as_what_they_are(server, batch, tmp_path):
    answers = {"scored": results(3, 2, 2), "near": results(0.1, 0.4, 0.9), "bare": results(None, None, None)}
    servers = {name: await server(answer) for name, answer in answers.items()}
    engines = {name: each.table for name, each in servers.items()}
    assert (await batch(engines, live=True))[1]
    assert sorted(request.query["q"] for request in servers["near"].seen) == ["blue", "red"]
    assert (tmp_path / "runs/near.run").read_text().startswith("q1 Q0 a 1 -0.1 ")  # best first for trec_eval too
    for order in None, "ascending":
        assert read_run(tmp_path / "runs/near.run", order)["q3"] == {"a": -0.1, "b": -0.4, "c": -0.9}
    assert list(read_run(tmp_path / "runs/scored.run")["q2"]) == ["a", "b", "c"]

    paths = list((tmp_path / "runs").glob("*.run"))
    tuned = tune(paths, {"q1": {"a": 1}, "q2": {"a": 1}}, folds=2, save=tmp_path / "m.json")
    assert tuned.tuned_on["scores"] == {"scored": "descending", "near": "distances", "bare": "ranks"}
    assert list(load_merge(tmp_path / "m.json")({"near": {"far": 0.8, "close": 0.2}})) == ["close", "far"]

    await batch(engines, folder="again", replay=tmp_path / "runs")
    assert [(tmp_path / "again" / path.name).read_text() for path in paths] == [path.read_text() for path in paths]
    assert len(servers["near"].seen) == 2
    with pytest.raises(InputError, match="no good reply to 'green'"):
        await batch(engines, "q9\tgreen\n", "more", replay=tmp_path / "runs")


async def test_a_lone_distance_is_negated_like_the_rest(server, batch, tmp_path):
    async def near(request):
        return results(0.5) if request.query["q"] == "blue" else results(0.1, 0.4)

    await batch({"near": (await server(near)).table}, live=True)
    assert read_run(tmp_path / "runs/near.run")["q2"] == {"a": -0.5}


async def test_a_failure_gets_a_second_try_and_is_then_named(server, batch, tmp_path):
    tries = Counter()

    async def moody(request):
        tries[text := request.query["q"]] += 1
        return web.Response(status=500) if text == "never" or (text, tries[text]) == ("later", 1) else results(2, 1)

    async def dead(request):
        return web.Response(status=500)

    engines = {"moody": (await server(moody)).table, "dead": (await server(dead)).table}
    queries = "q1\tnow\nq2\tlater\nq3\tnever\n"
    for options in {"live": True}, {"replay": tmp_path / "runs", "force": True}:
        lines, whole = await batch(engines, queries, **options)
        assert not whole
        assert "  It failed on q3. The first reason: HTTP 500." in lines
        assert list(read_run(tmp_path / "runs/moody.run")) == ["q1", "q2"]
        assert not (tmp_path / "runs/dead.run").exists()
        assert tries == {"now": 1, "later": 2, "never": 2}


async def test_any_name_stays_in_the_folder_and_comes_back(server, batch, tmp_path):
    names, own = ["../up", "a/b\\c", ".hidden", "nul", "100%2F", "-x", "naïve one.v2"], await server(results(2, 1))
    await batch(dict.fromkeys(names, own.table), live=True)
    assert sorted(run_names(list((tmp_path / "runs").glob("[!.]*")))) == sorted(names)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["queries.tsv", "runs"]


async def test_nothing_is_sent_if_a_file_would_be_lost_or_without_permission(server, batch):
    own = await server(results(2, 1))
    await batch({"a": own.table}, live=True)
    for name, options, message in ("a", {"live": True}, "exists"), ("b", {"live": True}, "exists"), ("c", {}, "--live"):
        with pytest.raises(InputError, match=message):
            await batch({name: own.table}, **options)
    assert len(own.seen) == 2


async def test_a_url_has_one_spelling_and_the_key_is_never_written(server, batch, tmp_path, monkeypatch):
    monkeypatch.setenv("METASEARCH_SIM_KEY", "sesame-123")
    first = await server({"results": [{"url": "https://a.example/x"}]})
    second = await server({"results": [{"url": "http://www.a.example/x/"}, {"url": "https://b.example/?k=sesame-123"}]})
    _, whole = await batch({"a": first.table, "b": second.table | {"key_env": "METASEARCH_SIM_KEY"}}, live=True)
    assert not whole
    assert list(read_run(tmp_path / "runs/b.run")["q1"]) == ["https://a.example/x"]
    assert "sesame" not in "".join(metasearch_sim.load(tmp_path / "runs/.recording").replies["results"])


async def test_a_study_and_a_batch_replay_each_other(server, batch, scenario, tmp_path):
    world = metasearch_sim.build(scenario({"web": {}})).world
    engines = {"a": (await server(results(2, 1, ids=world.documents.ids))).table}
    await batch(engines, "query\n" + "\n".join(world.queries.texts), live=True)
    study = await asyncio.to_thread(
        metasearch_sim.run, scenario(engines), replay=tmp_path / "runs/.recording", out=tmp_path / "study"
    )
    asked = study.replies["query"][0]
    await batch(engines, f"q1\t{asked}\n", "again", replay=tmp_path / "study")
    assert read_run(tmp_path / "again/a.run")["q1"] == dict(zip(world.documents.ids, [2, 1], strict=False))


async def test_replayed_engines_keep_their_distances_and_their_unranked_lists(batch, tmp_path):
    (tmp_path / "near.json").write_text('{"q1": {"a": 0.5, "b": 0.25}, "q2": {"a": 1, "b": 1}}')
    (tmp_path / "qrels").write_text("q1 0 b 1\nq2 0 a 1\n")
    world = {"kind": "trec", "runs": str(tmp_path / "near.json"), "qrels": str(tmp_path / "qrels")}
    tables = {"world": world | {"order": {"near": "ascending"}}}
    await batch({"near": {}}, "q1\tred\nq2\tblue\n", tables=tables)
    run = read_run(tmp_path / "runs/near.run")
    assert (run["q1"], run.given, run.unranked) == ({"b": -0.25, "a": -0.5}, "ascending", {"q2"})
    with pytest.raises(InputError, match="only the world's queries"):
        await batch({"near": {}}, "q7\tgreen\n", "other", tables)


@pytest.mark.parametrize(
    ("queries", "message"),
    [("q1\ta\nq1\tb\n", "another text"), ("query\n#tag\n", "plain id"), ("id\tquery\n\ta\n", "id is empty")],
)
async def test_queries_that_a_run_could_not_name_are_refused(batch, queries, message):
    with pytest.raises(InputError, match=message):
        await batch({"web": {}}, queries)


async def test_an_engine_that_reads_text_keeps_its_slant(batch, scenario, tmp_path):
    notes = [{"id": f"n{n}", "text": f"{['apple', 'pear'][n % 2]} " * (1 + n % 5) + f"w{n}"} for n in range(60)]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)))
    tables = {"world": {"kind": "corpus", "documents": str(tmp_path / "notes.jsonl"), "queries": 5}, "opinions": {}}
    engines = {"leaning": {"kind": "lexical", "coverage": 1, "slant": 5}}
    model = metasearch_sim.build(scenario(engines, **tables))
    await batch(engines, f"q1\t{model.world.queries.texts[0]}\nq2\tapple\n", tables=tables)
    ids, stances = model.world.documents.ids, model.view.document_state["stance"]
    listed = [stances[ids.index(doc)] for doc in read_run(tmp_path / "runs/leaning.run")["q2"]]
    apples = sorted(stances[ids.index(note["id"])] for note in notes[::2])
    assert listed[0] >= apples[-3] and min(listed) > apples[0]
