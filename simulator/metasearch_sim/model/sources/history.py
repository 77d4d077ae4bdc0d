"""Before the first step: what a click log teaches, and how good each engine is."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.lists import Batch, Lists
from metasearch_agents.world.world import World
from metasearch_sim.broker.gather import gather
from metasearch_sim.formats.clicks import ClickLog, read_clicks
from metasearch_sim.formats.versions import Version
from metasearch_sim.model.background import wait_for

if TYPE_CHECKING:
    from metasearch_sim.model.model import MetaSearchModel


def ask_everyone(model: "MetaSearchModel", queries: Ints) -> Lists:
    """Return every engine's lists for some ascending queries, on the day before the first."""
    settings, engines = model.broker.settings, model.engines
    batch = Batch(0, queries.astype(np.int32), model.world.queries.texts, settings.depth, settings.deadline)
    return wait_for(gather(engines, batch, np.ones((len(engines), len(queries)), bool), np.zeros(len(engines), bool)))


def engine_ndcg(model: "MetaSearchModel") -> Floats:
    """Return the mean nDCG of each engine's own first page, over the needs as often as the public has them."""
    world, needs = model.world, np.arange(len(model.world.needs))
    lists, chances = ask_everyone(model, np.arange(len(world.queries.texts))), need_chances(world)
    pages = lists.docs[:, world.needs.queries, : model.broker.settings.page]
    return np.array([(world.ndcg(needs, world.gains(needs, docs)) * chances).sum() for docs in pages])


class History:
    """The searches that happened before the first step. Those for held-out queries are never used.

    Attributes:
        accounts: How many to open for the log's users.
    """

    def __init__(self, paths: list[Path], topics: Path | None, columns: dict[str, str] | None) -> None:
        self._log = _read(tuple(map(Version.of, paths)), topics and Version.of(topics), tuple((columns or {}).items()))
        self._users = self._log.distinct("user")
        self.accounts = len(self._users)

    def set_frequencies(self, world: World) -> None:
        """Share each query's searches among its meanings, in the world's own proportions."""
        log = self._log = self._log.known("query", world.queries.texts).known("query", _askable(world), "held out")
        firsts = log.rows["search"].is_first_distinct().to_numpy()
        searches = np.bincount(log.numbered("query", world.queries.texts)[firsts], minlength=len(world.queries.texts))
        world.set_popularity(searches[world.needs.queries] * meaning_shares(world))
        demand = np.bincount(world.needs.intents, world.needs.popularity, len(world.taxonomy))
        world.demand = demand / demand.sum()

    def teach(self, model: "MetaSearchModel") -> None:
        """Give the log, a day at a time, to everything that learns. All of it counts as step 0."""
        broker, world, own = model.broker, model.world, model.population.accounts
        log = self._log.known("doc", world.documents.ids).first_pages(broker.settings.page)
        accounts = log.numbered("user", self._users) + (broker.context.accounts - self.accounts)
        if log.simulated:
            users = log.numbered("user", list(map(str, range(len(own)))))
            accounts = np.where(users >= 0, own[users], accounts)
        queries, docs = log.numbered("query", world.queries.texts), log.numbered("doc", world.documents.ids)
        lists = ask_everyone(model, np.unique(queries))
        for feedback in log.feedback(lists, accounts, queries, docs, broker.settings.page):
            broker.context.teach(replace(feedback, step=0), [*broker.stages(), *model.experts])


def need_chances(world: World) -> Floats:
    """Return the chance of each need in a search by the public, as if none were held out."""
    intents, popularity = world.needs.intents, world.needs.popularity
    totals = np.bincount(intents, popularity)[intents]
    return world.demand[intents] * np.divide(popularity, totals, out=np.zeros(len(totals)), where=totals > 0)


def meaning_shares(world: World) -> Floats:
    """Return each need's share of the searches for its query. A query that nobody asks is shared evenly."""
    chances = need_chances(world) + 1e-100
    return chances / np.bincount(world.needs.queries, chances)[world.needs.queries]


def _askable(world: World) -> list[str]:
    return [world.queries.texts[query] for query in np.unique(world.needs.queries) if not world.queries.held_out[query]]


@lru_cache(maxsize=1)
def _read(files: tuple[Version, ...], topics: Version | None, columns: tuple[tuple[str, str], ...]) -> ClickLog:
    return read_clicks([each.path for each in files], topics.path if topics else None, dict(columns))
