"""Online tests, and their sizes."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_ind

import metasearch_sim as ms
from metasearch_agents.core.errors import InputError
from metasearch_sim.model.measures.brokers import Difference
from metasearch_sim.reporting.findings import findings
from metasearch_sim.reporting.page import panels
from metasearch_sim.study.analysis.online_power import days_needed

Z2 = 7.849
"""(1.960 + 0.842)², for a power of 80% at the level 5%."""


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    """One query and two fixed lists. The expected figures come from enumerating every draft and every click."""
    folder = tmp_path_factory.mktemp("exact")
    (folder / "qrels").write_text(
        "".join(f"q 0 d{d} {g}\n" for d, g in enumerate([0, 1, 2, 0, 1, 0, 0, 0, 0, 0, 2, 0]))
    )
    for name, docs in {"a": range(10), "b": [2, 0, 10, 1, 4, 3, 11, 5, 6, 7]}.items():
        (folder / f"{name}.run").write_text("".join(f"q Q0 d{d} {r} {20 - r} {name}\n" for r, d in enumerate(docs, 1)))
    scenario = {
        "steps": 4,
        "world": {"kind": "trec", "runs": str(folder / "*.run"), "qrels": str(folder / "qrels")},
        "users": {"all": {"count": 30_000, "snippet": 0, "fresh": 0, "reword": 0, "refind": 0, "activity_spread": 0}},
        "broker": {"merge": "rrf"},
        "brokers": {"a": {"engines": ["a"]}, "b": {"engines": ["b"]}},
        "arms": {kind: {"routing.kind": kind} for kind in ("split", "interleave")},
    }
    return ms.run(scenario, out=folder / "out", workers=1)


def test_the_exact_case_has_its_clicks_and_wins(exact):
    split, mixed = (
        exact.brokers.filter(arm=arm).drop("arm").group_by("broker").mean().sort("broker")
        for arm in ("split", "interleave")
    )
    assert split["clicks"].to_list() == pytest.approx([0.742541, 1.059336], abs=0.012)
    assert (mixed["wins"] / mixed["searches"]).to_list() == pytest.approx([0.092016, 0.470698], abs=0.005)


def test_the_exact_case_has_its_sizes(exact):
    table = ms.power(exact)
    assert table["searches"].to_list() == pytest.approx([257.5, 23.0], rel=0.09)
    assert table["days"].to_list() == pytest.approx([257.5 / 30_000, 23.0 / 30_000], rel=0.09)
    assert table["agreement"].to_list() == table["won"].to_list() == [1, 1]


def test_explain_names_the_broker_and_a_split_user_keeps_one(exact):
    assert "Broker   b" in ms.explain(exact, 0, 1, arm="interleave")
    assert set(exact.searches.filter(arm="split").group_by("user").n_unique()["broker"]) == {1}


def test_users_who_choose_make_no_test():
    changes = {"steps": 2, "replicates": 1, "users.everyone.count": 50, "routing.kind": "choice", "analysis.window": 1}
    with pytest.raises(InputError, match="give --effect"):
        ms.power(ms.run("online-test", changes | {"arms.interleaved.routing.kind": "choice"}, workers=1))


def test_with_one_search_each_the_test_is_students():
    clicks, homes = np.random.default_rng(0).poisson(1.0, 400).astype(float), np.arange(400) % 2
    found, oracle = Difference.by_user(clicks, np.ones(400), homes, 1), ttest_ind(clicks[1::2], clicks[::2])
    assert found.p == pytest.approx(oracle.pvalue)
    assert Difference.by_user(5 * clicks, np.full(400, 5), homes, 1).p == pytest.approx(oracle.pvalue)  # no new users


@pytest.mark.parametrize("allowed, days", [(20, 0.5), (4, 9.5 / 3.5), (3, 9.5 / 2.5)])
def test_users_who_come_back_lengthen_a_test(allowed, days):
    """A test of d days has the variance 9.5 / d + 0.5."""
    whole = 9.5 / 100 + 0.5
    difference = (Z2 * allowed + whole) ** 0.5
    run = {"days": 100, "daily_error": 10**0.5, "error": whole**0.5, "difference": difference, "p": 0}
    assert days_needed(run) == pytest.approx(days, rel=1e-3)


@pytest.mark.parametrize("errors, sized", [(5, False), (7, True)])
def test_a_pilot_that_barely_finds_its_winner_gives_no_size(errors, sized):
    run = {"days": 100, "daily_error": 10, "error": 1, "difference": errors, "p": 1e-6}
    assert np.isfinite(days_needed(run)) == sized


def test_the_report_leads_with_the_sizes_and_draws_the_brokers_clicks(exact):
    found, (sizes, brokers, *_) = findings(exact), panels(exact)
    assert f"needs {ms.power(exact)['searches'][0]} searches" in found.sentences[0]
    assert (found.leading, found.gloss) == (2, ""), "nDCG is not what was tested"
    (won,) = sizes.draw()["data"]
    assert (won["name"], won["y"]) == ("b won", ["split: b vs a", "interleave: b vs a"])
    assert won["x"] == pytest.approx([257.5 / 30_000, 23.0 / 30_000], rel=0.09)
    assert brokers.defaults["measure"] == "clicks"


def test_the_report_says_when_a_test_finds_the_worse_broker(exact):
    tests = pl.concat([exact.tests, exact.tests.with_columns(-pl.col("difference"), replicate=pl.col("replicate") + 1)])
    said = re.sub("[\u2068\u2069]", "", findings(exact.with_tables({"tests": tests}, exact.summary)).sentences[0])
    assert said.endswith("2 replicates, of which “b” won 1 and “a” 1. The winner had the better nDCG in 1.")
