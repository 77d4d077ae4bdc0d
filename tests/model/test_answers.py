import numpy as np
import pytest

from metasearch_sim import InputError, UserAgent, register

CROWD = {"users.everyone.count": 20_000, "world.navigational": 0, "log.sample": 0}


def answer(**keys):
    return {"broker.answer": {"share": 1, **keys}}


@pytest.mark.parametrize("reliance", [0.38, 1])
def test_searches_without_a_click_follow_the_reliance(small, reliance):
    z, found = (small(CROWD | each, 1).log.latest["abandonment"] for each in ({}, answer(reliance=reliance)))
    assert 0.1 < z < 0.6
    assert found == pytest.approx(reliance + (1 - reliance) * z, abs=0.01)


def test_an_answer_satisfies_with_the_chance_of_its_gain(small):
    model = small(CROWD | answer(reliance=1, fidelity=0.8, sources=2), 1)
    gains, second = model.day.gains, 1 / np.log2(3)
    expected = (0.8 * (gains[:, 0] + second * gains[:, 1]) / (1 + second)).mean()
    assert model.log.latest["answer_gain"] == pytest.approx(expected)
    assert model.log.latest["satisfied"] == pytest.approx(expected, abs=0.01)
    assert model.log.latest["answered"] == 1


def test_only_an_unsatisfied_user_searches_again(small):
    day = small({"world.navigational": 0, "users.everyone.habits": "web"} | answer(reliance=1), 1).day
    followed = np.append(day.searches.turns[1:] > 1, False)
    first_pages = day.searches.pages == 0
    assert not day.clicks[first_pages].any()
    assert followed.any() and day.satisfied[first_pages].any() and not (followed & day.satisfied).any()


def test_the_same_share_of_queries_has_one_every_day_and_none_is_navigational(small):
    model = small({"world": {"queries": 600, "navigational": 0.3}, "users.everyone.count": 3000} | answer(share=0.4))
    seen = {}
    for _ in range(2):
        model.step()
        queries = model.world.needs.queries[model.day.searches.needs]
        for query, chance in zip(queries, model.population.dynamics[-1].skipping(model.day.searches), strict=True):
            assert seen.setdefault(query, chance > 0) == (chance > 0)
    navigational = model.world.queries.navigational
    assert not any(own for query, own in seen.items() if navigational[query])
    assert np.mean([own for query, own in seen.items() if not navigational[query]]) == pytest.approx(0.4, abs=0.07)


def test_an_answer_carries_its_sources_stance(small):
    model = small({"world.navigational": 0, "opinions.reading": 1} | answer(reliance=1, sources=1), 1)
    stances = model.view.document_state["stance"][model.day.results.docs[:, 0]]
    assert model.view.user_state["opinion"][model.day.searches.users] == pytest.approx(stances)
    assert model.log.latest["answer_stance"] == pytest.approx(stances.mean(), abs=1e-6)


@register("behaviour", "clicks-everything")
class ClicksEverything(UserAgent):
    def click(self, page):
        return page


@pytest.mark.parametrize("behaviour", ["standard", "clicks-everything"])
def test_who_relies_on_an_answer_clicks_nothing_at_all(small, behaviour):
    keys = {"experts.critics.count": 3, "broker.personalise.yoda": {}, "users.everyone.behaviour": behaviour}
    some, none = (small(keys | {"world.navigational": 0} | answer(reliance=each), 1).day for each in (0, 1))
    assert some.recommended.clicks.any() and some.results.clicks.any()
    assert not none.recommended.clicks.any() and not none.results.clicks.any()


def test_logged_propensities_allow_for_answers(small):
    plain, halved = (
        small({"world.navigational": 0} | each, 1).log.tables()["searches"]["propensity"]
        for each in ({}, answer(reliance=0.5))
    )
    assert halved.to_numpy() == pytest.approx(plain.to_numpy() / 2)


def test_an_answer_that_nobody_relies_on_changes_no_other_figure(small):
    plain, on = (small({"users.everyone.habits": "web"} | each, 3).log.tables() for each in ({}, answer(reliance=0)))
    assert set(on["steps"].columns) - set(plain["steps"].columns) == {"answered", "answer_gain"}
    for name, table in plain.items():
        assert on[name].select(table.columns).equals(table)


def test_answers_can_start_and_stop_during_a_run(small):
    event = {"start": 2, "stop": 3, "broker": {"answer": {"share": 1}}}
    assert small({"world.navigational": 0, "events.set": event}, 3).log.tables()["steps"]["answered"].to_list() == [
        0,
        1,
        0,
    ]


@pytest.mark.parametrize(("lives_on", "left"), [("exposure", 1), ("visits", 0)])
def test_answers_take_publishers_visits_but_not_their_exposure(small, lives_on, left):
    sites = {"kind": "withdraw", "count": 4, "every": 2, "patience": 1, "below": 0.05, "lives_on": lives_on}
    keys = {"world.navigational": 0, "publishers.sites": sites}
    assert small(keys | answer(reliance=1), 2).log.latest["publishers_left"] == left
    model = small(keys, 2)
    assert model.log.latest["publishers_left"] == 1
    clicks_per_user_and_day = model.log.tables()["steps"]["click_through"].mean()
    assert np.mean([each.visits for each in model.market.agents]) == pytest.approx(clicks_per_user_and_day)


RIVALS = {"world.navigational": 0, "brokers": {"plain": {}, "answering": {"answer": {"share": 1, "reliance": 1}}}}


@pytest.mark.parametrize("routing", ["split", "choice"])
def test_each_named_broker_has_its_own_answer(small, routing):
    model = small(RIVALS | {"routing.kind": routing}, 3)
    answering = model.day.pages.routes == 1
    assert not model.day.clicks[answering].any() and model.day.clicks[~answering].any()
    assert 0.2 < model.log.latest["answered"] == answering.mean() < 0.8


def test_interleaved_brokers_need_the_same_answer(small):
    with pytest.raises(InputError, match="one answer"):
        small(RIVALS | {"routing.kind": "interleave"}, 1)
    same = {"world.navigational": 0, "brokers": {"a": {}, "b": {"merge": "borda"}}, "routing.kind": "interleave"}
    assert not small(same | answer(reliance=1), 1).day.clicks.any()
