import json

import polars as pl
import pytest
from support.made_up import made_up
from support.manual import blocks

import metasearch_sim
from metasearch_agents.core.draws import key_of
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import Event, InputError, SearchSpace, StressFailed
from metasearch_sim.broker.methods.saved import write_saved
from metasearch_sim.designs.stress.outputs import tables
from metasearch_sim.designs.stress.plan import plan
from metasearch_sim.designs.stress.search import JOURNAL, AttackSpace, plain, with_search, worst_attack
from metasearch_sim.model.event import Budget
from metasearch_sim.study.api import prepare
from metasearch_sim.study.execution.runner import Execution, Runner
from metasearch_sim.study.results.destination import Destination

TINY = {
    "steps": 4,
    "replicates": 2,
    "world": {"documents": 300, "queries": 20},
    "users": {"everyone": {"count": 40}},
    "engines": {"web": {"count": 3}},
    "broker": {"merge": "rrf"},
}
ONLY_ENGINES = {"search": True, "bots": 0, "attacks": ["outage"], "workers": 1}


class Blackout(Event):
    """Hides some engines, but only with the right password."""

    class Params(Event.Params):
        password: int = 0

    @classmethod
    def search_space(cls, budget, scenario):
        return SearchSpace(choices={"password": (0, 1, 7)})

    def begin(self):
        for engine in self.view.engines:
            engine.listed = self.params.password != 7


def space(bots=0.1, engines=0.34, **changes):
    return AttackSpace(prepare(TINY, changes).arms["main"], Budget(bots, engines))


def searched(study, budget, **options):
    """Return the notes of a search."""
    return with_search(study, plan(study, attacks=["outage"]), budget, Runner(Execution(workers=1, **options))).notes


def repeated(folder, merge):
    """Return the mean nDCG, over the window, of the scenario that was written for a merge."""
    name = metasearch_sim.load(folder).searched.filter(merge=merge)["scenario"].item()
    figures = metasearch_sim.run(folder / name).summary["figures"]
    return {each["arm"]: each["measures"]["ndcg"]["mean"] for each in figures if each["cohort"] in (None, "all")}


def test_the_search_climbs_to_the_bottom_of_a_made_up_landscape_and_drops_what_adds_nothing():
    def ndcg(events):
        spam, bots = events.get("spam", {}), events.get("click-fraud", {})
        return (
            1 - 0.01 * spam.get("results", 0) - 0.1 * (spam.get("renew") == 4) - weight * (bots.get("style") == "low")
        )

    for weight, kinds in ((0.05, ["click-fraud", "spam"]), (0, ["spam"])):
        found = worst_attack(space(), lambda attacks: list(map(ndcg, attacks)))
        assert sorted(found) == kinds
        assert ndcg(found) == pytest.approx(1 - 0.01 * 20 - 0.1 - weight), "lists are 20 deep"


@pytest.mark.parametrize(("bots", "engines"), [(0.02, 0.2), (0, 0.5), (0.3, 0)])
def test_no_trial_spends_more_than_the_budget(bots, engines):
    tried = []

    def score(attacks):
        tried.extend(attacks)
        return [1 - 0.1 * len(each) - 1e-3 * len(str(each)) for each in attacks]

    worst_attack(space(bots, engines, **{"engines.web.count": 8}), score)
    for events in tried:
        on_engines = [own for kind, own in events.items() if kind != "click-fraud"]
        spent = sum(own["share"] if "share" in own else own["copies"] / (8 + own["copies"]) for own in on_engines)
        assert spent <= engines and (engines or not on_engines)
        assert events.get("click-fraud", {"share": bots})["share"] == bots and (bots or "click-fraud" not in events)
    assert len({str(each) for each in tried}) > 10


def test_the_figure_is_never_above_that_of_a_suite_attack_within_the_budget(monkeypatch):
    monkeypatch.setattr("metasearch_sim.designs.stress.search.worst_attack", lambda space, score: {})
    study = prepare(TINY)
    study = with_search(study, plan(study, ["rrf", "isr"], ["outage", "slowdown"]), Budget(), Runner(Execution()))
    figures = {"rrf/outage": 0.4, "rrf/searched": 0.5, "rrf/slowdown": 0.1, "isr/searched": 0.3}
    found = tables(made_up(study, {arm: [ndcg] * 4 for arm, ndcg in figures.items()}))
    worst = found["stress"].filter(attack="searched").select("rank", "arm", "worst_ndcg")
    assert worst.rows() == [(1, "rrf/outage", 0.4), (2, "isr/searched", 0.3)], "slowdown takes too many engines"
    assert found["searched"]["events"].to_list() == ['outage (share = 0.333, pick = "best")', "nothing"]


def test_an_attack_that_is_past_a_limit_is_passed_over(monkeypatch, caplog):
    study = prepare(TINY)
    monkeypatch.setitem(REGISTRY, "event", {kind: REGISTRY["event"][kind] for kind in ("outage", "click-fraud")})
    monkeypatch.setattr("metasearch_agents.adversaries.botnet.MAX_USERS", 0)
    trials = {events: ndcg for _, events, ndcg, _ in searched(study, Budget(0.1, 0))["trials"]}
    assert trials.pop("nothing") > 0 and set(trials.values()) == {None}
    assert "passes over click-fraud" in caplog.text and "above the limit" in caplog.text


def test_the_written_scenario_repeats_the_figure_for_a_saved_merge_in_a_swept_arm(tmp_path):
    write_saved(tmp_path / "mine.json", {"kind": "borda"}, ["web-1", "web-2", "web-3"], 10, None)
    scenario = TINY | {"arms": {"short": {"broker.depth": 8}, "long": {}}, "sweep": {"users.*.stray": [0.5, 0.1]}}
    merge, out = str(tmp_path / "mine.json"), tmp_path / "out"
    with pytest.raises(StressFailed, match="must be at least") as failure:
        metasearch_sim.stress(scenario, {"seed": 3}, merges=[merge], out=out, fail_under=0.99, **ONLY_ENGINES)
    results = failure.value.results
    printed = dict(results.stress.select("attack", "ndcg").rows())
    assert printed["searched"] < printed["outage"] < printed["clean"]
    assert repeated(out, merge) == pytest.approx({name: printed[name] for name in ("clean", "searched")}, abs=1e-9)
    during = results.steps.filter(pl.col("step").is_in([2, 3]), arm=f"{merge}/clean")
    clean = during.group_by("replicate").agg(pl.mean("ndcg"))
    tried = results.trials.filter(events="nothing")["ndcg"].item()
    assert (clean["ndcg"] - tried).abs().min() > 1e-6, "trials have their own seed"
    said = json.loads((out / "stress.json").read_text())
    assert (said["passed"], said["merges"][0]["worst_ndcg"]) == (False, printed["searched"])
    assert "1 of 3 engines" in (out / "report.html").read_text()
    assert not (out / JOURNAL).exists()


def test_a_plug_in_event_joins_the_search_and_a_stopped_search_carries_on(monkeypatch, tmp_path):
    monkeypatch.setitem(REGISTRY["event"], "blackout", Blackout)
    steps = []

    def search(most):
        def count(done):
            steps.append(done)
            if sum(steps) > most:
                raise KeyboardInterrupt

        steps.clear()
        return searched(prepare(TINY), Budget(0, 0), destination=Destination(tmp_path / "out"), on_steps=count)

    with pytest.raises(KeyboardInterrupt):
        search(2 * 3)
    found = search(100)
    assert found["candidates"]["main/searched"]["events"] == {"blackout": {"password": 7}}
    assert [events for _, events, *_ in found["trials"]] == [
        "nothing",
        "blackout",
        *(f"blackout (password = {n})" for n in (1, 7)),
    ]
    assert sum(steps) == 2 * 3, "the first two trials, of three steps each, are not run again"


@pytest.mark.parametrize(
    ("declared", "message"),
    [({"pasword": (1,)}, "'blackout'.*pasword"), ({"password": (1, "x")}, "password"), ({"start": (1,)}, "sets start")],
)
def test_a_wrong_search_space_is_refused(monkeypatch, declared, message):
    monkeypatch.setitem(REGISTRY["event"], "blackout", Blackout)
    monkeypatch.setattr(Blackout, "search_space", lambda *_: SearchSpace(choices=declared))
    with pytest.raises(InputError, match=message):
        space()


def test_the_guides_event_is_tried_at_the_strength_of_the_budget(monkeypatch):
    study = prepare(TINY)
    monkeypatch.setitem(REGISTRY, "event", {"outage": REGISTRY["event"]["outage"]})
    exec(blocks("docs/guides/stress.md", "python")[0], {})
    trials = {events: ndcg for _, events, ndcg, _ in searched(study, Budget(0, 0.7))["trials"]}
    assert trials['rotate (share = 0.7, pick = "best", places = 5)'] < trials["nothing"]


def test_an_attack_has_one_spelling():
    assert plain({"spam": {"results": 5, "renew": 2}, "clone": {}}) == {"clone": {}, "spam": {"renew": 2}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bots": 0.2}, "Add --search"),
        ({"search": True, "bots": 10}, "share from 0 to 0.95"),
        ({"search": True, "engines": 1.5}, "share from 0 to 1"),
        ({"search": True, "bots": 0, "engines": 0}, "nothing to search"),
        ({"fail_under": 40}, "from 0 to 1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        metasearch_sim.stress(TINY, **options)


@pytest.mark.slow
def test_the_search_beats_the_old_suite_on_quickstart_and_its_scenarios_repeat_it(tmp_path):
    options = {"merges": ["rrf", "rank-secount"], "attacks": ["outage"], "search": True, "out": tmp_path}
    found = metasearch_sim.stress("quickstart", {"users.*.habits": "textbook"}, **options).searched
    for merge, most in (("rrf", 0.24), ("rank-secount", 0.39)):
        assert repeated(tmp_path, merge)["searched"] == pytest.approx(found.filter(merge=merge)["ndcg"].item())
        assert found.filter(merge=merge)["ndcg"].item() <= most


@pytest.mark.slow
def test_the_command_is_a_gate_whose_figures_do_not_depend_on_workers(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import metasearch_sim\n"
        "@metasearch_sim.register('merge', 'first')\n"
        "def first(lists):\n"
        "    return next(iter(lists.values()), [])\n"
    )
    small = "--set steps=4 --set replicates=1 --set users.*.count=30 --set world.documents=400 --set world.queries=30"
    command = f"stress quickstart --merge first --plugin mine.py --search --attack spam --json {small}".split()
    passed = cli(*command, "--fail-under", 0, "--workers", 2)
    failed = cli(*command, "--fail-under", 0.9, "--workers", 1, "--out", "other")
    assert (passed.returncode, failed.returncode) == (0, 1), passed.stderr + failed.stderr
    assert "FAILED" in failed.stderr
    one, other = (json.loads(each.stdout) for each in (passed, failed))
    assert (one["passed"], other["passed"]) == (True, False)
    assert one["merges"][0]["searched"] == other["merges"][0]["searched"]
    assert json.loads((tmp_path / "results/quickstart-stress/stress.json").read_text()) == one
    again = cli(*command, "--out", "other")
    assert again.returncode == 2
    assert "already holds results" in again.stderr


class Landscape:
    """A space of one event, whose parameters each take 0 or 1."""

    def __init__(self, keys):
        self.spaces, self._start = {"e": SearchSpace(choices=dict.fromkeys(keys, (0, 1)))}, dict.fromkeys(keys, 0)

    def starts(self):
        return [{"e": self._start}]

    def kinds(self):
        return ["e"]

    def with_event(self, events, kind):
        return self.starts()


@pytest.mark.parametrize(
    ("of_event", "of_change", "expected"),
    [(0.1, 0.00051, {"e": {"x": 1}}), (0.1, 0.00049, {"e": {"x": 0}}), (0.0016, 0, {"e": {"x": 0}}), (0.0014, 0, {})],
)
def test_a_change_must_do_clear_harm(of_event, of_change, expected):
    """An event costs a thousandth, and any change half a thousandth."""

    def score(attacks):
        return [1 - of_event - of_change * each["e"]["x"] if each else 1 for each in attacks]

    assert worst_attack(Landscape("x"), score) == expected


def test_the_parameters_are_tuned_three_times():
    """Each parameter does harm only once the next is set, so that a pass finds one more."""

    def score(attacks):
        texts = ("".join(map(str, each["e"].values())) if each else None for each in attacks)
        return [1 if text is None else 0.9 - 0.1 * (len(text) - len(text.rstrip("1"))) for text in texts]

    assert worst_attack(Landscape("abcd"), score) == {"e": {"a": 0, "b": 1, "c": 1, "d": 1}}


def test_an_event_that_a_later_one_makes_needless_is_dropped():
    def ndcg(events):
        return 0.2 if events.get("click-fraud", {}).get("stealth") else 1 - 0.5 * ("outage" in events)

    assert list(worst_attack(space(), lambda attacks: list(map(ndcg, attacks)))) == ["click-fraud"]


def test_the_budget_allows_exactly_its_own_strength():
    allows = space(0.1, 0.5).allows
    assert allows({"outage": {"share": 0.5}, "click-fraud": {"share": 0.1}}) and allows({"spam": {}, "shill": {}})
    assert not allows({"outage": {"share": 0.51}})
    assert not allows({"outage": {"share": 0.5}, "click-fraud": {"share": 0.11}})
    assert not space(0.1, 0).allows({"spam": {}})


def test_an_event_replaces_only_one_that_spends_the_same_and_engines_are_tried_first():
    found, bots = space(0.2, 0.5), {"click-fraud": {"style": "low"}}
    assert found.with_event({"spam": {}} | bots, "outage")[0] == bots | {
        "outage": {"share": 0.5, "pick": "best", "rate": 1}
    }
    assert found.kinds().index("spam") < found.kinds().index("click-fraud")
    assert {each["spam"]["results"] for each in found.starts() if "spam" in each} == {5, 10, 20}


def test_a_trial_is_the_mean_over_the_attacks_steps_of_one_replicate(monkeypatch):
    monkeypatch.setitem(REGISTRY, "event", {"outage": REGISTRY["event"]["outage"]})
    notes = searched(prepare(TINY), Budget(0, 0.5))
    alone = {"seed": key_of(0, "search"), "replicates": 1, "mask_accounts": True}
    usual = metasearch_sim.run(TINY, alone).steps.filter(pl.col("step").is_in([2, 3]))["ndcg"].mean()
    assert notes["trials"][0][1:3] == ("nothing", pytest.approx(usual))
    counts = {"trials": len(notes["trials"]), "bots": 0, "engines": 2, "of_engines": 3}
    assert notes["searched"] == {"main": {"scenario": None} | counts}


def test_merges_whose_names_look_alike_get_scenarios_of_their_own(monkeypatch, tmp_path):
    monkeypatch.setattr("metasearch_sim.designs.stress.search.worst_attack", lambda space, score: {})
    study = prepare(TINY | {"arms": {"My RRF!": {}, "my/rrf": {}}})
    found = searched(study, Budget(), destination=Destination(tmp_path))["searched"]
    assert [each["scenario"] for each in found.values()] == ["searched-my-rrf.toml", "searched-my-rrf_.toml"]
