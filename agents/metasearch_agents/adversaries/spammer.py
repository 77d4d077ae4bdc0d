"""An agent that injects worthless documents into the world, and slips them into engines' lists."""

from typing import Any

import numpy as np

from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC, Reply
from metasearch_agents.world.agent import EventAgent
from metasearch_agents.world.world import World

MAX_INJECTED = 10_000_000


class Spammer(EventAgent):
    """Owns `each` injected documents for every `wanted` query, filed under one of the query's own categories.

    Attributes:
        docs: (queries, each), with `NO_DOC` in the rows of the other queries.
    """

    def __init__(self, model: Any, each: int, wanted: Bools | None = None) -> None:
        super().__init__(model)
        world: World = model.world
        count = len(world.queries.texts)
        queries = np.arange(count) if wanted is None else np.flatnonzero(wanted)
        if len(queries) * each > MAX_INJECTED:
            raise InputError(
                f"an event would inject {len(queries) * each:,} documents, above the limit of "
                f"{MAX_INJECTED:,}. Use fewer queries, or fewer documents for each."
            )
        homes = np.zeros(count, np.int32)
        homes[world.needs.queries] = world.needs.intents
        self.docs = np.full((count, each), NO_DOC, np.int32)
        self.docs[queries] = world.inject(np.repeat(homes[queries], each)).reshape(-1, each)


def insert(reply: Reply, docs: Ints, places: Ints) -> Reply:
    """Return the reply with (queries, k) documents put in front of the results at `places`. `NO_DOC` adds nothing.

    Whatever is pushed past the end is lost. Scores stay with their places, so they give nothing away.
    """
    depth = reply.docs.shape[1]
    joined = np.hstack([docs, reply.docs])
    keys = np.hstack([np.broadcast_to(places, docs.shape), np.broadcast_to(np.arange(depth), reply.docs.shape)])
    order = np.argsort(np.where(joined == NO_DOC, depth + 1, keys), axis=1, kind="stable")[:, :depth]
    last = np.maximum((reply.docs != NO_DOC).sum(axis=1, keepdims=True) - 1, 0)
    scores = np.take_along_axis(reply.scores, np.minimum(np.arange(depth), last), axis=1)
    return Reply(np.take_along_axis(joined, order, axis=1), scores, reply.status, reply.elapsed)
