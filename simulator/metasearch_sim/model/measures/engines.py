"""What each engine was asked, and what came of it."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import Status
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure


@register("measure", "engines")
class Engines(Measure):
    """What each engine was asked, and what came of it, with the `engines` table."""

    default = True
    columns = {
        "engine_calls": Column("calls to engines", "Calls that day: one per engine and distinct query, bots' too."),
        "latency": Column("latency", "Mean wait of a search for its slowest engine, at most the deadline.", "s"),
    }
    tables = {
        "engines": {
            "share": Column("share of the results shown", "Share of the results shown that the engine had returned."),
            "latency": Column("engine's latency", "Mean time of a call to the engine.", "s"),
            "score": Column("learned score", "The score that the broker's last stage to keep any gives the engine."),
        }
    }

    def record(self, day: Day, log: Log) -> None:
        lists = day.ranking.pool.lists
        views = np.bincount(day.feedback.rows, minlength=len(lists.queries))
        times = np.where(self.view.population.wordings.fresh(lists.queries), views, views > 0)  # fresh ones share a row
        calls = lists.asked @ times
        log.put("engine_calls", calls.sum())
        log.mean("latency", lists.elapsed.max(axis=0, initial=0).take(day.pages.rows), day.cohorts)
        scores = [own for stage in self.view.broker.stages() if (own := stage.engine_scores()) is not None]
        outcomes = (Status.EMPTY, Status.TIMED_OUT, Status.FAILED, Status.SUSPENDED)
        with np.errstate(invalid="ignore"):
            log.rows(
                "engines",
                step=day.step,
                engine=np.array(lists.engines, object),
                calls=calls,
                **{status.name.lower(): (lists.status == status) @ times for status in outcomes},
                latency=(lists.elapsed * times).sum(axis=1) / calls,
                share=_shares(day),
                score=scores[-1] if scores else np.nan,
            )


def _shares(day: Day) -> Floats:
    pool = day.ranking.pool
    return _views_by_engine(pool.entries, len(pool.docs), day.ranking.entries, day.views) / day.views.sum()


@kernel
def _views_by_engine(listed: Ints, size: int, ranked: Ints, views: Ints) -> Ints:
    """Return, for each engine, how often the results that it returned were shown."""
    by_entry = np.zeros(size + 1, np.int32)  # shifted by one, so that padding counts for nothing
    for row in range(len(ranked)):
        for slot in range(ranked.shape[1]):
            by_entry[np.uint32(ranked[row, slot] + 1)] = views[row, slot]
    totals = np.zeros(len(listed), np.int64)
    for engine in range(len(listed)):
        total = 0
        for entry in listed[engine].ravel():
            total += by_entry[np.uint32(entry + 1)]
        totals[engine] = total
    return totals
