import numpy as np
import pytest

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import Dynamics, InputError, Measure, UserAgent


@pytest.fixture
def under(small, monkeypatch):
    def live(cls, changes=None, steps=0, family="dynamics"):
        monkeypatch.setitem(REGISTRY[family], "mine", cls)
        return small({"dynamics.mine": {}} if changes is None else changes, steps=steps)

    return live


def by_category(model, docs, amounts):
    """Return each category's share of some amounts, or zeros."""
    totals = np.bincount(model.world.documents.categories[docs], amounts, len(model.world.taxonomy))
    return totals / (totals.sum() or 1)


def test_fatigue_follows_its_formula(small):
    model = small({"users.everyone": {"boredom": 0.8, "recovery": 0.25}})
    expected = np.zeros(model.population.interests.shape)
    for _ in range(3):
        model.step()
        results = model.day.results
        consumed = np.array([by_category(model, *page) for page in zip(results.docs, results.dwell, strict=True)])
        expected = np.minimum(1, 0.75 * expected + 0.8 * consumed)
    assert (expected == 1).any()
    np.testing.assert_allclose(model.view.user_state["fatigue"], expected, atol=1e-6)
    np.testing.assert_allclose(model.population.agents[7].fatigue, expected[7], atol=1e-6)


def test_intents_follow_interests_less_fatigue(small):
    people = {"count": 10_000, "stray": 0, "boredom": 0.1, "interests": {"Film": 1, "Space": 1}}
    model = small({"users.everyone": people}, steps=1)
    film, fatigue = model.world.taxonomy.find("Film"), model.view.user_state["fatigue"]
    fatigue[:] = 0
    fatigue[:, film] = 0.75
    model.step()
    intents = model.world.needs.intents[model.day.searches.needs]
    assert (intents == film).mean() == pytest.approx(0.25 / 1.25, abs=0.015)


def test_an_anchor_alone_draws_interests_back(small):
    model = small({"users.everyone": {"anchor": 0.25, "interests": {"Film": 1}}}, steps=1)
    user = model.population.agents[0]
    user.interests = {"Space": 1}
    model.step()
    assert user.interests[[model.world.taxonomy.find(name) for name in ("Film", "Space")]].tolist() == [0.25, 0.75]


def test_parts_that_are_idle_keep_no_state(small):
    model = small(steps=2)
    assert model.view.user_state == model.view.document_state == {}
    assert not hasattr(model.population.agents[0], "fatigue")


def test_a_part_can_replace_drift_and_compare_clicks_with_exposure(under):
    class Choice(Dynamics):
        def update(self, today):
            users = self.population
            today.consumed.add_to(users.interests, users.drift)
            today.exposure.add_to(users.interests, -users.drift)
            users.normalise_interests()

    people = {"habits": "web", "drift": 0.3, "reword": 1, "next_page": 0.5}
    advice = {"experts.a": {}, "broker.personalise.yoda": {}}
    model = under(Choice, {"dynamics.drift.kind": "mine", "users.everyone": people} | advice, steps=1)
    day, users = model.day, model.population
    assert day.searches.pages.any() and day.recommended.clicks.any()
    docs, dwell = (np.hstack([getattr(day.results, key), getattr(day.recommended, key)]) for key in ("docs", "dwell"))
    block = np.tile(np.arange(day.recommended.docs.shape[1]), (len(docs), 1))
    attention = (docs >= 0) / np.log2(2 + np.hstack([10 * day.searches.pages[:, None] + np.arange(10), block]))
    for user, first in enumerate(users.initial[:]):
        own = day.searches.users == user
        consumed, shown = (by_category(model, docs[own].ravel(), each[own].ravel()) for each in (dwell, attention))
        expected = (first + 0.3 * (consumed - shown)).clip(0)
        np.testing.assert_allclose(users.interests[user], expected / expected.sum(), atol=2e-4)


def test_a_usual_part_can_be_left_out(small):
    users = small({"users.everyone.drift": 0.5, "dynamics.drift.enabled": False}, steps=2).population
    assert np.array_equal(users.interests, users.initial[:])


class Camps(Dynamics):
    """Users click only on documents of their own side, and count those clicks."""

    def setup(self):
        self.side = self.user_state("side", np.arange(len(self.population)) % 2)
        self.read = self.user_state("read", np.zeros(len(self.population), int))
        self.stance = self.document_state("stance", np.arange(len(self.population.world.published)) % 2)

    def attractiveness(self, users, docs, chances):
        return chances * (self.stance[docs] == self.side[users, None])

    def update(self, today):
        np.add.at(self.read, today.clicks[0], 1)


def test_state_steers_clicks_and_is_shared_with_agents_and_measures(under, monkeypatch):
    class Read(Measure):
        def record(self, day, log):
            log.put("read", self.view.user_state["read"].sum())
            log.put("ones", self.view.document_state["stance"].sum())

    monkeypatch.setitem(REGISTRY["measure"], "read", Read)
    model = under(Camps, {"dynamics.mine": {}, "measures.read": {}})
    users = model.agents.select(agent_type=UserAgent)
    users.select(lambda user: user.index >= 100).set("side", 1)
    model.step()
    rows, places = model.day.results.clicked
    assert np.array_equal(model.day.results.docs[rows, places] % 2, (rows % 2) | (rows >= 100))
    assert users.get("read") == model.day.clicks.tolist()
    assert (model.log.latest["read"], model.log.latest["ones"]) == (len(rows), 750) and len(rows) > 50


def test_a_name_stays_free_in_a_model_that_has_no_such_state(under, small):
    under(Camps)
    user, other = small().population.agents[:2]
    user.side = "mine"
    assert user.side == "mine" and not hasattr(other, "side")
    assert type("Own", (UserAgent,), {"side": 0}).side == 0


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda part: part.user_state("activity", np.ones(200)), "users already have 'activity'"),
        (lambda part: [part.user_state("mood", np.ones(200)) for _ in "ab"], "users already have 'mood'"),
        (lambda part: [part.document_state("age", np.ones(1500)) for _ in "ab"], "documents already have 'age'"),
        (lambda part: part.user_state("mood", 0.5), "a value for each of 200 users"),
    ],
)
def test_state_that_would_hide_other_state_or_not_fit_is_refused(under, declare, message):
    with pytest.raises(InputError, match=message):
        under(type("Mine", (Dynamics,), {"setup": declare}))


@pytest.mark.parametrize("name", ["step", "end_of_day", "updates"])
def test_a_hook_that_would_never_be_called_is_refused(name):
    with pytest.raises(InputError, match=f"Mine.{name} would never be used"):
        type("Mine", (Dynamics,), {name: lambda self: None})


def test_a_drift_rule_is_refused_where_another_part_replaces_drift(small):
    with pytest.raises(InputError, match="drift_rule would be ignored"):
        small({"users.everyone.drift_rule": "satiate", "dynamics.drift.kind": "boredom"})
