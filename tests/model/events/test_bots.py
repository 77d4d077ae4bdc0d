"""Bots that react to the page, and bots among users who have sessions."""

import numpy as np
import pytest

from metasearch_sim import InputError

WEB = {"users.everyone.habits": "web", "users.everyone.count": 1500, "broker.merge": "rrf"}


def days(model, steps):
    """Yield each day's feedback, and which of its rows are the bots'."""
    for _ in range(steps):
        model.step()
        yield model.day.feedback, ~np.isin(model.day.feedback.accounts, model.population.accounts)


def bots(**tactics):
    return {"events.click-fraud": {"share": 0.3, "style": "worthless", **tactics}}


@pytest.mark.parametrize("tactics", [{}, {"camouflage": True, "throwaway": True}, {"sleepers": 3, "rare": 0.2}])
def test_the_share_is_of_all_searches_whatever_the_cohorts_habits(small, tactics):
    daily = {"users.everyone.activity_spread": 0, "users.others": {"count": 1000, "habits": "textbook"}}
    model = small(WEB | daily | bots(**tactics))
    fake = np.concatenate([fake for _, fake in days(model, 4)])
    assert (~fake).sum() > 1.15 * 4 * 2500, "sessions have several searches"
    assert fake.mean() == pytest.approx(0.3, abs=0.015)


def test_disguised_bots_reword_turn_pages_and_come_back_as_users_do(small):
    model = small(WEB | bots(share=0.5, camouflage=True))
    (before, _), (feedback, fake) = days(model, 2)
    known = set(zip(before.accounts, before.queries, strict=True))
    habits = {
        "fresh": feedback.queries == model.wordings.once,
        "reworded": (feedback.queries >= model.wordings.queries) & (feedback.queries != model.wordings.once),
        "second page": feedback.offsets > 0,
        "further search": np.diff(feedback.accounts, prepend=-1) == 0,
        "asked yesterday": np.array([pair in known for pair in zip(feedback.accounts, feedback.queries, strict=True)]),
    }
    for name, done in habits.items():
        assert done[fake].mean() == pytest.approx(done[~fake].mean(), rel=0.35), name


def test_the_low_click_is_a_long_one_on_the_lowest_poor_result_alone(small):
    spam = {"events.spam": {"share": 0.5, "results": 3}, "broker.merge": "round-robin"}
    model = small(spam | bots(style="low", below=0))
    ((feedback, fake),) = days(model, 1)
    own = feedback.results[fake]
    poor = own.docs >= model.world.genuine
    assert poor.sum(axis=1).min() > 1
    assert [row.nonzero()[0].tolist() for row in own.clicks] == [[row.nonzero()[0].max()] for row in poor]
    assert np.median(own.dwell[own.clicks]) == pytest.approx(120, rel=0.25), "a textbook user's, on a perfect result"


def test_sleepers_take_turns_and_click_as_users_do_until_they_wake(small):
    model = small({"users.everyone.count": 1000} | bots(sleepers=3, start=4, stop=6))
    teams, clicks = [], []
    for feedback, fake in days(model, 6):
        teams.append(set(feedback.accounts[fake]))
        clicks.append([feedback.results.clicks[rows].sum() / max(rows.sum(), 1) for rows in (fake, ~fake)])
        assert bool(len(model.visitors[0].pushed)) == (model.steps >= 4)
    assert len(set.union(*teams[:3])) == sum(map(len, teams[:3])) == pytest.approx(3 * 1000 * 0.3 / 0.7, abs=5)
    assert teams[3] <= teams[0] | (set(model.visitors[0].accounts) - set.union(*teams[:3]))
    assert not teams[5]
    asleep, honest = np.mean(clicks[:3], axis=0)
    assert asleep == pytest.approx(honest, rel=0.1)


def test_rare_queries_are_those_that_users_ask_least(small):
    model = small({"users.everyone.count": 4000, "world.holdout": 0.1} | bots(rare=0.2))
    ((feedback, fake),) = days(model, 1)
    aimed = np.isin(feedback.queries[~fake], feedback.queries[fake])
    assert aimed.mean() == pytest.approx(0.2, abs=0.03)
    assert len(set(feedback.queries[fake])) > 0.4 * 80, "a fifth of the sessions has many of the queries"
    assert not model.world.queries.held_out[feedback.queries].any()


def test_sleepers_cannot_throw_their_accounts_away(small):
    with pytest.raises(InputError, match="Choose one of the two"):
        small(bots(sleepers=2, throwaway=True))
