import tomllib

import numpy as np
import polars as pl
import pytest
from pytest import approx

import metasearch_sim
from metasearch_agents.users.habits import read_habits
from metasearch_sim import InputError, fit

PULL = [-2.0, -0.5, 1.0]
PBM = {"kind": "pbm", "examination": [0.9, 0.7, 0.55, 0.45, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1], "pull": PULL}
DBN = {"kind": "dbn", "gamma": 0.85, "satisfaction": [0.2, 0.5, 0.8], "pull": PULL}
DCM = {"kind": "dcm", "persistence": [0.7, 0.6, 0.5, 0.4] + [0.3] * 5, "pull": PULL}
UBM = read_habits("web")[0]["clicks"]
KNOWN = {"snippet": 1.0, "dwell": [10.0, 30.0, 60.0], "dwell_shape": 2.0, "downloads": 0.3, "votes": 0.1}
KNOWN |= {"fresh": 0.2, "reword": 1.0, "again": [0.4, 0.7], "next_page": 0.3, "refind": 0.2}


def searches(clicks):
    scenario = {
        "world": {"documents": 1500, "queries": 150},
        "users": {"everyone": KNOWN | {"count": 500, "clicks": clicks}},
        "log": {"sample": "all"},
    }
    return metasearch_sim.run(scenario | {"steps": 8, "replicates": 1}).searches


@pytest.fixture(scope="module")
def table():
    return searches(PBM)


@pytest.fixture(scope="module")
def plain(table):
    return table.filter(turn=1).head(6_000).select("query", "doc", "rank", "clicked")


@pytest.mark.parametrize("clicks", [PBM, DBN, *(pytest.param(each, marks=pytest.mark.slow) for each in (DCM, UBM))])
def test_known_habits_are_recovered_from_our_own_table(clicks, table):
    found = fit(table if clicks is PBM else searches(clicks))
    assert found.model == clicks["kind"]
    assert found.untold.keys() == {"trust", "reword"}
    truth = read_habits("web")[0] | KNOWN | {f"clicks.{key}": value for key, value in clicks.items()}
    keys = found.estimates["parameter"].unique(maintain_order=True)
    true = np.hstack([truth[key] if np.isscalar(truth[key]) else np.hstack(truth[key]) for key in keys])
    value, low, high = found.estimates.select("value", "low", "high").to_numpy().T
    assert np.mean((low <= true) & (true <= high)) > 0.8
    assert ((value - true < 2 * (value - low) + 1e-9) & (true - value < 2 * (high - value) + 1e-9)).all()
    assert np.median(high - low) < 0.25
    assert found.auc == approx(0.5, abs=0.05)


def test_paired_arms_do_not_narrow_the_intervals(table):
    few = table.filter(pl.col("step") <= 2)
    twice = fit(pl.concat([few.with_columns(arm=pl.lit(arm)) for arm in "ab"]))
    assert twice.estimates.equals(fit(few).estimates)


def test_a_bare_log_gives_users_who_click_as_often_and_says_what_it_lacks(plain, small, tmp_path):
    found = fit(plain, tmp_path / "habits.toml")
    assert {"snippet", "clicks.pull", "dwell", "again", "votes"} <= found.untold.keys()
    assert read_habits(tmp_path / "habits.toml")[0] == found.habits
    day = small({"users.everyone": {"count": 3000, "habits": str(tmp_path / "habits.toml")}}, 1).day
    assert day.clicks.mean() == approx(10 * plain["clicked"].mean(), rel=0.25)
    assert "Clicks by rank" in (tmp_path / "habits.html").read_text(encoding="utf-8")


def test_judgements_do_what_a_column_of_grades_does(table):
    grade = (2 * pl.col("gain")).round().first().over("query", "doc")
    rows = table.head(6_000).select("query", "doc", "rank", "clicked", grade=grade)
    judged = fit(rows.drop("grade"), qrels=rows.select("query", "doc", "grade").unique())
    assert judged.habits == fit(rows).habits
    assert "clicks.pull" not in judged.untold
    with pytest.raises(InputError, match="no result is judged"):
        fit(rows, qrels={"other": {"x": 1}})


def test_a_pause_ends_a_session():
    rows = [
        (1_700_000_000 + 60 * minute, f"{user}-{clicks}", "q", rank, rank, clicks and rank == 1)
        for user in range(60)
        for clicks in (False, True)
        for minute in (0, 5 if user < 15 else 45)
        for rank in (1, 2)
    ]
    found = fit(pl.DataFrame(rows, ["time", "user", "query", "doc", "rank", "clicked"], orient="row"))
    assert found.habits["again"][0] == approx(15 / 120)


def test_bad_requests_are_refused_and_lose_nothing(plain, tmp_path):
    plain.write_csv(log := tmp_path / "log.csv")
    (tmp_path / "mine.toml").write_text("steps = 3")
    for message, arguments in {
        "one of the inputs": {"logs": log, "out": log},
        "already exists": {"logs": log, "out": tmp_path / "mine.toml"},
        "too few searches": {"logs": plain.head(150)},
        "no clicks": {"logs": plain.with_columns(clicked=False)},
        "click model": {"logs": log, "model": "umb"},
    }.items():
        with pytest.raises(InputError, match=message):
            fit(**arguments)
    assert (tmp_path / "mine.toml").read_text() == "steps = 3"


def coin_tosses(seed, pages=400):
    """Return a log in which no query comes twice, so that nothing can be learned about another page."""
    clicked = np.random.default_rng(seed).random(2 * pages) < 0.5
    query, rank = np.divmod(np.arange(2 * pages), 2)
    return pl.DataFrame({"query": query, "session": query // 2, "doc": rank, "rank": rank + 1, "clicked": clicked})


@pytest.fixture(scope="module")
def tossed():
    return fit(coin_tosses(0))


def test_no_model_predicts_held_out_coin_tosses(tossed):
    assert tossed.pages["fitted"] + tossed.pages["held out"] == 400
    assert tossed.pages["held out"] == approx(100, abs=25)
    assert tossed.scores["log_likelihood"].max() < np.log(0.5) + 0.01


def test_a_test_log_changes_the_scores_and_nothing_that_is_fitted():
    log, test = (coin_tosses(seed, 100).with_columns(dwell=1 + 50 * seed + pl.row_index()) for seed in (0, 1))
    log = pl.concat([log, log.with_columns(pl.col("session") + 100)])
    one, other = (fit(log, test=each, model="pbm") for each in (test, test.with_columns(clicked=~pl.col("clicked"))))
    assert one.habits == other.habits == fit(log, model="pbm").habits
    assert one.behaviour["simulated"].equals(other.behaviour["simulated"])
    assert not one.scores.equals(other.scores)


def test_constants_and_guesses_are_not_credited_to_the_log(tossed, tmp_path):
    tossed.save(tmp_path / "habits.toml")
    sources = tomllib.loads((tmp_path / "habits.toml").read_text())["sources"]
    assert tossed.habits["reword"] == 1
    assert {key for key, source in sources.items() if source == tossed.name} == {"fresh"}
    assert sources["reword"].startswith("Not fitted")
    assert "the gain of a click is not fitted" in sources["again"]


def test_clicks_a_search_are_said_to_be_set_to_match(tossed):
    (sentence,) = (each for each in tossed.sentences() if "clicks a search" in each)
    assert "set to match" in sentence


def test_the_summary_gives_the_numbers_of_the_tables(tossed):
    real, simulated = tossed.behaviour.filter(statistic="clicks", at=0).row(0)[2:]
    assert f"leave {real:.0%} of those searches without a click, and simulated ones {simulated:.0%}" in repr(tossed)
    for model, likelihood, perplexity, *_ in tossed.scores.rows():
        assert [model.upper(), f"{likelihood:.4f}", f"{perplexity:.4f}"] in map(str.split, repr(tossed).splitlines())
    assert tossed.habits["trust"] == 0
    assert tossed.pages["habits"] == 400
    assert all(words in " ".join(tossed.notes) for words in ("are rough", "held-out pages too"))


def test_twenty_searches_are_the_fewest():
    assert fit(coin_tosses(0, 20)).pages["habits"] == 20
    with pytest.raises(InputError, match="too few searches"):
        fit(coin_tosses(0, 19))


@pytest.mark.parametrize(("repeats", "used"), [(2, 20), (3, 60)])
def test_refinding_is_left_out_of_the_habits_of_clicking_unless_it_is_most_of_the_log(repeats, used):
    user = pl.col("query") // repeats
    assert (
        fit(coin_tosses(0, 20 * repeats).with_columns(user=user, query=user, session="query")).pages["habits"] == used
    )


def test_save_never_replaces_the_log(tmp_path):
    coin_tosses(0, 40).write_csv(log := tmp_path / "log.csv")
    found = fit(log)
    with pytest.raises(InputError, match="one of the inputs"):
        found.save(log)
    with pytest.raises(InputError, match="one of the inputs"):
        found.save(log, force=True)
    assert pl.read_csv(log).equals(coin_tosses(0, 40))


def test_habits_that_were_edited_are_replaced_only_by_force(tossed, tmp_path):
    for _ in range(2):
        tossed.save(path := tmp_path / "habits.toml")
    path.write_text(edited := path.read_text().replace("trust = 0.0", "trust = 0.5"))
    for write in (lambda: fit(coin_tosses(0), path), lambda: tossed.save(path)):
        with pytest.raises(InputError, match="--force"):
            write()
    assert path.read_text() == edited
    tossed.save(path, force=True)
    assert read_habits(path)[0]["trust"] == 0


@pytest.mark.slow
def test_the_command_may_write_over_its_own_files(plain, cli, tmp_path):
    plain.write_csv(tmp_path / "log.csv")
    for _ in range(2):
        done = cli("fit", "log.csv", "--out", "habits.toml", "--model", "dcm")
        assert done.returncode == 0, done.stderr
    assert read_habits(tmp_path / "habits.toml")[0]["clicks"]["kind"] == "dcm"


@pytest.mark.slow
@pytest.mark.realdata
def test_yandex_scores_are_pyclicks(data):
    found = fit(data / "clicks/yandex-train.csv.xz", test=data / "clicks/yandex-test.csv.xz")
    scores = {model: figures for model, *figures in found.scores.select("model", "log_likelihood", "perplexity").rows()}
    expected = {"pbm": [-0.3525, 1.4337], "dcm": [-0.3776, 1.4416], "sdbn": [-0.3713, 1.4359], "ubm": [-0.324, 1.4342]}
    for model, figures in expected.items():
        assert scores[model] == approx(figures, abs=1e-4)
    assert found.model == "ubm"
    assert found.auc <= 0.56
