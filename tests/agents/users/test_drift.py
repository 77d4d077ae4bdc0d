import numpy as np
import pytest

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import DriftRule, InputError

RULES = {
    "reinforce": lambda p, first, read, shown: 0.6 * p + 0.1 * first + 0.3 * read,
    "choice": lambda p, first, read, shown: 0.9 * p + 0.1 * first + 0.3 * (read - shown),
    "satiate": lambda p, first, read, shown: (0.9 * p + 0.1 * first) * np.exp(-0.3 * read),
}


def shares(model, docs, amounts):
    totals = np.bincount(model.world.documents.categories[docs], amounts, len(model.world.taxonomy))
    return totals / totals.sum()


def test_each_cohort_follows_the_formula_of_its_own_rule(small):
    people = {"count": 40, "habits": "textbook", "drift": 0.3, "anchor": 0.1}
    model = small({"users.everyone.count": 0} | {f"users.{rule}": people | {"drift_rule": rule} for rule in RULES})
    users = model.population
    model.step()
    before = users.interests.copy()
    model.step()
    results = model.day.results
    assert 0 < results.clicks.any(axis=1).mean() < 1
    for user, docs, dwell in zip(model.day.searches.users, results.docs, results.dwell, strict=True):
        expected = 0.9 * before[user] + 0.1 * users.initial[user]
        if dwell.any():
            read, shown = shares(model, docs, dwell), shares(model, docs, 1 / np.log2(np.arange(len(docs)) + 2))
            expected = RULES[users.names[users.cohort_of[user]]](before[user], users.initial[user], read, shown).clip(0)
        np.testing.assert_allclose(users.interests[user], expected / expected.sum(), atol=2e-4)


def test_a_plug_in_rule_takes_parameters_and_moves_only_its_own_cohort(small, monkeypatch):
    class Towards(DriftRule):
        class Params(DriftRule.Params):
            category: int = 0

        def move(self, interests, rates, today):
            interests[:, self.params.category] += 1e6 * rates

    monkeypatch.setitem(REGISTRY["drift_rule"], "towards", Towards)
    moved = {"count": 30, "drift": 0.1, "drift_rule": {"kind": "towards", "category": 5}}
    users = small({"users.moved": moved, "users.everyone.drift": 0.1}, steps=1).population
    usual, own = (users.interests[members, 5] for members in users.members())
    assert own.max() == pytest.approx(1, abs=1e-4) and usual.max() < 0.9


def test_an_unknown_rule_is_refused_with_the_choices(small):
    with pytest.raises(InputError, match=r"drift_rule.*satiate"):
        small({"users.everyone.drift_rule": "satiation"})
