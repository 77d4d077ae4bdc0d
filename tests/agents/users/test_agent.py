import mesa
import networkx as nx
import numpy as np
import pytest

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import InputError, UserAgent, register


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setitem(REGISTRY, "behaviour", dict(REGISTRY["behaviour"]))


class Convert(UserAgent):
    """Takes up curling on day 3, and clicks only the first result about it."""

    converted = False

    def choose_intent(self, intent):
        return "Sport/Curling" if self.converted else intent

    def click(self, page):
        if not self.converted:
            return super().click(page)
        return [result for result in page if result.category == "Sport/Curling"][:1]

    def end_of_day(self):
        self.converted = self.model.steps >= 2


def test_a_subclass_changes_its_own_cohort_under_a_data_collector(small):
    register("behaviour", "convert")(Convert)
    model = small(
        {"users.converts": {"count": 30, "habits": "textbook", "behaviour": "convert", "interests": {"Film": 1}}}
    )
    collector = mesa.DataCollector(
        model_reporters={"ndcg": lambda model: model.log.latest["ndcg"]},
        agenttype_reporters={UserAgent: {"cohort": "cohort", "ndcg": "ndcg"}},
    )
    curling = []
    for _ in range(12):
        model.step()
        collector.collect(model)
        trees = model.agents_by_type[Convert].map("interest_tree", learned=True)
        curling.append(np.mean([tree.nodes["Sport/Curling"]["weight"] for tree in trees]))
    assert curling[1] < 0.1 and curling[-1] > 3
    assert model.day.results.clicks[200:].sum(axis=1).max() == 1 < model.day.results.clicks[:200].sum(axis=1).max()
    everyone = collector.get_agenttype_vars_dataframe(UserAgent).loc[12]
    cohorts = model.log.tables()["cohorts"].filter(step=12, cohort="everyone")
    assert everyone[everyone.cohort == "everyone"].ndcg.mean() == pytest.approx(cohorts["ndcg"].item())
    assert len(collector.get_model_vars_dataframe()) == 12


def test_hooks_that_change_nothing_give_the_batch_result(small):
    @register("behaviour", "echo")
    class Echo(UserAgent):
        def choose_intent(self, intent):
            return super().choose_intent(intent)

        def click(self, page):
            return super().click(page)

        def end_of_day(self):
            pass

    hooked, plain = small({"users.everyone.behaviour": "echo"}, steps=3), small(steps=3)
    assert hooked.log.tables()["steps"].equals(plain.log.tables()["steps"])


def test_agent_sets_work_and_writes_reach_the_arrays(small):
    model = small({"users.few": {"count": 5, "activity_spread": 0}})
    users = model.agents.select(agent_type=UserAgent)
    assert users.groupby("cohort").count() == {"everyone": 200, "few": 5}
    users.select(lambda user: user.cohort == "everyone").set("activity", 0)
    few = list(users.select(lambda user: user.cohort == "few"))
    few[0].remove()
    few[1].interests = {"Basketball": 1, "Film": 3}
    model.step()
    assert model.log.latest["searches"] == 4
    tree = few[1].interest_tree()
    assert nx.is_arborescence(tree)
    assert [tree.nodes[name]["weight"] for name in ("Sport", "Sport/Basketball/NBA")] == [0.25, 0.125]
    with pytest.raises(InputError, match="between 0 and 1"):
        few[1].activity = 2


@pytest.mark.parametrize("name", ["update", "activity", "interest_tree", "choose_intents"])
def test_an_override_that_no_step_would_use_is_refused(name):
    with pytest.raises(InputError, match=f"Deaf.{name} would never be used"):
        type("Deaf", (UserAgent,), {name: lambda self: None})


def test_a_click_hook_is_shown_the_page_and_its_choice_is_what_is_clicked(small):
    pages = []

    @register("behaviour", "third")
    class Third(UserAgent):
        def click(self, page):
            pages.append([(result.rank, result.doc, result.gain) for result in page])
            return page[2:3]

    model = small({"users.few": {"count": 3, "habits": "textbook", "behaviour": "third"}}, steps=1)
    ids, docs, gains = model.world.documents.ids, model.day.pages.docs[200:], model.day.gains[200:]
    assert pages == [[(k + 1, ids[docs[row, k]], gains[row, k]) for k in range(10)] for row in range(3)]
    assert np.argwhere(model.day.results.clicks[200:]).tolist() == [[0, 2], [1, 2], [2, 2]]


def test_a_chosen_intent_overrides_going_back(small):
    @register("behaviour", "fickle")
    class Fickle(UserAgent):
        def choose_intent(self, intent):
            return ["Film", "Space"][self.model.steps % 2]

    model = small({"users.few": {"count": 20, "activity_spread": 0, "refind": 1, "behaviour": "fickle"}}, steps=2)
    intents = model.world.needs.intents[model.day.sessions.searches.needs[200:]]
    assert intents.tolist() == [model.world.taxonomy.find("Film")] * 20


@pytest.mark.parametrize(("name", "value"), [("stray", -0.01), ("stray", 1.01), ("interests", np.zeros(31))])
def test_a_value_out_of_range_is_refused(small, name, value):
    user = small().population.agents[0]
    user.stray, user.drift = 0, 1
    with pytest.raises(InputError, match=name):
        setattr(user, name, value)


def test_the_day_ends_for_nobody_who_was_removed_or_has_yet_to_arrive(small):
    called = []

    @register("behaviour", "noted")
    class Noted(UserAgent):
        def end_of_day(self):
            called.append(self.index)

    model = small({"users.everyone": {"count": 3, "behaviour": "noted"}, "events.add-users": {"count": 1, "start": 2}})
    model.population.agents[1].remove()
    model.step()
    model.step()
    assert called == [0, 2, 0, 2, 3]
