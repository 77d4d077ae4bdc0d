"""The trees and pages of a sample of every cohort."""

from typing import Any

import numpy as np

from metasearch_agents.core.compute import Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Pages, RoutedPages
from metasearch_agents.users.browsing import propensities
from metasearch_agents.users.sessions import Searches
from metasearch_sim.broker.broker import Broker
from metasearch_sim.broker.methods.collaborative.rank_secount import Survey, rank_score
from metasearch_sim.broker.settings import BrokerSettings
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.fusion.merge import attribute
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log, Named
from metasearch_sim.model.measure import Measure, first_of_each

_SMALL_RUN = 100
_USUAL_SAMPLE = 10


@register("measure", "sample")
class SampledUsers(Measure):
    """The `users` and `searches` tables, for the first `log.sample` users of each cohort.

    Users are drawn independently, so the first few are a random sample.
    """

    default = True
    tables = {"searches": {}, "users": {}}

    def setup(self) -> None:
        population, world = self.view.population, self.view.world
        size = self.view.config.log.sample
        if isinstance(size, str):
            size = len(population) if size == "all" or len(population) <= _SMALL_RUN else _USUAL_SAMPLE
        self._users = first_of_each(population.members(), size)
        self._bounds = (population.starts[:-1] + np.minimum(np.diff(population.starts), size)).astype(np.int32)
        self._categories, self._queries = world.taxonomy.names, np.array(world.queries.texts, object)
        self._pages: list[dict[str, Any]] = []
        self._settings: list[BrokerSettings] = []

    def observe(self, day: Day, logged: bool) -> None:
        """Take the pages now, while the broker is still the one that made them."""
        settings = [broker.settings for broker in self.view.brokers.values()]
        if not logged or (not len(self._users) and settings == self._settings):  # no rows, and no new columns
            return
        self._settings = settings
        stops = day.searches.users.searchsorted(self._bounds)
        rows = np.concatenate([np.arange(own.start, stop) for own, stop in zip(day.cohorts, stops, strict=True)])
        self._pages = []
        for name, ranking, pages in self.view.brokers.apart(day.ranking, day.pages.take(rows)):
            own = np.flatnonzero((pages.slots >= 0).any(axis=1))
            self._pages.append(self._results(day, rows[own], name, ranking, pages.take(own)))

    def _results(self, day: Day, rows: Ints, broker: str, ranking: Ranking, pages: Pages) -> dict[str, Any]:
        """Return the columns for one broker's results on the `pages` of some of the day's searches."""
        signals, searches, gains = day.results.take(rows), day.searches.take(rows), day.gains.take(rows, axis=0)
        cells = np.flatnonzero(pages.slots >= 0)
        row, place = np.divmod(cells, pages.slots.shape[1])
        whose = {"broker": broker, "credited": pages.credited.take(cells)} if isinstance(pages, RoutedPages) else {}
        docs, users, needs = signals.docs.take(cells), searches.users[row], searches.needs[row]
        world, population = self.view.world, self.view.population
        return {
            "user": users,
            "cohort": Named(population.names, population.cohort_of[users]),
            "turn": searches.turns[row],
            "query": self._worded(day.step, searches)[row],
            "original_query": Named(world.queries.texts, world.needs.queries[needs]),
            "fresh": searches.fresh[row],
            "intent": Named(self._categories, world.needs.intents[needs]),
            "rank": searches.pages[row] * np.int64(signals.docs.shape[1]) + place + 1,
            "doc": Named(world.documents.ids, docs),
            "title": Named(world.documents.titles, docs),
            "category": Named(self._categories, world.documents.categories[docs]),
            "gain": gains.take(cells),
            "propensity": propensities(population, searches, signals.docs, gains).take(cells),
            "clicked": signals.clicks.take(cells),
            "dwell": signals.dwell.take(cells),
            "downloaded": signals.downloads.take(cells),
            "vote": signals.plus.take(cells).astype(np.int8) - signals.minus.take(cells),
            **whose,
            **self._reasons(self.view.brokers[broker], ranking, searches, pages.rows, row, pages.slots.take(cells)),
        }

    def _worded(self, step: int, searches: Searches) -> np.ndarray:
        """Return each search's text. A reformulation adds its number, and a fresh wording the search that coined it."""
        texts = self._queries[self.view.world.needs.queries[searches.needs]]
        fresh, coined = searches.fresh, searches.turns - searches.pages
        for row in np.flatnonzero(searches.forms).tolist():
            mark = f"{step}.{searches.users[row]}.{coined[row]}" if fresh[row] else searches.forms[row]
            texts[row] += f" ~{mark}"
        return texts

    def _reasons(
        self, broker: Broker, ranking: Ranking, searches: Searches, rows: Ints, row: Ints, slots: Ints
    ) -> dict[str, Any]:
        """Return the columns that say why each result stood where it did."""
        requests, pool = self.view.population.requests(searches, broker.settings.page), ranking.pool
        candidates = broker.candidates(requests, rows, ranking)
        lists = candidates.rows[row]
        entries = ranking.entries[lists, slots]
        user_count = broker.context.clicks.get(requests.queries[row], pool.docs[entries])[:, 0]
        answered, se_count = pool.lists.answered[:, lists].sum(axis=0), pool.votes[entries]
        if survey := broker.context.shared.get(Survey):
            answered, se_count = (each[entries] for each in survey.counts(pool, broker.context.available))
        score = candidates.scores[row, slots].astype(float)
        parts = {"from:merge": score}
        for name, scores in broker.trace(candidates):
            with np.errstate(invalid="ignore"):  # a stage may score a result minus infinity
                before, score = score, scores[row, slots].astype(float)
                parts[f"from:{name}"] = score - before
        inferred = {}
        if broker.profiler:
            categories, chances = (each[row] for each in broker.profiler.intents(candidates))
            likeliest = np.arange(len(row)), chances.argmax(axis=1)
            inferred = {
                "inferred_intent": Named(self._categories, categories[likeliest]),
                "inferred_chance": chances[likeliest],
            }
        terms = attribute(broker.merge, pool, entries, parts["from:merge"])
        ranks = _ranks(pool.entries, np.array(lists, np.int64), np.array(entries, np.int64))
        return {
            "merged_rank": slots + 1,
            "answered": answered,
            "se_count": se_count,
            "user_count": user_count.astype(np.int64),
            "rank_score": rank_score(user_count, answered, se_count),
            **inferred,
            "score": score,
            **parts,
            **{f"by:{name}": term for name, term in terms.engines.items()},
            **{f"merge:{name}": term for name, term in terms.others.items()},
            **{f"rank:{name}": own for name, own in zip(pool.lists.engines, ranks, strict=True)},
        }

    def record(self, day: Day, log: Log) -> None:
        population = self.view.population
        for pages in self._pages:
            log.rows("searches", step=day.step, **pages)
        if len(self._pages) > 1:
            log.orders["searches"] = ["step", "user", "turn", "rank"]
        users = self._users[population.present.take(self._users)]
        true = population.current[users]
        learned = self.view.learned_shares(users)
        row, category = np.nonzero(true + learned)
        log.rows(
            "users",
            step=day.step,
            user=users[row],
            cohort=Named(population.names, population.cohort_of[users[row]]),
            category=Named(self._categories, category),
            true=true[row, category],
            learned=learned[row, category],
            **self.view.brokers.learned_by,
        )


@kernel
def _ranks(listed: Ints, rows: Ints, entries: Ints) -> Ints:
    """Return (engines, entries): each entry's rank in each engine's list for its row, from 1, or 0 if absent."""
    ranks = np.zeros((len(listed), len(entries)), np.int16)
    for engine in range(len(listed)):
        for i, entry in enumerate(entries):
            rank, row = 0, np.uint32(rows[i])
            for place in range(listed.shape[2]):
                rank += (place + 1) * (listed[engine, row, place] == entry)  # a list has no entry twice
            ranks[engine, i] = rank
    return ranks
