"""No stage can tell a bot from anything that it is handed."""

import gc
from types import FunctionType, ModuleType

import mesa
import numpy as np
import pytest
from scipy.stats import mannwhitneyu

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_agents.users.population import Population
from metasearch_agents.world.world import World


class Spy(metasearch_sim.Personaliser):
    def setup(self):
        self.handed, self.blocks = [self.context], []

    def rescore(self, candidates):
        self.handed.append(candidates)
        self.blocks.append(candidates.accounts)
        return candidates.scores

    def learn(self, feedback):
        self.handed.append(feedback)


@pytest.fixture
def spied(small, monkeypatch):
    monkeypatch.setitem(REGISTRY["personaliser"], "spy", Spy)
    bots = {"share": 0.3, "style": "worthless"}
    model = small({"events.click-fraud": bots, "broker.personalise.spy": {}, "log.every": 9, "log.sample": 0})
    bot = np.isin(np.arange(model.broker.context.accounts), model.visitors[0].accounts)
    return model, model.broker.personalisers["spy"], bot


def reachable(roots):
    """Yield every object that attributes, containers, closures, bound methods and arrays' bases lead to."""
    seen, waiting = set(), list(roots)
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and not isinstance(each, type | ModuleType):
            seen.add(id(each))
            yield each
            if isinstance(each, FunctionType):
                waiting += each.__closure__ or ()
            else:
                waiting += [each.base] if isinstance(each, np.ndarray) else gc.get_referents(each)


def tells(values, bot):
    return len(np.unique(values)) > 1 and mannwhitneyu(values[bot], values[~bot]).pvalue < 1e-3


def test_the_detector_finds_a_leak(spied):
    model, _, bot = spied
    assert tells(np.argsort(np.concatenate([model.population.accounts, model.visitors[0].accounts])), bot)


def test_nothing_that_is_known_of_an_account_beforehand_tells(spied):
    _, spy, bot = spied
    arrays = [each for each in reachable(spy.handed) if isinstance(each, np.ndarray) and len(bot) in each.shape]
    columns = [
        column
        for each in [np.arange(len(bot)), *arrays]
        for column in np.moveaxis(each, each.shape.index(len(bot)), -1).reshape(-1, len(bot))
    ]
    assert len(columns) > 2
    assert not any(tells(column, bot) for column in columns)


def test_draws_by_account_cannot_be_traced_back_to_a_row(spied):
    _, spy, bot = spied
    draws = spy.context.draws.stream("spy")
    by_account = spy.context.by_account(draws).uniform(np.arange(len(bot)))
    assert not np.isin(by_account, draws.uniform(100 * len(bot))).any()


def test_bots_arrive_among_the_users_and_nothing_leads_to_the_truth(spied):
    model, spy, bot = spied
    model.step()
    (accounts,) = spy.blocks
    assert bot[accounts].any()
    assert not bot[accounts].all()
    assert (np.diff(accounts) >= 0).all()
    assert np.array_equal(spy.handed[-1].accounts, accounts)
    assert not [
        each for each in reachable(spy.handed) if isinstance(each, mesa.Model | mesa.Agent | World | Population)
    ]
