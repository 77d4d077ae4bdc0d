import numpy as np
import polars as pl
import pytest

import metasearch_sim
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.users.habits import read_habits
from metasearch_sim.formats.clicks import read_log
from metasearch_sim.offline.fitting import histories
from metasearch_sim.offline.fitting.activity import fit_activity
from metasearch_sim.offline.fitting.histories import Traits

DEMAND = 1 / np.arange(1, 13) / (1 / np.arange(1, 13)).sum()


def made(traits, people=300, length=10, refind=0.0, demand=DEMAND, seed=1):
    return histories.simulated_histories(traits, refind, demand, (people, length), Draws.root(seed))


def as_log(own):
    users, days = np.indices(own.shape).reshape(2, -1)
    categories = [f"top{each % 3}/c{each}" for each in own.ravel()]
    return pl.DataFrame({"user": users, "time": [f"2024-03-{day + 1:02}" for day in days], "category": categories})


def interval(fit, key):
    return fit.estimates.filter(parameter=key).select("low", "high").row(0)


def test_simulated_similarity_follows_its_formula():
    traits = Traits(loyalty=0.4, loyalty_spread=0.5, favourites=2, passing=0.6, passing_half_life=2, fidelity=0.8)
    own = made(traits, 20_000, demand=np.full(12, 1 / 12))
    floor, kept = (0.4**2 + 0.5 * 0.4 * 0.6) * 2 / 3, 0.8 * 0.5**0.5 / (1 - 0.2 * 0.5**0.5)
    expected = 0.8**2 * (floor + (1 - floor) * 0.6**2 * kept ** np.arange(1, 10))
    assert histories.similarities(own, histories.shares(own)).mean(axis=0) == pytest.approx(expected, abs=0.008)


def test_the_classifier_tells_unlike_users_apart_and_like_ones_not():
    fickle, loyal = Traits(0.1, 0.5, 2, 0.3, 1), Traits(1, 0.5, 1, 0, 1)
    assert histories.history_auc(made(fickle), made(loyal)) > 0.9
    assert histories.history_auc(made(fickle), made(fickle, seed=2)) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(("median", "spread"), [(0.05, 1.0), (1.0, 0.7), (0.3, 0.0)])
def test_the_spread_of_activity_is_found_though_some_are_never_seen(median, spread):
    random, held = np.random.default_rng(0), 0
    for _ in range(10):
        counts = random.binomial(30, 0.8 * np.minimum(median * random.lognormal(0, spread, 5000), 1))
        (_, low, high), seen, _ = fit_activity(counts[counts > 0], 30)
        held += low <= spread <= high < low + 0.15
        assert seen == pytest.approx(0.8 * median, rel=0.15)
    assert held >= 8


@pytest.mark.slow
def test_known_habits_come_back_from_the_clicks_of_a_whole_simulation():
    truth = {"loyalty": 0.7, "passing": 0.5, "activity_spread": 0.6}
    users = {"a": {"count": 600, "reword": 0, **truth}}
    searches = metasearch_sim.run({"steps": 20, "replicates": 1, "users": users, "log": {"sample": "all"}}).searches
    fit = metasearch_sim.fit(searches, model="pbm")
    for key, value in truth.items():
        low, high = interval(fit, key)
        assert low <= value <= high < low + 0.5, key
    assert fit.model == "pbm"
    assert fit.sentences()[0].startswith("Simulated histories")


def test_a_log_without_queries_gives_habits_that_run_and_a_page_that_opens_with_the_answer(tmp_path):
    log = as_log(made(Traits(0.9, 0.2, 1, 0, 1), 150)).rename({"category": "section", "user": "reader"})
    log.write_csv(path := tmp_path / "log.csv")
    fit = metasearch_sim.fit(path, tmp_path / "habits.toml", columns={"category": "section", "user": "reader"})
    habits = read_habits(tmp_path / "habits.toml")[0]
    assert (habits["favourites"], habits["activity_spread"]) == (1, pytest.approx(0, abs=0.05))
    assert habits["loyalty"] == pytest.approx(0.9, abs=0.1)
    assert habits["refind"] < 0.05  # these people never refind, and web's 0.1 would show
    assert fit.replay.filter(method="plain counts")["low"][0] > 0.1
    page = (tmp_path / "habits.html").read_text(encoding="utf-8")
    assert page.partition("<li>")[2].startswith("<b>Simulated histories could not be told from real ones")
    assert "clearly better than popularity: plain counts" in page
    assert "cannot show whether reading changes interests" in page


def test_a_test_log_of_other_people_is_told_apart():
    fit = metasearch_sim.fit(as_log(made(Traits(1, 0.5, 1, 0, 1), 80)), test=as_log(made(Traits(0, 0.5, 1, 0, 1), 80)))
    assert fit.history_auc > 0.9
    assert fit.answer[0].startswith("Simulated histories can be told")


@pytest.mark.slow
def test_thousands_of_categories_are_fitted_and_too_many_for_a_tree_are_not_replayed():
    fit = metasearch_sim.fit(as_log(made(Traits(0.3, 0.5, 2, 0.4, 1.5), 800, demand=np.full(10**5, 1e-5))))
    assert interval(fit, "loyalty")[0] <= 0.3 <= interval(fit, "loyalty")[1] < 0.4
    assert fit.replay is None
    assert "not replayed" in " ".join(fit.notes)


def test_one_category_tells_only_of_activity():
    fit = metasearch_sim.fit(as_log(np.zeros((30, 8), int)))
    assert fit.estimates["parameter"].to_list() == ["activity_spread"]
    assert "one category" in fit.untold["loyalty"]
    assert fit.history_auc is None


def test_too_few_people_are_refused_with_what_is_needed():
    with pytest.raises(InputError, match="under 20 people were active on 6 days"):
        metasearch_sim.fit(as_log(made(Traits(1, 0.5, 1, 0, 1), 5)))


def test_a_missing_role_is_named():
    with pytest.raises(InputError, match="--column user=NAME"):
        metasearch_sim.fit(as_log(np.zeros((30, 8), int)).rename({"user": "who"}))


def test_the_order_of_a_file_with_only_dates_does_not_matter():
    log = pl.concat([as_log(np.zeros((50, 8), int)), as_log(np.ones((50, 8), int))])
    forward, backward = (read_log(each)[1].categories for each in (log, log.reverse()))
    assert forward.tolist() == backward.tolist()
    assert forward.mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("column", [{"clicked": [1, 0, 1]}, {"event": ["click", "impression", "click"]}])
def test_a_visit_is_the_first_thing_clicked_on_a_day(column):
    times = ["2024-03-01 12:00", "2024-03-01 09:00", "2024-03-01 10:00"]
    visits = read_log(pl.DataFrame({"user": "u", "time": times, "category": ["late", "seen", " a / b "], **column}))[1]
    assert [visits.names[each] for each in visits.categories] == ["a/b"]
