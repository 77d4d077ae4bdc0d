"""What each engine was asked, and what came of it."""

from typing import Any

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import Status
from metasearch_agents.messages.pages import ALL
from metasearch_sim.model.brokers import JointRanking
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
            "score": Column("learned score", "What a lone broker's last stage to keep any scores gives the engine."),
            "empty": Column("calls with no results"),
            "timed_out": Column("calls that timed out"),
            "failed": Column("calls that failed"),
            "suspended": Column("calls while suspended"),
        }
    }

    def record(self, day: Day, log: Log) -> None:
        lists = day.ranking.pool.lists
        views, waits = _calls(day)
        times = np.where(self.view.population.wordings.fresh(lists.queries), views, views > 0)  # fresh ones share a row
        calls = (lists.asked * times).sum(axis=1)
        log.put("engine_calls", calls.sum())
        log.mean("latency", waits, day.cohorts)
        stages = self.view.broker.stages() if len(self.view.brokers) == 1 else ()
        scores = [own for stage in stages if (own := stage.engine_scores()) is not None]
        outcomes = (Status.EMPTY, Status.TIMED_OUT, Status.FAILED, Status.SUSPENDED)
        with np.errstate(invalid="ignore"):
            log.rows(
                "engines",
                step=day.step,
                engine=np.array(lists.engines, object),
                calls=calls,
                **{status.name.lower(): ((lists.status == int(status)) * times).sum(axis=1) for status in outcomes},
                latency=(lists.elapsed * times).sum(axis=1) / calls,
                share=_shares(day),
                score=scores[-1] if scores else np.nan,
            )


def _calls(day: Any) -> tuple[Ints, Floats]:
    """Return (engines or 1, queries): the searches whose brokers chose each engine. And each honest search's wait."""
    ranking, feedback, lists = day.ranking, day.feedback, day.ranking.pool.lists
    if not isinstance(ranking, JointRanking):
        waits = lists.elapsed.max(axis=0, initial=0).take(day.pages.rows)
        return np.bincount(feedback.rows, minlength=len(lists.queries))[None], waits
    # By route, so the last is for all brokers together.
    chosen, slowest = np.zeros((len(ranking.own) + 1, *lists.status.shape), bool), []
    for number, (own, rows) in enumerate(zip(ranking.own, ranking.rows, strict=True)):
        chosen[number][:, rows] = own.pool.lists.status != Status.NOT_ASKED
        slowest.append(np.bincount(rows, own.pool.lists.elapsed.max(axis=0, initial=0), len(lists.queries)))
    chosen[ALL], waits = chosen.any(axis=0), np.array([*slowest, np.max(slowest, axis=0)])
    cells = feedback.routes % len(waits) * np.int64(waits.shape[1]) + feedback.rows
    views = np.bincount(cells, minlength=waits.size).reshape(len(waits), 1, waits.shape[1])
    return (chosen * views).sum(axis=0), waits[day.pages.routes, day.pages.rows]


def _shares(day: Day) -> Floats:
    pool = day.ranking.pool
    return _views_by_engine(pool.entries, len(pool.docs), day.ranking.entries, day.views) / day.views.sum()


@kernel
def _views_by_engine(listed: Ints, size: int, ranked: Ints, views: Ints) -> Ints:
    """Return, for each engine, how often the results that it returned were shown."""
    by_entry = np.zeros(size + 1, np.int32)  # shifted by one, so that padding counts for nothing
    for row in range(len(ranked)):
        for slot in range(ranked.shape[1]):
            by_entry[np.uint32(ranked[row, slot] + 1)] += views[row, slot]
    totals = np.zeros(len(listed), np.int64)
    for engine in range(len(listed)):
        total = 0
        for entry in listed[engine].ravel():
            total += by_entry[np.uint32(entry + 1)]
        totals[engine] = total
    return totals
