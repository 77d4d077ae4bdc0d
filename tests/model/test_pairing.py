"""An arm with bots is the arm without them, until they come."""

import numpy as np
import pytest

import metasearch_sim

SMALL = {"world": {"documents": 300, "queries": 40}, "users": {"all": {"count": 40}}, "experts": {"ours": {"count": 3}}}


@pytest.mark.parametrize(
    "changes",
    [
        {"broker.personalise.explore": {}},
        {"broker.personalise.wish-list": {}},
        {"broker.personalise.yoda.after": 1},
        {"broker.personalise.wish-list": {}, "experts.found": {"kind": "cluster", "sample": 20, "refresh": 1}},
    ],
)
def test_bots_that_are_still_to_come_change_no_page(changes):
    later = {"events.click-fraud": {"start": 9, "share": 0.3}}
    study = SMALL | {"arms": {"clean": {}, "attacked": later}}
    clean, attacked = (metasearch_sim.build(study, changes, arm=arm) for arm in study["arms"])
    assert not np.array_equal(clean.population.accounts, attacked.population.accounts)
    for _ in range(4):
        clean.step()
        attacked.step()
        assert np.array_equal(clean.day.pages.docs, attacked.day.pages.docs)
        assert np.array_equal(clean.day.pages.recommended, attacked.day.pages.recommended)
