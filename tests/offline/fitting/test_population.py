import numpy as np
import pytest
from pytest import approx
from scipy.optimize import approx_fprime
from scipy.special import expit, logsumexp
from support.logged import pages_of

from metasearch_agents.core.draws import Draws
from metasearch_sim.offline.fitting import clicking
from metasearch_sim.offline.fitting.population import PopulationModel, fit_population
from metasearch_sim.offline.fitting.result import Fit

TABLES = {
    "pbm": {"kind": "pbm", "examination": [0.8, 0.5, 0.3]},
    "ubm": {"kind": "ubm", "examination": [[0.8], [0.7, 0.4], [0.6, 0.45, 0.2]]},
    "dcm": {"kind": "dcm", "persistence": [0.7, 0.3]},
    "sdbn": {"kind": "dbn", "gamma": 1.0, "satisfaction": [0.2, 0.7]},
    "dbn": {"kind": "dbn", "gamma": 0.7, "satisfaction": [0.2, 0.7]},
}


def clicked(table, queries=600, views=8):
    """Return pages of three results in a random order, clicked with a pull of -1 to 1.5 and a snippet effect of 1.5."""
    random, owners = np.random.default_rng(0), np.repeat(np.arange(queries), views)
    pairs = 3 * owners[:, None] + random.random((len(owners), 3)).argsort(axis=1)
    gains, u = random.integers(0, 2, 3 * queries)[pairs].astype(float), random.normal(size=3 * queries)[pairs]
    clicks = clicking.draw_clicks(table, gains, expit(-1 + 2.5 * gains + 1.5 * u), Draws.root(0))
    return pages_of(pairs, clicks, gains, owners)


def recorded(model, pages):
    clicking.record(model, pages, 1.0, found := Fit())
    return found


@pytest.mark.parametrize("kind", TABLES)
def test_each_click_model_is_recovered_and_then_clicks_alike(kind):
    pages = clicked(TABLES[kind])
    model = fit_population(kind, pages, 2)
    found = recorded(model, pages)
    assert found.habits["snippet"] == approx(1.5, abs=0.25)
    assert found.habits["clicks"]["pull"] == approx([-1, 1.5], abs=0.35)
    assert found.habits["clicks"].keys() == {*TABLES[kind], "pull"}
    for key in TABLES[kind].keys() - {"kind"}:
        fitted, true = (
            np.hstack(each[key]) if key != "gamma" else each[key] for each in (found.habits["clicks"], TABLES[kind])
        )
        assert fitted == approx(true, abs=0.07)
    simulated = clicking.simulate(model, found.habits["clicks"], pages[:0], pages, Draws.root(1))
    assert simulated.shape == (4, *pages.clicks.shape)
    assert simulated.mean(axis=(0, 1)) == approx(pages.clicks.mean(axis=0), abs=0.02)


def test_the_fit_is_the_peak_of_the_marginal_likelihood_with_errors_from_each_pairs_gradient():
    pages = clicked(TABLES["pbm"])
    u, weights = np.polynomial.hermite_e.hermegauss(30)

    def by_pair(point):
        chances = point[:3, None] * expit(point[3:5][pages.gains.astype(int), None] + point[5] * u)
        totals = np.zeros((pages.pairs.max() + 1, len(u)))
        np.add.at(totals, pages.pairs, np.log(np.where(pages.clicks[..., None], chances, 1 - chances)))
        return logsumexp(totals, axis=1, b=weights)

    model = fit_population("pbm", pages, 2)
    point, errors = (
        np.r_[each["examination"], each["pull"][:2], each["snippet"]] for each in (model.values, model.errors)
    )
    scores = approx_fprime(point, by_pair, 1e-6)
    covariance = np.linalg.inv(scores.T @ scores)
    assert errors == approx(np.sqrt(np.diag(covariance)), rel=0.02)
    assert (abs(covariance @ scores.sum(axis=0)) < errors / 4).all()


def known(pull, snippet=1.0):
    values = {"examination": np.array([1.0, 0.5]), "pull": np.array(pull, float), "snippet": np.array([snippet])}
    return PopulationModel("pbm", values, {name: np.full(len(each), 0.1) for name, each in values.items()})


def test_pull_is_interpolated_between_gains_and_an_ungraded_result_has_its_own():
    assert known([-2, 0, 4, 9]).by_gain("pull", np.array([0, 0.25, 0.75, 1, np.nan])) == approx([-2, -1, 2, 4, 9])


def test_a_result_is_clicked_as_its_past_suggests_and_a_new_one_as_the_population_is():
    past, pages = pages_of([[0, -1]] * 500, [[1, 0]] * 450 + [[0, 0]] * 50), pages_of([[0, 1]] * 500, [[0, 0]] * 500)
    assert known([0]).snippets(past, 2) == approx(np.array([[np.log(9), (500 * 0.09) ** -0.5], [0, 1]]), abs=0.05)
    simulated = clicking.simulate(known([0], 2), {"kind": "pbm", "examination": [1, 0.5]}, past, pages, Draws.root(0))
    assert len(simulated) == 20
    assert simulated[..., 0].mean() == approx(0.9, abs=0.02)


def test_the_snippet_effect_is_not_claimed_if_no_result_came_twice():
    once = pages_of([[0, 1], [2, 3]], [[1, 0]] * 2, 1)
    found = recorded(known([-1, 1, 0], 0.7), once)
    assert found.habits == {"snippet": 0.7, "clicks": {"kind": "pbm", "examination": [1, 0.5], "pull": [-1, 1]}}
    assert "snippet" in found.untold
    assert found.estimates["at"].to_list() == ["rank 1", "rank 2", "gain 0", "gain 1"]
    assert not recorded(known([-1, 1, 0]), once[[0, 0]]).untold


def test_dcm_has_no_persistence_at_the_last_rank():
    pages = clicked(TABLES["dcm"], 20)
    for depth, length in [(3, 2), (2, 1)]:
        own = pages_of(pages.pairs[:, :depth], pages.clicks[:, :depth])
        assert len(recorded(fit_population("dcm", own, 0), own).habits["clicks"]["persistence"]) == length


def test_pull_is_levelled_to_give_so_many_clicks():
    table, shown = {"kind": "pbm", "examination": [1.0, 0.5], "pull": [3.0]}, np.array([[True, True], [True, False]])
    assert clicking.level(table, 0, 1.25 * expit(-1), shown) == approx([-1], abs=0.04)
    assert clicking.level(table, 2, 1.25 / 2, shown) == approx([0], abs=0.06)
    assert expit(clicking.level(table, 0, 2, shown)[0]) == approx(1)
    # Over a slight slope, the shift is that slope times the typical gain.
    slight, flat = (clicking.level(table | {"pull": [0.0, top]}, 0, 1.25 / 2, shown)[0] for top in (0.5, 0.0))
    assert (flat - slight) / 0.5 == approx(0.35, abs=0.025)


def test_a_large_log_is_sampled_by_whole_queries_of_which_none_fills_the_sample():
    def sizes(counts, most):
        queries = np.repeat(np.arange(len(counts)), counts)
        pages = pages_of(np.arange(len(queries))[:, None], np.zeros((len(queries), 1)), queries=queries)
        chosen = clicking.sample(pages, queries > 0, Draws.root(0), most)
        return sorted(np.unique(chosen.queries, return_counts=True)[1])

    assert sizes([5] * 10, 12) == [2, 5, 5]
    assert sizes([1, 9_000, 10, 10], 3_000) == [10, 10, 2_000]
    assert sizes([1, 9_000, 10], 6_000) == [10, 3_000]
    assert sizes([1, 2_990, 10], 3_000) == [10, 2_990]
