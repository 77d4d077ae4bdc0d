import numpy as np
import pytest

from metasearch_agents.core import memo
from metasearch_agents.core.memo import remembered


def test_a_result_is_made_once_for_its_owner_and_inputs_and_every_caller_has_a_copy():
    class Owner:
        pass

    remembered(lambda: np.arange(3), Owner, "a", 24)[:] = 7
    remembered(pytest.fail, Owner, "a", 24)[:] = 8
    assert remembered(pytest.fail, Owner, "a", 24).tolist() == [0, 1, 2]
    assert remembered(lambda: "other", Owner, "b", 24) == "other"
    assert remembered(lambda: "heir", type("Owner", (Owner,), {}), "a", 24) == "heir"


def test_large_and_old_results_are_not_kept():
    owner = type("Owner", (), {})
    remembered(lambda: bytes(memo.MOST_BYTES + 1), owner, "larger than it said", 1)
    assert remembered(lambda: "again", owner, "larger than it said", 1) == "again"
    for number in range(memo.MOST_RESULTS + 1):
        remembered(lambda: "first", owner, number, 1)
    assert remembered(lambda: "again", owner, 0, 1) == "again"


@pytest.mark.parametrize(
    "changes",
    [
        {"seed": 5},
        {"world.navigational": 0.5},
        {"world.candidates": 50},
        {"world.focus": 3},
        {"engines.web.noise": 0.1},
        {"engines.web.shared": 0.9},
        {"engines.web.coverage": 0.3},
        {"broker.depth": 5},
        {"events.new": {"kind": "add-documents", "start": 2}},
        {"events.spam": {"kind": "spam"}},
    ],
    ids=str,
)
def test_a_run_is_the_same_whatever_ran_before_it(small, monkeypatch, changes):
    def pages(own):
        model = small({"engines.web.count": 2} | own, steps=2)
        return model.day.pages.docs.tolist(), model.day.gains.tolist()

    before = pages({})
    after = pages(changes)
    monkeypatch.setattr(memo, "MOST_BYTES", 0)
    assert after == pages(changes) != before


def test_what_a_run_does_to_its_world_and_lists_reaches_no_other(small):
    first = small({"seed": 11})
    title, docs = first.world.documents.titles[0], first.engines[0].rank(10)[0].tolist()
    for model in first, small({"seed": 11}):
        model.world.documents.titles[0] = "defaced"
        model.engines[0].rank(10)[0][:] = 0
    first.world.set_quality(np.arange(500), 0.0)
    assert first.engines[0].rank(10)[0].tolist() != docs
    last = small({"seed": 11})
    assert (last.world.documents.titles[0], last.engines[0].rank(10)[0].tolist()) == (title, docs)
