"""Real search servers, found on PATH and started on loopback."""

import asyncio
import json
import lzma
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from urllib.request import Request, urlopen

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support.manual import blocks, read

import metasearch_sim

ROOT = Path(__file__).parents[3]
launch = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "serving.py")))
GUIDE = "docs/guides/http.md"
KEY = "a-key-for-this-test-only"

pytestmark = pytest.mark.slow


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


def some_papers():
    topics = {
        "cs.LG": "graph neural networks training gradient",
        "cs.DB": "query index transaction storage join",
        "math.CO": "graph colouring matching cycle bound",
    }
    papers = [
        {
            "id": f"2401.{number:05}",
            "category": category,
            "title": f"{words[number % 5]} {words[number // 5 % 5]} study{number}",
            "abstract": " ".join(words[(number + step * step) % 5] for step in range(number % 7 + 3)),
        }
        for number in range(150)
        for category, words in [[(name, text.split()) for name, text in topics.items()][number % 3]]
    ]
    return "\n".join(map(json.dumps, papers)).encode()


@pytest.fixture
def meilisearch(tmp_path, monkeypatch):
    """Return a function that follows docs/guides/http.md to index some papers and write the scenario."""
    port = launch.free_port()
    page = read(GUIDE).partition("## Presets")[0].replace("7700", str(port))
    monkeypatch.setenv("METASEARCH_SIM_MEILI_KEY", KEY)
    command = ["meilisearch", "--http-addr", f"127.0.0.1:{port}", "--no-analytics"]

    def index(lines):
        (tmp_path / "papers.jsonl").write_bytes(lines)
        for language, name in (("python", "index.py"), ("toml", "papers.toml")):
            (tmp_path / name).write_text(blocks(GUIDE, language)[0].replace("7700", str(port)))
        said = subprocess.check_output([sys.executable, "index.py"], cwd=tmp_path, text=True)
        assert said.strip() == "succeeded"
        return SimpleNamespace(page=page, process=process)

    with launch.running(command, port, tmp_path, env=os.environ | {"MEILI_MASTER_KEY": KEY}) as process:
        yield index


@pytest.fixture(scope="module")
def opensearch():
    """Return a function that indexes some papers under a name, and returns the engine's table."""
    program, port = Path(shutil.which("opensearch")), launch.free_port()
    settings = {
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": launch.free_port(),
        "discovery.type": "single-node",
        "cluster.routing.allocation.disk.threshold_enabled": False,
    }
    env = os.environ | {"OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"}
    java = shutil.which("java", path=program.parent) or shutil.which("java")
    env.setdefault("OPENSEARCH_JAVA_HOME", str(Path(java).resolve().parents[1]))
    nobody = pytest.importorskip("pwd").getpwnam("nobody")  # OpenSearch must not be run as root
    owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}

    def index(name, lines):
        url = f"http://127.0.0.1:{port}/{name}"
        bulk = "".join(
            f"{json.dumps({'index': {'_id': paper['id']}})}\n"
            f"{json.dumps({'title': paper['title'], 'text': paper['abstract']})}\n"
            for paper in map(json.loads, lines.splitlines())
        )
        request = Request(f"{url}/_bulk?refresh=true", bulk.encode(), {"Content-Type": "application/x-ndjson"})
        with urlopen(request) as response:
            assert not json.load(response)["errors"]
        return {"kind": "http", "preset": "opensearch", "url": f"{url}/_search"}

    with TemporaryDirectory() as scratch:  # pytest's own is closed to other users
        home = Path(shutil.copytree(program.resolve().parents[1], scratch, dirs_exist_ok=True))  # it writes there
        (home / "plugins").mkdir(exist_ok=True)
        (home / "config" / "opensearch.yml").write_text(json.dumps(settings))
        for path in (home, *home.rglob("*")) if owner else ():
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        env["OPENSEARCH_TMPDIR"] = scratch
        with launch.running([home / "bin" / "opensearch"], port, home, env=env, **owner):
            yield index


@needs("meilisearch")
def test_the_how_to_page(meilisearch, cli, tmp_path):
    server = meilisearch(some_papers())
    search, record, *replays = map(shlex.split, re.findall("^metasearch-sim (.*)", server.page, re.MULTILINE))
    assert re.search(r"meili #1\n.*meili +[\d,]+ ms +ok", cli(*search).stdout, re.DOTALL)
    smaller = ["--set", "steps=3", "--set", "replicates=2", "--set", "users.everyone.count=40"]
    done = cli(*record, *smaller)
    assert done.returncode == 0 and re.search(r"0\.0% of [\d,]+ results matched no document", done.stdout)
    wrong_key = cli(*search, env=os.environ | {"METASEARCH_SIM_MEILI_KEY": "another-key"})
    assert wrong_key.returncode == 1 and "HTTP 403" in wrong_key.stdout

    server.process.kill()
    assert [cli(*replay, *smaller).returncode for replay in replays] == [0, 0]
    live, again = (metasearch_sim.load(tmp_path / "results" / name) for name in ("papers", "again"))
    assert set(live.replies["status"]) == {"ok"} and live.steps["ndcg"].min() > 0.1
    for name in live:
        assert_frame_equal(again[name], live[name], check_exact=True)


@pytest.fixture
def three_engines(opensearch, tmp_path):
    """Write `s.toml`, in which one index is searched in three ways. Return the index's address."""
    url = opensearch("papers", some_papers())["url"]
    (tmp_path / "papers.jsonl").write_bytes(some_papers())
    engine = f'kind = "http", preset = "opensearch", url = "{url}"'
    (tmp_path / "s.toml").write_text(f"""
        steps = 3
        replicates = 1
        world = {{ kind = "corpus", documents = "papers.jsonl", fields = {{ text = "abstract" }}, separator = "." }}
        users.everyone.count = 40
        broker.deadline = 30
        engines.all = {{ {engine} }}
        engines.titles = {{ {engine}, body.query.match.title = "{{query}}" }}
        engines.texts = {{ {engine}, body.query.match.text = "{{query}}" }}
    """)
    return url


@needs("opensearch")
def test_opensearchs_own_lists_are_recorded_and_replayed_in_new_arms(three_engines, tmp_path):
    live = metasearch_sim.run(tmp_path / "s.toml", live=True, out=tmp_path / "live")
    assert set(live.replies.select("status", "unmatched").rows()) == {("ok", 0)} and live.steps["ndcg"].min() > 0.1
    query, depth, results = live.replies.filter(engine="titles").sort("returned")["query", "depth", "results"].row(-1)
    body = json.dumps({"size": depth, "query": {"match": {"title": query}}}).encode()
    with urlopen(Request(three_engines, body, {"Content-Type": "application/json"})) as response:
        hits = [[hit["_id"], "", hit["_score"]] for hit in json.load(response)["hits"]["hits"]]
    assert json.loads(results) == hits and len(hits) == depth

    arms = {"arms.same.broker.deadline": 20, "arms.fewer.engines.titles.enabled": False}
    again = metasearch_sim.run(tmp_path / "s.toml", arms, replay=tmp_path / "live")
    assert_frame_equal(again.steps.filter(arm="same").drop("arm"), live.steps.drop("arm"), check_exact=True)


@needs("opensearch")
def test_opensearchs_reasons_are_shown_and_the_run_fails(three_engines, cli, tmp_path):
    mistakes = ['engines.titles.body.sort="rank"', f"engines.texts.url={three_engines.replace('papers', 'pepers')}"]
    done = cli("run", "s.toml", "--live", "--out", "out", *(part for each in mistakes for part in ("--set", each)))
    assert done.returncode == 1 and (tmp_path / "out" / "report.html").exists()
    assert re.search(r"titles never answered.*HTTP 400.*No mapping found for \[rank\]", done.stderr)
    assert re.search(r"texts never answered.*HTTP 404.*no such index \[pepers\]", done.stderr)
    assert "qf" not in done.stdout + done.stderr and "all never answered" not in done.stderr


@pytest.mark.realdata
@needs("meilisearch")
@needs("opensearch")
def test_arxiv_in_two_servers_of_which_one_stops(meilisearch, opensearch, data, tmp_path):
    lines = lzma.decompress((data / "arxiv" / "papers.jsonl.xz").read_bytes())
    meili = meilisearch(lines)
    changes = {"engines.open": opensearch("arxiv", lines) | {"reuse": False}, "engines.meili.reuse": False}
    changes |= {"users.everyone.count": 25, "steps": 6, "broker.merge": "rrf", "broker.deadline": 30}

    scenario = tmp_path / "papers.toml"
    scenario.write_text(scenario.read_text().partition("[arms.")[0])

    def simulate(before_step_4, **more):
        model = metasearch_sim.build(scenario, changes | more, live=True)
        for step in range(1, 7):
            if step == 4:
                before_step_4()
            model.step()
        model.close()
        return model.log.take()

    simulated = simulate(lambda: None, events={"outage": {"engines": ["meili"], "start": 4}})
    stopped = simulate(lambda: (meili.process.kill(), meili.process.wait()))
    assert stopped["replies"]["unmatched"].sum() == 0
    engines = stopped["engines"].with_columns(down=(pl.col("engine") == "meili") & (pl.col("step") >= 4))
    assert engines.filter(~pl.col("down")).select(pl.sum("failed", "timed_out", "suspended")).row(0) == (0, 0, 0)
    assert engines.filter(~pl.col("down"))["share"].min() > 0.3
    assert engines.filter("down")["share"].max() == 0
    assert_frame_equal(stopped["searches"], simulated["searches"], check_exact=True)


@needs("searx-run")
async def test_searx_merges_our_engines_and_we_read_its_replies(served, service, scenario, simulate, tmp_path):
    own = await served({"web": {"count": 3}})
    with ExitStack() as stack:
        url, _ = await asyncio.to_thread(
            stack.enter_context, launch.searx(own.url, ["web-1", "web-2", "web-3"], tmp_path)
        )
        engines = {"searx": {"kind": "http", "preset": "searxng", "url": url + "/search", "rate": 100}}
        through = service(engines, broker={"depth": 60, "deadline": 10})
        text = through.examples[0]
        urls = {result.hit.url for result in through.results(await through.search(text), 0, 60)}
        tables = await simulate(scenario(engines, broker={"deadline": 10}))
    ours = [(await own.get(f"/engines/web-{number}/search", q=text))[1]["results"] for number in (1, 2, 3)]
    assert urls == {result["url"] for results in ours for result in results} and len(urls) > 20
    assert set(tables["replies"].select("status", "unmatched").rows()) == {("ok", 0)}
    assert tables["steps"]["ndcg"].min() > 0.3
