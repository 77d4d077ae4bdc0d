"""What follows from a world's truth: how likely each need is, and what documents and engines are worth."""

from typing import TYPE_CHECKING

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.lists import Batch, Lists
from metasearch_agents.world.world import Needs, World
from metasearch_sim.broker.gather import gather
from metasearch_sim.model.background import wait_for

if TYPE_CHECKING:
    from metasearch_sim.model.model import MetaSearchModel


def ask_everyone(model: "MetaSearchModel", queries: Ints) -> Lists:
    """Return every engine's lists for some ascending queries, on the day before the first."""
    settings, engines = model.brokers.settings, model.engines
    batch = Batch(0, queries.astype(np.int32), model.world.queries.texts, settings.depth, settings.deadline)
    return wait_for(gather(engines, batch, np.ones((len(engines), len(queries)), bool), np.zeros(len(engines), bool)))


def engine_ndcg(model: "MetaSearchModel") -> Floats:
    """Return the mean nDCG of each engine's own first page, over the needs as often as the public has them."""
    world, needs = model.world, np.arange(len(model.world.needs))
    lists, chances = ask_everyone(model, np.arange(len(world.queries.texts))), need_chances(world)
    pages = lists.docs[:, world.needs.queries, : model.brokers.settings.page]
    return np.array([(world.ndcg(needs, world.gains(needs, docs)) * chances).sum() for docs in pages])


def need_chances(world: World) -> Floats:
    """Return the chance of each need in a search by the public, as if none were held out."""
    intents, popularity = world.needs.intents, world.needs.popularity
    totals = np.bincount(intents, popularity)[intents]
    return world.demand[intents] * np.divide(popularity, totals, out=np.zeros(len(totals)), where=totals > 0)


def meaning_shares(world: World) -> Floats:
    """Return each need's share of the searches for its query. A query that nobody asks is shared evenly."""
    chances = need_chances(world) + 1e-100
    return chances / np.bincount(world.needs.queries, chances)[world.needs.queries]


def best_gains(world: World, needs: Needs) -> Floats:
    """Return, for each row of `world.relevance`, the most that any of these needs gains from it."""
    known, starts = world.relevance, world.candidate_starts
    closeness, categories = np.zeros(len(known), np.float32), world.documents.categories[known.docs]
    for query, intent in zip(needs.queries.tolist(), needs.intents.tolist(), strict=True):
        own = slice(starts[query], starts[query + 1])
        np.maximum(closeness[own], world.closeness[intent, categories[own]], out=closeness[own])
    return known.values * world.documents.quality[known.docs] * closeness
