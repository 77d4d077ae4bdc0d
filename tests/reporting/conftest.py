import pytest
from support.browser import *  # noqa: F403
from support.marked_up import marked_up  # noqa: F401

import metasearch_sim


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The results of two arms of two cohorts, with experts and an event in one arm."""
    scenario = {
        "steps": 12,
        "replicates": 4,
        "world": {"documents": 1500, "queries": 100},
        "users": {
            "fans": {"count": 80, "habits": "textbook", "interests": {"NBA": 0.75, "Film": 0.25}},
            "rare": {"count": 40, "habits": "textbook", "activity": 0.5},
        },
        "engines": {"web": {"count": 3}},
        "experts": {"editors": {"count": 2}},
        "arms": {
            "plain": {},
            "personal": {
                "broker.personalise": {"interest-tree": {"alpha": 0.3}, "wish-list": {"beta": 0.05}},
                "events.pause": {"kind": "freeze", "start": 5, "stop": 7},
            },
        },
    }
    folder = tmp_path_factory.mktemp("study")
    metasearch_sim.run(scenario, out=folder)
    return folder


@pytest.fixture(scope="session")
def sweep():
    """The results of two arms over three swept keys."""
    return metasearch_sim.run(
        {
            "steps": 4,
            "world": {"documents": 300, "queries": 30},
            "users": {"all": {"count": 20, "habits": "textbook"}},
            "engines": {"web": {"count": 2}},
            "arms": {"plain": {}, "personal": {"broker.personalise.interest-tree.alpha": 0.5}},
            "sweep": {"users.*.drift": [0, 0.2, 0.4], "broker.merge": ["rrf", "borda"], "broker.page": [5, 10]},
        }
    )
