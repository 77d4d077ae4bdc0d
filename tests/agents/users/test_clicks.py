import numpy as np
import pytest
from scipy.special import expit, logit

from metasearch_agents.core.registry import create, resolve
from metasearch_agents.users import browsing
from metasearch_agents.users.clicks import by_gain
from metasearch_agents.users.reactions import PageViews
from metasearch_agents.users.sessions import Searches

USERS = 20_000
ERROR = 4 * 0.5 / np.sqrt(USERS)
GAINS = [0.5, 0.0, 1.0, 0.25]


@pytest.fixture
def react(small):
    def run(clicks, gains=GAINS, bait=0.0, **habits):
        model = small({"users.everyone": {"count": USERS, "clicks": clicks, **habits}})
        model.world.set_bait(slice(None), bait)
        docs = np.tile(np.arange(len(gains), dtype=np.int32), (USERS, 1))
        gains = np.tile(np.float32(gains), (USERS, 1))
        users, searches = model.population, Searches.plain(np.arange(USERS), np.zeros(USERS, np.int32))
        return browsing.browse(users, 1, searches, docs, gains)[0], browsing.propensities(users, searches, docs, gains)[
            0
        ]

    return run


ULTRA = np.array([0.4, 0.1, 1.0, 0.1 + 0.9 * (2**0.5 - 1) / 3])


@pytest.mark.parametrize(
    ("model", "attraction", "examination"),
    [
        ("position", ULTRA, [0.68, 0.61, 0.48, 0.34]),
        ({"kind": "position", "eta": 2}, ULTRA, [0.68**2, 0.61**2, 0.48**2, 0.34**2]),
        ({"kind": "dbn", "gamma": 0.8}, ULTRA, [1, 0.8 * (1 - 0.4 * 0.5), 0.8 * 0.8 * 0.8, 0]),
        ({"kind": "dbn", "gamma": 1, "satisfaction": [0.5]}, ULTRA, np.cumprod([1, 0.8, 0.95, 0.5])),
        ({"kind": "dcm", "persistence": [0.5, 0.2]}, ULTRA, np.cumprod([1, 1 - 0.4 * 0.5, 1 - 0.1 * 0.8, 0.2])),
        ({"kind": "pbm", "examination": [1, 0.6], "pull": [-2, 0, 1]}, expit([0, -2, 1, -1]), [1, 0.6, 0.4, 0.3]),
        # Rank 2 follows a click on rank 1 with the chance .4. Rank 3 is sure to be clicked if it is examined.
        (
            {"kind": "ubm", "examination": [[1], [0.5, 0.25], [1, 1, 1], [0.7, 0, 0, 0]]},
            ULTRA,
            [1, 0.4 * 0.5 + 0.6 * 0.25, 1, 0.7],
        ),
        ("perfect", [0.5, 0, 1, 0.25], [1, 1, 1, 1]),
        ("navigational", [0.5, 0.05, 0.95, 0.275], np.cumprod([1, 1 - 0.5 * 0.5, 1 - 0.05 * 0.2, 1 - 0.95 * 0.9])),
        ("informational", [0.7, 0.4, 0.9, 0.55], np.cumprod([1, 1 - 0.7 * 0.3, 1 - 0.4 * 0.1, 1 - 0.9 * 0.5])),
    ],
)
def test_click_rates_are_examination_times_attraction(react, model, attraction, examination):
    signals, propensities = react(model)
    assert propensities == pytest.approx(examination, abs=1e-6)
    assert signals.clicks.mean(axis=0) == pytest.approx(np.multiply(attraction, examination), abs=ERROR)


def test_clicks_follow_appeal_and_the_other_signals_follow_gain(react):
    signals, _ = react("perfect", [0.0, 1.0], bait=1.0)
    assert signals.clicks.all()
    assert np.median(signals.dwell, axis=0) == pytest.approx((5, 120), rel=0.03)
    assert signals.downloads.mean(axis=0) == pytest.approx([0, 0.3], abs=ERROR)
    assert signals.plus.mean(axis=0) == pytest.approx([0, 0.2], abs=ERROR)
    assert signals.minus.mean(axis=0) == pytest.approx([0.2, 0], abs=ERROR)


def test_nothing_follows_without_a_click(react):
    signals, _ = react("position")
    assert np.array_equal(signals.dwell > 0, signals.clicks)
    assert not ((signals.downloads | signals.plus | signals.minus) & ~signals.clicks).any()


def test_trust_bias_draws_clicks_to_the_top_whatever_is_there(react):
    signals, _ = react("perfect", [0.0, 1.0, 0.5], trust=1)
    assert signals.clicks.mean(axis=0) == pytest.approx([0.65, 0.97, 0.5 * 0.96 + 0.5 * 0.65 / 3], abs=ERROR)


@pytest.mark.parametrize(
    ("gain", "rates"), [(0.0, [0.65 / 9, 0.065, 0.065, 0.065, 0.065]), (1.0, [0.9, 0.89, 0.84, 0.79, 0.79])]
)
def test_trust_bias_levels_off_at_place_ten_for_the_worthless_and_twenty_for_the_good(react, gain, rates):
    signals, _ = react("perfect", [gain] * 30, trust=1)
    assert signals.clicks.mean(axis=0)[[8, 9, 14, 19, 29]] == pytest.approx(rates, abs=0.008)


@pytest.mark.parametrize(("dwell", "medians"), [([20], [20, 20, 20]), ([10, 50, 60], [10, 30, 60])])
def test_dwell_says_as_much_as_it_is_asked_to(react, dwell, medians):
    signals, _ = react("perfect", [0.0, 0.25, 1.0], bait=1.0, dwell=dwell, dwell_shape=1.5)
    assert np.median(signals.dwell, axis=0) == pytest.approx(medians, rel=0.05)
    assert np.quantile(signals.dwell[:, 0], 0.9) == pytest.approx(medians[0] * 9 ** (1 / 1.5), rel=0.08)


def test_a_snippet_misleads_everyone_alike_on_every_day(small):
    even = {"clicks": {"kind": "pbm", "pull": [0]}, "snippet": 1.5}
    users = small({"users.everyone": even, "users.others": {"count": 5, **even}}).population
    docs = np.tile(np.arange(1500, dtype=np.int32), (3, 1))
    viewers = np.array([0, 201, 0])
    views = PageViews(viewers, users.keys[viewers], np.array([0, 0, 1]), docs, np.zeros(docs.shape, np.float32))
    first, second = (logit(reader.attractiveness(views)) for reader in users.readers)
    assert np.array_equal(first[0], second[1])
    assert (first[0].mean(), first[0].std()) == pytest.approx((0, 1.5), abs=0.12)
    assert abs(np.corrcoef(first[0], first[2])[0, 1]) < 0.1


def model_of(clicks):
    return create("clicks", resolve("clicks", clicks))


@pytest.mark.parametrize(
    ("clicks", "attractiveness", "going_on"),
    [
        ("perfect", [0, 0.5, 1], [1, 1, 1]),
        ("navigational", [0.05, 0.5, 0.95], [0.8, 0.5, 0.1]),
        ("informational", [0.4, 0.7, 0.9], [0.9, 0.7, 0.5]),
        ("dcm", [0.1, 0.4, 1], [0.5, 0.5, 0.5]),
        ("dbn", [0.1, 0.4, 1], [0.9, 0.45, 0]),
    ],
)
def test_the_usual_chances_of_a_click_and_of_going_on_after_it(clicks, attractiveness, going_on):
    gains = np.array([[0, 0.5, 1]])
    assert model_of(clicks).attraction(gains)[0] == pytest.approx(attractiveness)
    assert model_of(clicks).persistence(gains, np.ones((1, 3), bool))[0] == pytest.approx(going_on)


def test_position_has_the_chances_of_the_ultra_toolbox_and_then_falls_as_one_over_rank():
    chances = model_of("position").propensities(np.zeros((1, 12)), np.zeros((1, 12)))[0]
    assert chances == pytest.approx([0.68, 0.61, 0.48, 0.34, 0.28, 0.2, 0.11, 0.1, 0.08, 0.06, 0.6 / 11, 0.6 / 12])


@pytest.mark.parametrize(
    ("clicked", "examination"),
    [
        ([0, 0, 0, 0, 0], [1, 0.5, 0.2, 0.2 * 3 / 4, 0.2 * 3 / 5]),
        ([1, 0, 0, 0, 0], [1, 0.9, 0.4, 0.4 * 3 / 4, 0.4 * 3 / 5]),
        ([1, 1, 0, 0, 0], [1, 0.9, 0.9 * 0.8 + 0.1 * 0.4, 0.4 * 3 / 4, 0.4 * 3 / 5]),
    ],
)
def test_past_its_table_the_browsing_model_takes_the_last_row_over_the_rank(clicked, examination):
    model = model_of({"kind": "ubm", "examination": [[1], [0.9, 0.5], [0.8, 0.4, 0.2]]})
    attracted = np.tile(np.array(clicked, bool), (USERS, 1))
    assert model.propensities(attracted[:1], 1.0 * attracted[:1])[0] == pytest.approx(examination)
    examined = model.examined(attracted, attracted, np.random.default_rng(0).random(attracted.shape))
    assert examined.mean(axis=0) == pytest.approx(examination, abs=ERROR)


@pytest.mark.parametrize("table", [[3], [1, 4], [2, -1, 5], [0, 7, 1, 1, -4]])
def test_a_table_by_gain_is_interpolated_as_numpy_would(table):
    gains = np.linspace(0, 1, 23)
    assert by_gain(table, gains) == pytest.approx(np.interp(gains, np.linspace(0, 1, len(table)), table))


def test_half_the_trust_goes_half_of_the_way(small):
    reader = small({"users.everyone": {"clicks": "perfect", "trust": 0.5}}).population.readers[0]
    one, docs = np.zeros(1, int), np.arange(25)[None]
    expected = [0.2 + 0.4 * (1 - (min(k, 20) + 1) / 100) / 2 + 0.6 * 0.65 / min(k, 10) / 2 for k in range(1, 26)]
    assert reader.attractiveness(PageViews(one, one, one, docs, np.full((1, 25), 0.4)))[0] == pytest.approx(expected)


def test_downloads_and_votes_are_in_proportion_to_the_gain(react):
    signals, _ = react("perfect", [0.25], bait=1.0, downloads=0.8, votes=0.6)
    rates = [each.mean() for each in (signals.downloads, signals.plus, signals.minus)]
    assert rates == pytest.approx([0.8 * 0.25, 0.6 * 0.25, 0.6 * 0.75], abs=ERROR)
