"""The figures' numbers, against the tables."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import InputError, figure
from metasearch_sim.reporting.page import panels


def by_replicate(table, measure, **equal):
    return table.filter(**equal).pivot("step", index="replicate", values=measure).drop("replicate").to_numpy()


def assert_drawn(drawn, arm, values):
    band, line = drawn.select_traces({"name": arm})
    low, high = stats.t.interval(0.95, len(values) - 1, values.mean(axis=0), stats.sem(values))
    assert line.x == tuple(range(1, 13))
    assert line.y == pytest.approx(values.mean(axis=0), rel=1e-3)
    assert band.y == pytest.approx([*low, *high[::-1]], rel=1e-3)


def test_a_curve_is_the_mean_over_replicates_with_its_t_interval(study):
    results = metasearch_sim.load(study)
    assert_drawn(figure(study), "plain", by_replicate(results.steps, "ndcg", arm="plain"))
    drawn = figure(results, "measure", measure="click_through", cohort="rare")
    assert_drawn(drawn, "personal", by_replicate(results.cohorts, "click_through", arm="personal", cohort="rare"))


def test_a_difference_is_paired(study):
    steps = metasearch_sim.load(study).steps
    plain, personal = (by_replicate(steps, "ndcg", arm=arm) for arm in ("plain", "personal"))
    assert_drawn(figure(study, "difference"), "personal", personal - plain)


def test_an_event_is_marked_with_the_arm_that_has_it(study):
    layout = figure(study).layout
    assert [(shape.x0, shape.x1) for shape in layout.shapes] == [(5, 7), (5, 5)]
    assert [note.text for note in layout.annotations] == ["step 5: pause (personal)"]
    assert not figure(study, "engines", arm="plain").layout.shapes


def test_the_tree_has_the_true_shares_and_each_steps_learned_ones_of_one_replicate(study):
    tree = figure(study, "tree", cohort="fans", arm="plain", replicate=3)
    true = tree.data[0]
    assert {name: share for name, share in zip(true.labels, true.values, strict=True) if share} == {
        "NBA": 0.75,
        "Film": 0.25,
    }
    nba = true.labels.index("NBA")
    assert true.labels[true.ids.index(true.parents[nba])] == "Basketball"
    rows = metasearch_sim.load(study).preferences.filter(cohort="fans", category="Sport/Basketball/NBA")
    drawn = [step.args[0]["values"][1][nba] for step in tree.layout.sliders[0].steps]
    assert drawn == pytest.approx(by_replicate(rows, "learned", arm="plain")[2], abs=2e-5)


def test_diversity_is_drawn_against_quality_over_the_window(study):
    late = metasearch_sim.load(study).steps.filter(pl.col("step") >= 10, arm="personal")
    mark = figure(study, "diversity", measure="coverage").data[1]
    assert (*mark.x, *mark.y) == pytest.approx((late["coverage"].mean(), late["ndcg"].mean()), rel=1e-3)


def test_a_sweeps_heat_maps_put_each_point_in_its_cell(sweep):
    def last(arm):
        rows = sweep.steps.filter(arm=arm, step=4, **{"broker.page": 10})
        return rows.pivot("users.*.drift", index="broker.merge", values="ndcg").drop("broker.merge").to_numpy()

    heat = figure(sweep, "sweep", arm="plain", point={"broker.page": 10}).data[0]
    assert (heat.x, heat.y) == (("0.0", "0.2", "0.4"), ("rrf", "borda"))
    assert np.array(heat.z) == pytest.approx(last("plain"), rel=1e-3)
    contrast = figure(sweep, "sweep-contrasts", point={"broker.page": 10}).data[0]
    assert np.array(contrast.z) == pytest.approx(last("personal") - last("plain"), rel=1e-3)


def test_every_figure_is_valid_plotly_with_labelled_axes(study, sweep):
    for results in (metasearch_sim.load(study), sweep):
        for panel in panels(results):
            layout = figure(results, panel.name).layout
            assert "tree" in panel.name or (layout.xaxis.title.text and layout.yaxis.title.text)


@pytest.mark.parametrize(
    ("name", "choice", "message"),
    [
        ("tre", {}, "Did you mean 'tree'"),
        ("tree", {"arm": "plan"}, "Did you mean 'plain'"),
        ("quality", {"arm": "plain"}, "Choices: cohort, point"),
        ("quality", {"point": {"users.*.drift": 0.3}}, "Choices: 0.0, 0.2, 0.4"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(sweep, name, choice, message):
    with pytest.raises(InputError, match=message):
        figure(sweep, name, **choice)


def test_the_tree_opens_on_a_cohort_that_has_users():
    users = {"pattern": {"count": 0}, "real": {"count": 5}}
    results = metasearch_sim.run({"steps": 1, "world": {"documents": 300, "queries": 30}, "users": users})
    assert sum(metasearch_sim.figure(results, "tree").data[0].values) == pytest.approx(1, abs=1e-3)


def test_a_plugins_table_of_agents_gets_a_figure(monkeypatch):
    class Shops(metasearch_sim.Measure):
        def record(self, day, log):
            log.rows("shops", step=day.step, shop=np.array([7, 8]), sales=np.array([1.0, 2.0]) * day.step)

    monkeypatch.setitem(REGISTRY["measure"], "shops", Shops)
    scenario = {"steps": 3, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 5}}}
    drawn = figure(metasearch_sim.run(scenario | {"measures": {"shops": {}}}), "shops")
    assert {line.name: line.y for line in drawn.data} == {"7": (1, 2, 3), "8": (2, 4, 6)}
