"""The quality of the pages: over all sessions, and for some kinds of query and of user."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.users.sessions import Searches
from metasearch_sim.model.day import Day, Sessions
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure, PanelMeasure, by_cohort
from metasearch_sim.model.measures.queries import log_topics

_KINDS = ("navigational", "clear", "ambiguous")
_HEAD_SHARE = 0.2
_WORST_SHARE = 0.1


@register("measure", "quality")
class Quality(Measure):
    """How good the pages were, and how people took to them.

    nDCG is over the first page of each session, which is the same search in every arm.

    Source: Järvelin and Kekäläinen, “Cumulated gain-based evaluation of IR techniques”, ACM TOIS 20(4), 2002.
    """

    default = True
    columns = {
        "searches": Column("searches", "Searches made that day, reformulations and second pages included."),
        "ndcg": Column(
            "nDCG@10",
            "Mean nDCG@10 of each session's first page, with linear true gains; 1 is the best page that the published "
            "documents could give.",
        ),
        "click_through": Column("clicks per search", "Clicks on results per search; it can exceed 1."),
        "abandonment": Column("share of searches with no click", "Share of searches with no click on a result."),
        "ndcg_navigational": Column("nDCG@10 on navigational queries", "nDCG of queries with one right document."),
        "ndcg_clear": Column(
            "nDCG@10 on clear queries", "nDCG of queries with one meaning, other than navigational ones."
        ),
        "ndcg_ambiguous": Column("nDCG@10 on ambiguous queries", "nDCG of queries with several meanings."),
    }

    def setup(self) -> None:
        world = self.view.world
        queries = world.needs.queries
        ambiguous = np.bincount(queries)[queries] > 1
        self._kinds = np.where(world.queries.navigational[queries], 0, 1 + ambiguous).astype(np.int8)

    def record(self, day: Day, log: Log) -> None:
        searches = np.array([rows.stop - rows.start for rows in day.cohorts])
        log.put("searches", searches.sum(), searches)
        first = day.sessions
        log.mean("ndcg", first.ndcg, first.cohorts)
        log.ratio("click_through", by_cohort(day.clicks, day.cohorts), searches)
        log.ratio("abandonment", searches - [np.count_nonzero(day.clicks[rows]) for rows in day.cohorts], searches)

        by_kind = _ndcg_by_kind(first, self._kinds.take(first.searches.needs), len(_KINDS))
        for kind, sums in zip(_KINDS, by_kind, strict=True):
            log.ratio(f"ndcg_{kind}", *sums)


@register("measure", "head-tail")
class HeadAndTail(Measure):
    """The head and the tail of the queries, measured apart."""

    default = True
    columns = {
        "ndcg_head": Column("nDCG@10 on head queries", "nDCG of the fifth of the queries most asked so far."),
        "ndcg_tail": Column("nDCG@10 on tail queries", "nDCG of all but the most asked fifth, and of fresh wordings."),
        "ndcg_fresh": Column("nDCG@10 on fresh wordings", "nDCG of wordings that nobody has used."),
    }

    def setup(self) -> None:
        self._asked = np.zeros(len(self.view.world.queries.texts), np.int64)

    def observe(self, day: Day, logged: bool) -> None:
        self._queries: Ints = self.view.world.needs.queries.take(day.sessions.searches.needs)
        self._asked += np.bincount(self._queries, minlength=len(self._asked))

    def record(self, day: Day, log: Log) -> None:
        first, size = day.sessions, len(self._asked)
        order = np.arange(size) - self._asked * size  # the most asked first, and the earlier of two that tie
        head = round(_HEAD_SHARE * size)
        rare = (order >= np.partition(order, head)[head]).view(np.int8)
        kinds = np.maximum(rare.take(self._queries), 2 * first.searches.fresh.view(np.int8))
        common, rest, fresh = _ndcg_by_kind(first, kinds, 3)
        log.ratio("ndcg_head", *common)
        log.ratio("ndcg_tail", *rest + fresh)
        log.ratio("ndcg_fresh", *fresh)


@register("measure", "new-queries")
class NewQueries(Measure):
    """The sessions whose user has not asked that query on an earlier day, in any wording.

    Remembering a user's own clicks cannot help there, so they show whether a personaliser generalises.
    """

    columns = {
        "ndcg_new": Column(
            "nDCG@10 on queries new to the user", "Mean nDCG of sessions whose user had not asked that query."
        ),
        "new_queries": Column("share of new queries", "Share of sessions whose user had not asked that query."),
    }

    def setup(self) -> None:
        self._asked = PairTable(0)

    def observe(self, day: Day, logged: bool) -> None:
        searches, known = day.sessions.searches, len(self._asked)
        self._new = self._asked.insert(searches.users, self.view.world.needs.queries.take(searches.needs)) >= known

    def record(self, day: Day, log: Log) -> None:
        first = day.sessions
        rows = [own.start + np.flatnonzero(self._new[own]) for own in first.cohorts]
        log.ratio("ndcg_new", [first.ndcg[own].sum() for own in rows], list(map(len, rows)))
        log.mean("new_queries", self._new.astype(np.float32), first.cohorts)
        log_topics(log, self.view.world, day, rows, ndcg_new=first.ndcg)


@register("measure", "unseen")
class Unseen(Measure):
    """How well the broker does on held-out queries, in a world that has any."""

    default = True
    columns = {
        "ndcg_unseen": Column("nDCG@10 on unasked queries", "Mean nDCG of the pages that held-out queries would get.")
    }

    def setup(self) -> None:
        world = self.view.world
        self._needs = np.flatnonzero(world.queries.held_out[world.needs.queries]).astype(np.int32)
        self._texts = np.array(world.queries.texts, object)[world.needs.queries[self._needs]]
        self._ndcg: Floats = np.empty(0)

    def observe(self, day: Day, logged: bool) -> None:
        """Probe each held-out need once, as someone who might have it."""
        if logged and len(self._needs):
            self._ndcg = self.view.probe(Searches.plain(self._askers(), self._needs)).ndcg

    def _askers(self) -> Ints:
        """Return a present user for each held-out need: a systematic sample, weighted by interest in its intent."""
        population, intents = self.view.population, self.view.world.needs.intents[self._needs]
        users = np.empty(len(intents), np.int32)
        for intent in np.unique(intents):
            own, interest = np.flatnonzero(intents == intent), population.interests[:, intent] * population.present
            weights = np.cumsum(interest if interest.any() else population.present, dtype=float)
            users[own] = np.searchsorted(weights, own * weights[-1] / len(intents), "right")
        return users % len(population)  # if nobody is present, the first user stands in

    def record(self, day: Day, log: Log) -> None:
        if len(self._needs):
            log.put("ndcg_unseen", self._ndcg.mean())
            if self.view.world.assessed:
                log.rows("topics", step=day.step, query=self._texts, searches=1, ndcg_unseen=self._ndcg)


@register("measure", "worst-off")
class WorstOff(PanelMeasure):
    """How well the worst served users are served, over each one's last `window` sessions.

    A user counts once the window is full, and still counts after leaving.
    """

    class Params(PanelMeasure.Params):
        window: int = Field(10, ge=1, le=1000, description="How many of a user's latest sessions are averaged.")

    default = True
    columns = {
        "ndcg_worst": Column(
            "nDCG@10 of the worst served",
            "Mean nDCG of the tenth of users for whom it is lowest over their latest sessions.",
        )
    }

    def setup(self) -> None:
        super().setup()
        self._sessions = np.zeros(len(self.users), np.int64)
        self._ndcg = np.zeros((len(self.users), self.params.window))

    def observe(self, day: Day, logged: bool) -> None:
        places, rows = self.among(day.sessions.searches)
        self._ndcg[places, self._sessions[places] % self.params.window] = day.sessions.ndcg[rows]
        self._sessions[places] += 1

    def record(self, day: Day, log: Log) -> None:
        counted = np.flatnonzero((self._sessions >= self.params.window) & self.view.population.present[self.users])
        means = self._ndcg.take(counted, axis=0).sum(axis=1) / self.params.window
        order = means.argsort(kind="stable")
        means, cohorts = means[order], self.cohort_of[counted[order]]
        own = [_lowest(means, cohorts == cohort) for cohort in range(len(self.stands_for))]
        log.put("ndcg_worst", _lowest(means, self.stands_for[cohorts]), own)


def _lowest(ascending: Floats, weights: np.ndarray) -> float:
    """Return the mean of the values that make up the lowest tenth of the weight."""
    if not (quota := _WORST_SHARE * weights.sum()):
        return np.nan
    return float(ascending @ np.minimum(np.maximum(quota - weights.cumsum() + weights, 0), weights) / quota)


def _ndcg_by_kind(sessions: Sessions, kinds: Ints, size: int) -> Floats:
    """Return (size, 2, cohorts): the total nDCG and the number of the sessions of each kind, given each one's kind."""
    sums = np.zeros((size, 2, len(sessions.cohorts)))
    for cohort, rows in enumerate(sessions.cohorts):
        _add_by_kind(sums, cohort, kinds[rows], sessions.ndcg[rows])
    return sums


@kernel
def _add_by_kind(sums: Floats, cohort: int, kinds: Ints, values: Floats) -> None:
    for i, kind in enumerate(kinds):
        sums[np.uint8(kind), 0, np.uint32(cohort)] += values[i]
        sums[np.uint8(kind), 1, np.uint32(cohort)] += 1
