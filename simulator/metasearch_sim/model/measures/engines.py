"""What each engine was asked, and what came of it."""

from typing import Any

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import Status
from metasearch_agents.messages.pages import ALL
from metasearch_sim.model.brokers import JointRanking
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure

_OUTCOMES = {name: int(Status[name.upper()]) for name in ("empty", "timed_out", "failed", "suspended")}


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
        by_status = _by_status(lists.status, times, len(Status))
        calls = by_status[: Status.FAILED + 1].sum(axis=0)
        log.put("engine_calls", calls.sum())
        log.mean("latency", waits, day.cohorts)
        stages = self.view.broker.stages() if len(self.view.brokers) == 1 else ()
        scores = [own for stage in stages if (own := stage.engine_scores()) is not None]
        with np.errstate(invalid="ignore"):
            log.rows(
                "engines",
                step=day.step,
                engine=np.array(lists.engines, object),
                calls=calls,
                **{name: by_status[status] for name, status in _OUTCOMES.items()},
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


@kernel
def _by_status(status: Ints, times: Ints, statuses: int) -> Ints:
    """Return (statuses, engines): the calls that ended in each way, given the `times` of `_calls`' shape."""
    calls = np.zeros((statuses, len(status)), np.int64)
    for engine in range(len(status)):
        for query, count in enumerate(times[engine % len(times)]):
            calls[np.uint8(status[engine, query]), engine] += count
    return calls


def _shares(day: Day) -> Floats:
    """Return the share of the results shown that each engine had returned."""
    pool, ranked, views = day.ranking.pool, day.ranking.entries, day.cohort_views

    def count(rows: slice) -> Ints:
        return _views_by_engine(pool.entries, pool.starts, ranked, views, rows.start, rows.stop)

    totals = np.sum(map_blocks(count, len(ranked), 1024), axis=0)
    return totals[:-1] / totals[-1]


@kernel
def _views_by_engine(listed: Ints, starts: Ints, ranked: Ints, views: Ints, first: int, stop: int) -> Ints:
    """Return how often each engine's results were shown for some rows of queries, and then how often any was."""
    engines = len(listed)
    totals, by_entry = np.zeros(engines + 1, np.int64), np.zeros(starts[stop] - starts[first] + 1, np.int32)
    before, shown = np.int32(starts[first] - 1), 0  # so that these rows' entries count from 1, and padding is 0
    for cohort in range(len(views)):
        counts = views[cohort, first:stop].ravel()
        for place, entry in enumerate(ranked[first:stop].ravel()):
            by_entry[np.uint32(max(entry - before, 0))] += counts[place]
            shown += counts[place]
    for engine in range(engines):
        total = 0
        for entry in listed[engine, first:stop].ravel():
            total += by_entry[np.uint32(max(entry - before, 0))]
        totals[engine] = total
    totals[engines] = shown
    return totals
