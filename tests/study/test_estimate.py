import tracemalloc

import pytest

from metasearch_agents.core.compute import one_thread
from metasearch_sim import build
from metasearch_sim.study.api import prepare


def peak(scenario):
    model = build(scenario)
    tracemalloc.start()
    with one_thread():  # or the peak depends on how many blocks happen to be worked on at once
        for _ in range(2):
            model.step()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


@pytest.mark.parametrize("habits", ["web", "tasks"])
def test_the_estimate_grows_with_the_searches_that_sessions_plan(habits):
    daily = {"count": 10_000, "activity_spread": 0}
    plain, sessions = ({"users": {"all": daily | {"habits": each}}} for each in ("textbook", habits))
    build(sessions, {"users.all.count": 50}).step()
    measured = peak(sessions) - peak(plain)
    assert prepare(sessions).memory - prepare(plain).memory == pytest.approx(measured, rel=0.5)


def test_users_who_arrive_later_count_from_the_start():
    crowd = {"users": {"all": {"count": 1_000_100}}}
    arrivals = {"users": {"all": {"count": 100}}, "events": {"add-users": {"start": 5, "count": 1_000_000}}}
    assert prepare(arrivals).memory == pytest.approx(prepare(crowd).memory)
