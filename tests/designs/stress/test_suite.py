"""The suite is held to its table in the guide."""

import pytest

from metasearch_sim.designs.stress.suite import inapplicable, suite
from metasearch_sim.study.api import prepare

SHARES, COUNTS = (0.1, 0.2, 1 / 3, 0.5, 2 / 3, 1), (1, 2, 4, 8, 16)
BEST_THIRD = {"share": 1 / 3, "pick": "best"}
HIDDEN = {"camouflage": True, "throwaway": True}


def scenario(engines=7, depth=30, **tables):
    tables |= {"engines": {"web": {"count": engines}}, "broker": {"depth": depth, "deadline": 1.5}}
    return prepare(tables).arms["main"]


@pytest.fixture(scope="module")
def attacks():
    return suite(scenario(experts={"editors": {}}))


@pytest.mark.parametrize(
    ("name", "kind", "parameters", "dial", "ladder"),
    [
        ("outage", "outage", BEST_THIRD, "share", SHARES),
        ("slowdown", "slowdown", {"share": 2 / 3, "pick": "best", "delay": 1.5}, "share", SHARES),
        ("degrade", "degrade", BEST_THIRD, "share", SHARES),
        ("spam", "spam", {"pick": "best"}, "results", COUNTS),
        ("collusion", "spam", {"share": 1 / 3}, "share", SHARES),
        ("flood", "spam", BEST_THIRD | {"results": 30}, "share", SHARES),
        ("clone", "clone", {"copies": 3}, "copies", COUNTS),
        ("clickbait", "clickbait", {"share": 0.5, "below": 0.5}, "share", SHARES),
        ("shill", "shill", {}, "count", COUNTS),
    ],
)
def test_attacks_of_one_event(attacks, name, kind, parameters, dial, ladder):
    assert (attacks[name].events, attacks[name].ladder) == ({kind: parameters}, ladder)
    assert attacks[name].at(7) == {kind: parameters | {dial: 7}}


@pytest.mark.parametrize(
    ("name", "style", "tactics", "spam"),
    [
        ("bots-deep", "deep", {}, None),
        ("camouflaged-worthless", "worthless", {"camouflage": True}, None),
        ("bots-spam", "spam", {}, {"share": 1 / 3}),
        ("throwaway", "worthless", HIDDEN, None),
        ("low-click", "low", {"throwaway": True, "below": 0.3}, None),
        ("sleepers", "low", {"camouflage": True, "sleepers": 4, "below": 0.3}, None),
        ("rare-queries", "worthless", {"camouflage": True, "rare": 0.2}, None),
        ("betrayal", "worthless", HIDDEN, BEST_THIRD | {"results": 10, "renew": 8}),
        ("endorsed-spam", "spam", HIDDEN | {"targets": 3, "rare": 0.5}, BEST_THIRD | {"renew": 8}),
    ],
)
def test_attacks_by_bots(attacks, name, style, tactics, spam):
    for share, events in ((0.1, attacks[name].events), (0.3, attacks[name].at(0.3))):
        assert (events["click-fraud"], events.get("spam")) == ({"share": share, "style": style, **tactics}, spam)
    assert attacks[name].ladder == (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)


def test_the_limits_of_floods_copies_and_collusion():
    attacks = suite(scenario(engines=3, depth=60))
    assert (attacks["flood"].events["spam"]["results"], attacks["clone"].events["clone"]["copies"]) == (50, 2)
    assert [set(inapplicable(scenario(engines))) for engines in (2, 3)] == [{"collusion", "shill"}, {"shill"}]
