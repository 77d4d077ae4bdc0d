"""What holds for every kind of experiment."""

import json
import random
import shutil

import polars as pl
import pytest
from support.beir import write_beir

import metasearch_sim as sim
from metasearch_agents.core.registry import REGISTRY

SMALL = {
    "steps": 4,
    "replicates": 3,
    "world": {"documents": 300, "queries": 20},
    "users": {"all": {"count": 20, "habits": "textbook"}},
    "engines": {"web": {"count": 3}},
    "broker": {"merge": "rrf"},
}
TWO_ARMS = SMALL | {"steps": 1, "arms": {"rrf": {}, "random": {"broker.merge": "random"}}}
ONE_ASSUMPTION = {"assumptions": {"*": False, "broker.depth": [5]}}
OUTAGE = {"attacks": "outage", "workers": 1}

DEPTHS = '''
import os

import polars as pl

import metasearch_sim as sim


@sim.register("design", "depths")
class Depths(sim.Design):
    """Try the first arm at several depths."""

    class Params(sim.Spec):
        depths: list[int] = [1, 10]

    def plan(self, study, runner):
        first = next(iter(study.recipes[0].values()))
        labels = {f"at {depth}": {"depth": depth} for depth in self.params.depths}
        arms = {arm: first.with_changes({("broker", "depth"): own["depth"]}) for arm, own in labels.items()}
        return study.with_arms(arms, labels)

    def tables(self, results):
        steps = results.steps.join(results.arms, "arm")
        return {"depths": steps.group_by("depth").agg(pl.mean("ndcg").round(9), steps=pl.len()).sort("ndcg")}

    def findings(self, runs):
        depth, _, steps = runs.results.depths.row(-1)
        return [f"The best depth is {depth}, over {steps} steps."], []


@sim.register("event", "power-cut")
class PowerCut(sim.Event):
    def setup(self):
        if self.model.replicate == 3 and os.path.exists("cut"):
            os._exit(9)
'''


class Killed(BaseException):
    """Ends a study as SIGKILL does: nothing is analysed or joined."""


@pytest.fixture
def killed(monkeypatch):
    """Return a function that calls `run`, `robust` or `stress`, and kills it in replicate 3."""

    def kill(function, *arguments, **options):
        from metasearch_sim.study.execution import job

        def build(scenario, replicate, access, usual=job.MetaSearchModel):
            if replicate == 3:
                raise Killed
            return usual(scenario, replicate, access)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(job, "MetaSearchModel", build)
            function(*arguments, **options | {"workers": 1})

    return kill


def world_of(kind, folder):
    """Return the `world` and `engines` of a scenario with twelve topics."""
    chance, words = random.Random(0), [f"word{letter}" for letter in "abcdefghijkl"]
    texts = {f"d{number}": " ".join(chance.choices(words, k=6)) for number in range(60)}
    grades = {word: {doc: chance.randrange(3) for doc in texts if word in texts[doc]} for word in words}
    engines = {"web": {"count": 3, "coverage": 0.5}}
    if kind == "judged":
        documents = {doc: ("", text) for doc, text in texts.items()}
        return {
            "world": write_beir(folder, documents, dict(zip(words, words, strict=True)), grades),
            "engines": engines,
        }
    if kind == "corpus":
        rows = [f"{doc},{'xy'[len(doc) % 2]},{text},{text}\n" for doc, text in texts.items()]
        (folder / "docs.csv").write_text("id,category,title,text\n" + "".join(rows))
        return {"world": {"kind": kind, "documents": str(folder / "docs.csv")}, "engines": engines}
    if kind == "trec":
        for name in "abc":
            lists = {word: chance.sample(sorted(texts), 15) for word in words}
            rows = [f"{q} Q0 {doc} {rank} {-rank} {name}\n" for q in lists for rank, doc in enumerate(lists[q], 1)]
            (folder / f"{name}.run").write_text("".join(rows))
        (folder / "qrels").write_text("".join(f"{q} 0 {d} {g}\n" for q in grades for d, g in grades[q].items()))
        return {"world": {"kind": kind, "runs": str(folder / "*.run"), "qrels": str(folder / "qrels")}, "engines": {}}
    return {}


@pytest.mark.parametrize("kind", ["generated", "corpus", "trec", "judged"])
def test_run_stress_and_robust_give_one_contrast_the_same_interval(kind, tmp_path):
    scenario = SMALL | world_of(kind, tmp_path)
    outage = {"kind": "outage", "share": 1 / 3, "pick": "best", "start": 2, "stop": 4}
    by_hand = scenario | {"arms": {"clean": {}, "outage": {"events": {"stress/outage": outage}}}}
    by_hand["analysis"] = {"window": [2, 3]}
    run, stress = sim.run(by_hand, workers=1), sim.stress(scenario, **OUTAGE)
    robust = sim.robust(by_hand, ONE_ASSUMPTION, worlds=5, workers=1)

    expected = run.contrasts.row(0, named=True)
    assert expected["low"] < expected["high"]
    assert expected["over"] == ("replicates and topics" if kind in ("trec", "judged") else "replicates")
    for table in (stress.contrasts, robust.contrasts, robust.verdicts, robust.robust):
        columns = [name for name in ("difference", "low", "high", "p", "over") if name in table.columns]
        assert table[columns].row(0) == pytest.approx([expected[name] for name in columns], abs=1e-12)
    means = [row["measures"]["ndcg"] for row in run.summary["figures"] if row["cohort"] is None]
    for row, mean in zip(stress.stress["ndcg", "ndcg_low", "ndcg_high"].rows(), means, strict=True):
        assert row == pytest.approx((mean["mean"], mean["low"], mean["high"]), abs=1e-12)


def test_resuming_with_another_limit_rewrites_the_verdict_and_does_no_run(tmp_path, monkeypatch):
    first = sim.stress(SMALL, out=tmp_path, fail_under=0.01, **OUTAGE).in_memory()
    monkeypatch.setattr("metasearch_sim.study.execution.job.MetaSearchModel", None)
    with pytest.raises(sim.StressFailed):
        sim.stress(SMALL, out=tmp_path, fail_under=0.99, resume=True, **OUTAGE)
    said = json.loads((tmp_path / "stress.json").read_text())
    assert (said["passed"], said["fail_under"]) == (False, 0.99)
    assert "fail_under = 0.99" in (tmp_path / "repeat.toml").read_text()
    assert all(sim.load(tmp_path)[name].equals(first[name]) for name in first)


def test_resuming_with_another_contrast_gives_its_verdict(tmp_path):
    contrasts = {"gain": {"arm": "random"}, "clicks": {"arm": "random", "measure": "click_through"}}
    scenario = TWO_ARMS | ONE_ASSUMPTION | {"analysis": {"contrasts": contrasts}}
    sim.robust(scenario, contrast="gain", worlds=5, out=tmp_path, workers=1)
    again = sim.robust(scenario, contrast="clicks", worlds=5, out=tmp_path, resume=True)
    assert again.verdicts["contrast"].to_list() == ["clicks"]


def test_robust_keeps_the_scenarios_primary_measure():
    analysis = {"measure": "interest_entropy", "contrasts": {"gain": {"arm": "random", "measure": "ndcg"}}}
    results = sim.robust(TWO_ARMS | ONE_ASSUMPTION | {"analysis": analysis}, worlds=5, workers=1)
    assert results.manifest["analysis"]["measure"] == results.summary["measure"] == "interest_entropy"
    assert "interest_entropy" in results.summary["figures"][0]["measures"]


@pytest.mark.parametrize(
    ("name", "scenario", "options", "finding"),
    [
        ("run", TWO_ARMS, {}, "random"),
        ("robust", TWO_ARMS | ONE_ASSUMPTION, {"worlds": 5}, "There is no verdict"),
        ("stress", SMALL, OUTAGE, "main has the best worst case"),
    ],
)
def test_a_killed_folder_is_reported_resumed_and_repeated(tmp_path, killed, name, scenario, options, finding):
    out, function = tmp_path / "out", getattr(sim, name)
    killed(function, scenario, out=out, **options)
    page = sim.report(out).read_text(encoding="utf-8")
    resumed = function(scenario, out=out, resume=True, **options)
    assert "This study is unfinished" in page and finding in page
    repeated = sim.run(out / "repeat.toml", workers=1)
    assert resumed.manifest["finished"] and list(repeated) == list(resumed)
    assert all(repeated[table].equals(resumed[table]) for table in resumed)


def test_a_killed_stress_test_of_an_earlier_release_is_analysed(tmp_path, killed):
    killed(sim.stress, SMALL, out=tmp_path, merges=["rrf", "borda"], **OUTAGE)
    expected = sim.figure(tmp_path, "stress")
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    older = {key: value for key, value in manifest.items() if key not in ("design", "arms", "notes")}
    (tmp_path / "manifest.json").write_text(json.dumps(older))
    assert sim.figure(tmp_path, "stress") == expected


def test_another_design_takes_none_of_a_files_options_and_resumes_none_of_its_runs(tmp_path):
    scenario = TWO_ARMS | ONE_ASSUMPTION | {"design": {"kind": "robust", "worlds": 5}}
    assert "verdicts" not in sim.run(scenario, {"design": "run"}, out=tmp_path)
    with pytest.raises(sim.InputError, match="its design was run, and this is robust"):
        sim.run(scenario, out=tmp_path, resume=True)
    with pytest.raises(sim.InputError, match="unknown key 'wolrds'"):
        sim.run(scenario, {"design.wolrds": 6})


class Fussy(sim.Event):
    """Cannot be built in replicate 2 of a world with short lists."""

    def setup(self):
        if self.model.config.broker.depth < 13 and self.model.replicate == 2:
            raise sim.InputError("the lists are too short.")


def test_worlds_that_cannot_be_built_are_left_out_and_counted(tmp_path, monkeypatch):
    monkeypatch.setitem(REGISTRY["event"], "fussy", Fussy)
    assumptions = {"*": False, "broker.depth": {"low": 11, "high": 15}}
    scenario = TWO_ARMS | {"events": {"fussy": {}}, "assumptions": assumptions}
    results = sim.robust(scenario, worlds=5, out=tmp_path, format="csv", workers=1)
    (verdict,) = results.verdicts.to_dicts()
    assert verdict["left_out"] == 2, "the worlds of 11 and 12"
    assert (
        "Over 3 plausible worlds" in verdict["sentence"] and "2 worlds that could not be built" in verdict["sentence"]
    )
    assert sorted(results.worlds["value"]) == ["13", "14", "15"] and len(results.robust) == 1 + 3
    assert results.summary["runs"] == {"planned": 36, "finished": 32, "failed": 0, "left_out": 4}
    with pytest.raises(sim.RunFailed, match="too short"):
        sim.robust(scenario, {"broker.depth": 12}, worlds=5, workers=1)


@pytest.mark.slow
def test_a_new_design_is_one_file(cli, tmp_path):
    (tmp_path / "depths.py").write_text(DEPTHS)
    scenario = "steps = 2\nreplicates = 3\nworld = { documents = 300, queries = 20 }\nusers.all.count = 30\n"
    (tmp_path / "s.toml").write_text(scenario + 'events.power-cut = {}\ndesign = { kind = "depths", depths = [1, 20] }')
    plugin, folder = ("--plugin", "depths.py"), tmp_path / "results" / "s-depths"

    def best():
        steps = sim.load(folder).steps
        return max((1, 20), key=lambda depth: steps.filter(arm=f"at {depth}")["ndcg"].mean())

    (tmp_path / "cut").touch()
    assert cli("run", "s.toml", *plugin, "--workers", 1).returncode == 9
    shutil.copytree(folder, tmp_path / "copy")
    assert "'depths' is not loaded" in cli("report", "copy").stderr
    assert cli("report", folder, *plugin).returncode == 0
    assert f"The best depth is {best()}, over 4 steps." in (folder / "report.html").read_text(encoding="utf-8")

    (tmp_path / "cut").unlink()
    resumed = cli("run", "s.toml", *plugin, "--resume", "--workers", 2)
    assert f"The best depth is {best()}, over 6 steps." in resumed.stdout, resumed.stderr
    assert "over 6 steps." in (folder / "report.html").read_text(encoding="utf-8")
    assert cli("run", folder / "repeat.toml", *plugin, "--out", "again").returncode == 0
    assert pl.read_parquet(tmp_path / "again" / "depths.parquet").equals(sim.load(folder).depths)
