"""A short trial of a scenario, to find what only assembly can and to time it on this machine."""

import math
from collections.abc import Iterable
from time import perf_counter

from metasearch_sim.execution.job import check_columns
from metasearch_sim.scenario.schema import Scenario
from metasearch_sim.simulation.model import MetaSearchModel

MOST_USERS = 50_000
_STEPS = 4


def seconds_per_run(scenario: Scenario, columns: Iterable[tuple[str, str]] = ()) -> float:
    """Live a few days with at most `MOST_USERS`, and scale the time up to the whole run.

    `columns` are the tables and measures that it must log.
    """
    scale = max(sum(cohort.count for cohort in scenario.users.values()) / MOST_USERS, 1)
    users = {
        name: cohort.model_copy(update={"count": math.ceil(cohort.count / scale)})
        for name, cohort in scenario.users.items()
    }
    start = perf_counter()
    model = MetaSearchModel(scenario.model_copy(update={"users": users, "steps": _STEPS + 1}))
    model.step()  # the engines rank their documents on the first day
    set_up = perf_counter() - start
    times = []
    for _ in range(_STEPS):
        start = perf_counter()
        model.step()
        times.append(perf_counter() - start)
    model.close()
    check_columns(columns, model)
    return set_up + (scenario.steps - 1) * scale * sorted(times)[_STEPS // 2]
