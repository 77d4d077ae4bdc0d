"""Mesa's habits. The CI also runs this file on the lowest and the highest Mesa that we allow."""

import copy
import gc
import weakref

import mesa
import numpy as np
import pytest
from pydantic import model_validator

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_agents.engines.simulated import SimulatedEngine
from metasearch_agents.experts.curator import Curator
from metasearch_agents.users.cohort import Cohort
from metasearch_sim import InputError, PublisherAgent, RunFailed, UserAgent, batch_model

TINY = {"steps": 3, "world": {"documents": 300, "queries": 60}, "users": {"all": {"count": 30}}}
EVERY_KIND = {"experts.guide.count": 2, "publishers.sites.count": 4, "broker.personalise.wish-list": {}}
FRAUD = {"events.click-fraud": {}}


@pytest.fixture
def plug(monkeypatch):
    """Return a function that registers a subclass with some methods as `own`, for one test."""

    def add(family, base, **methods):
        monkeypatch.setitem(REGISTRY[family], "own", type("Own", (base,), methods))

    return add


def users_of(model):
    return model.agents.select(agent_type=UserAgent)


def steps_of(model):
    return model.log.tables()["steps"]


def test_your_own_agents_step_and_then_advance_until_they_are_removed(small):
    calls = []

    class Reporter(mesa.Agent):
        def step(self):
            calls.append(("step", self.model.day.step))

        def advance(self):
            calls.append(("advance", self.model.day.step))

    model = small()
    first, _ = Reporter.create_agents(model, 2)
    model.step()
    first.remove()
    model.step()
    assert calls == [("step", 1), ("step", 1), ("advance", 1), ("advance", 1), ("step", 2), ("advance", 2)]


@pytest.mark.parametrize(
    ("family", "base", "table"),
    [
        ("behaviour", UserAgent, {"users.few": {"count": 2, "behaviour": "own"}}),
        ("engine", SimulatedEngine, {"engines.mine": {"count": 2, "kind": "own"}}),
        ("expert", Curator, {"experts.mine": {"count": 2, "kind": "own"}}),
        ("publisher", PublisherAgent, {"publishers.mine": {"count": 2, "kind": "own"}}),
    ],
)
def test_a_step_on_a_subclass_is_called_each_day(small, plug, family, base, table):
    days = []
    plug(family, base, step=lambda self: days.append(self.model.steps))
    small(table, steps=2)
    assert days == [1, 1, 2, 2]


def test_what_a_publisher_decides_in_its_step_takes_effect(small, plug):
    plug("publisher", PublisherAgent, step=lambda self: self.index or self.withdraw())
    model = small({"publishers.mine": {"count": 3, "kind": "own"}}, steps=1)
    assert model.world.published.sum() == 1000


def test_removed_engines_are_as_if_they_had_never_been(small):
    model = small()
    model.agents.select(lambda agent: agent in model.engines[:7]).do("remove")
    model.step()
    alone = small({"engines.web.count": 0, "engines.specialist.count": 0}, steps=1)
    assert np.array_equal(model.day.pages.docs, alone.day.pages.docs)
    assert not np.array_equal(model.day.pages.docs, small(steps=1).day.pages.docs)


def test_a_removed_clone_does_not_come_back_with_its_event(small):
    model = small({"events.clone": {"copies": 2, "start": 2}})
    model.engines[-1].remove()
    model.step()
    model.step()
    assert model.day.ranking.pool.lists.asked.any(axis=1)[-2:].tolist() == [True, False]


def test_a_removed_expert_neither_recommends_nor_learns(small, plug):
    learned = []
    plug("expert", Curator, learn=lambda self, feedback: learned.append(feedback.step))
    model = small({"experts.mine.kind": "own", "broker.personalise.wish-list.recommended": 3}, steps=1)
    assert (model.day.recommended.docs >= 0).any()
    model.experts[0].remove()
    model.step()
    assert (model.day.recommended.docs < 0).all()
    assert learned == [1]


def test_a_removed_publisher_takes_its_documents_away(small):
    model = small({"publishers.sites.count": 2}, steps=1)
    publisher = model.market.agents[0]
    assert np.isin(model.day.pages.docs, publisher.docs).any()
    publisher.remove()
    model.step()
    assert not np.isin(model.day.pages.docs, publisher.docs).any()
    assert model.log.latest["publishers_left"] == 0.5


def test_removed_users_search_no_more(small):
    model = small()
    users_of(model).select(at_most=150).do("remove")
    model.step()
    assert model.log.latest["searches"] == len(users_of(model)) == 50


def test_an_attacker_says_why_it_cannot_be_removed(small):
    with pytest.raises(InputError, match="give the event a stop"):
        small(FRAUD).visitors[0].remove()


def test_removing_all_agents_leaves_nobody(small):
    model = small(EVERY_KIND | FRAUD, steps=1)
    model.remove_all_agents()
    model.step()
    assert len(model.agents) == model.log.latest["searches"] == model.world.published.sum() == 0


def test_an_engine_made_by_hand_is_refused(small):
    model = small()
    SimulatedEngine(model, "mine", model.engines[0].params)
    with pytest.raises(InputError, match="Name it in the scenario"):
        model.step()


def test_users_are_set_up_once_in_a_whole_model(small, plug):
    def setup(self):
        self.circle = getattr(self, "circle", 0) + len(self.friends)
        self.activity = self.index < 7

    plug("behaviour", UserAgent, setup=setup)
    model = small({"users.everyone.behaviour": "own", "network.friends": 4}, steps=2)
    assert users_of(model).agg("circle", sum) == 200 * 4
    assert model.log.latest["searches"] == 7


def test_hooks_see_the_query(small, plug):
    seen = {"choose_intent": [], "click": [], "end_of_day": []}

    def noting(hook):
        return lambda self, *given: seen[hook].append(self.query) or (given and given[0])

    plug("behaviour", UserAgent, **{hook: noting(hook) for hook in seen})
    model = small({"users.everyone.behaviour": "own"}, steps=1)
    asked = [model.world.queries.texts[query] for query in model.world.needs.queries[model.day.searches.needs]]
    assert seen == {"choose_intent": [None] * 200, "click": asked, "end_of_day": asked}
    assert users_of(small(steps=1)).get("query") == asked


@pytest.mark.parametrize("key", ["leave", "churn", "comeback", "stray", "drift", "anchor", "boredom", "recovery"])
def test_setting_a_rate_on_every_user_is_as_setting_it_in_the_scenario(small, key):
    others = {"comeback": {"churn": 0.5}, "anchor": {"drift": 0.5}, "recovery": {"boredom": 1}}.get(key, {})
    model = small({"users.everyone": others})
    users_of(model).set(key, 0.5)
    for _ in range(3):
        model.step()
    assert steps_of(model).equals(steps_of(small({"users.everyone": others | {key: 0.5}}, steps=3)))
    assert not steps_of(model).equals(steps_of(small({"users.everyone": others}, steps=3)))


def test_every_other_key_and_any_near_miss_is_refused(small):
    model = small(EVERY_KIND)
    for key in [key for key in Cohort.model_fields if not isinstance(vars(UserAgent).get(key), property)]:
        with pytest.raises(InputError, match=f"'{key}' on one UserAgent would change nothing"):
            users_of(model).set(key, 1)
    with pytest.raises(InputError, match="Did you mean 'leave'"):
        users_of(model).set("leav", 1)
    for agent, key in (model.engines[0], "latency"), (model.experts[0], "noise"), (model.market.agents[0], "every"):
        with pytest.raises(InputError, match="a key of its table"):
            setattr(agent, key, 1)


def test_the_params_of_an_agent_cannot_be_changed(small):
    model = small(EVERY_KIND)
    for agent, key in (model.engines[0], "noise"), (model.experts[0], "noise"), (model.market.agents[0], "every"):
        with pytest.raises(InputError, match="fixed for a run"):
            setattr(agent.params, key, 1)
        with pytest.raises(InputError, match="fixed for a run"):
            agent.params = agent.params.model_copy(update={key: 1})


def test_agents_keep_values_of_your_own(small, plug):
    plug("behaviour", UserAgent, votes=0)
    users = users_of(small({"users.everyone.behaviour": "own"}))
    assert users.set("mood", 2).set("votes", 3).get(["mood", "votes"]) == [[2, 3]] * 200


def test_agent_sets_select_group_and_shuffle(small):
    model, order = small({"users.few": {"count": 5, "habits": "textbook"}}, steps=2), []
    assert users_of(model).groupby("cohort").agg("searches", sum) == {"everyone": 400, "few": 10}
    assert users_of(model).agg("ndcg", np.mean) == pytest.approx(model.log.latest["ndcg"])
    users_of(model).shuffle_do(lambda user: order.append(user.index))
    assert order != sorted(order) == list(range(205))


@pytest.mark.parametrize(
    "first_use", [lambda model: model.agents_by_type[UserAgent], lambda model: model.agent_types.index(UserAgent)]
)
def test_users_come_first_whenever_their_agents_are_made(small, first_use):
    model = small(steps=1)
    mine = mesa.Agent(model)
    first_use(model)
    assert list(model.agents) == [*model.population.agents, *model.engines, mine]
    assert model.agents.get("unique_id") == list(range(1, 210))


def test_a_run_makes_no_agents_for_standard_users(small, monkeypatch):
    monkeypatch.setattr(UserAgent, "__init__", lambda *_: pytest.fail("a user's agent was made"))
    small({"users.everyone": {"boredom": 0.1, "drift": 0.1, "leave": 0.1}, "measures.homogenisation": {}}, steps=2)


def test_the_data_collector_has_the_steps_table(small):
    model = small({"steps": 4, "log.every": 2})
    model.run_model()
    collected = model.datacollector.get_model_vars_dataframe()
    assert collected["step"].tolist() == [1, 2, 3, 4]
    assert collected["ndcg"].isna().tolist() == [True, False, True, False]
    assert collected["ndcg"].dropna().tolist() == steps_of(model)["ndcg"].to_list()


def test_your_own_collector_gets_one_row_a_day_even_if_you_collect_too(small):
    model = small()
    model.note, model.datacollector = "auto", mesa.DataCollector({"note": "note"}, {"id": "unique_id"})
    model.step()
    model.step()
    model.note = "by hand"
    model.datacollector.collect(model)
    assert model.datacollector.model_vars == {"note": ["auto", "by hand"]}
    assert len(model.datacollector.get_agent_vars_dataframe()) == 2 * 208


@pytest.mark.parametrize("processes", [1, 2])
def test_batch_run_gives_the_numbers_of_run(processes):
    parameters = {"scenario": [TINY], "replicate": [1, 2], "broker.merge": ["rrf", "borda"]}
    rows = mesa.batch_run(batch_model, parameters, processes, data_collection_period=1, display_progress=False)
    table = metasearch_sim.run(TINY, {"replicates": 2, "sweep.broker.merge": ["rrf", "borda"]}, workers=1).steps
    columns = "broker.merge", "replicate", "step", "ndcg"
    assert sorted(tuple(row[name] for name in columns) for row in rows) == sorted(table.select(columns).rows())


def test_batch_run_is_refused_where_its_iterations_would_be_alike():
    with pytest.raises(InputError, match="Give 'replicate'"):
        mesa.batch_run(batch_model, {"scenario": [TINY]}, display_progress=False)
    assert batch_model(TINY, rng=7).config.seed == batch_model(TINY, seed=7).config.seed == 7


def test_the_generators_follow_the_seed_and_are_yours_alone(small):
    def draw(model):
        return model.random.random(), model.rng.random()

    first = draw(small())
    assert draw(small(EVERY_KIND | {"broker.merge": "borda"}, steps=2)) == first
    assert len({*first, *draw(small(seed=1)), *draw(small(replicate=2))}) == 6


def test_an_agent_can_stop_run_model_but_not_a_study(small, plug):
    plug("expert", Curator, step=lambda self: setattr(self.model, "running", self.model.steps < 2))
    model = small({"experts.mine.kind": "own"})
    model.run_model()
    assert model.steps == 2
    with pytest.raises(RunFailed, match="compared day by day"):
        metasearch_sim.run(TINY, {"experts.mine.kind": "own"}, workers=1)


def test_a_policy_from_outside_is_as_a_set_event(small):
    model = small(steps=1)
    model.configure({"broker.merge": "borda"})
    model.configure({"broker.page": 5})
    model.step()
    event = {"events.set": {"start": 2, "broker": {"merge": "borda", "page": 5}}}
    assert steps_of(model).equals(steps_of(small(event, steps=2)))


def test_a_policy_can_change_one_of_several_brokers_and_outlasts_an_event(small):
    event = {"events.set": {"stop": 3, "broker": {"merge": "borda", "depth": 7}}}
    model = small({"brokers": {"a": {}, "b": {}}, "routing.kind": "split"} | event, steps=1)
    model.configure({"brokers.b.merge": "combsum"})
    seen = []
    for _ in range(2):
        model.step()
        seen.append([(broker.settings.merge.kind, broker.settings.depth == 7) for broker in model.brokers.values()])
    assert seen == [[("borda", True), ("combsum", True)], [("rank-secount", False), ("combsum", False)]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"broker.merge": "bord"}, "Did you mean 'borda'"),
        ({"users.*.drift": 1}, "only"),
        ({"broker.accuracy": 0}, "fixed"),
    ],
)
def test_a_policy_that_cannot_be_is_refused(small, changes, message):
    with pytest.raises(InputError, match=message):
        small().configure(changes)


@pytest.mark.skipif(not hasattr(mesa.Model, "run_for"), reason="this Mesa schedules no events")
def test_scheduled_events_happen_between_days(small):
    model = small({"events.add-users": {"count": 2, "start": 1}}, steps=1)
    model.schedule_event(model.population.agents[-1].remove, at=2.5)
    model.run_for(2)
    assert steps_of(model)["searches"].to_list() == [202, 202, 201]


def test_a_copy_goes_its_own_way(small):
    model = small(steps=1)
    twin = copy.deepcopy(model)
    twin.step()
    assert (model.steps, twin.steps, twin.datacollector.model_vars["step"]) == (1, 2, [1, 2])
    model.step()
    assert steps_of(twin).equals(steps_of(model))


def test_a_model_that_is_dropped_is_freed():
    model = weakref.ref(batch_model(TINY, replicate=1))
    gc.collect()
    assert model() is None


def test_a_brokers_settings_are_not_changed_in_place(small):
    with pytest.raises(InputError, match=r"model.configure\({'broker.merge'"):
        small().broker.settings.merge = "borda"


def test_a_validator_of_an_agents_params_may_fill_them_in(small, plug):
    class Params(SimulatedEngine.Params):
        @model_validator(mode="after")
        def _fill(self):
            self.noise = self.coverage / 2
            return self

    plug("engine", SimulatedEngine, Params=Params)
    assert small({"engines.own": {"kind": "own", "coverage": 0.5}}).engines[-1].params.noise == 0.25
