"""The `adaptive` merge on one query, with feedback made by hand."""

import numpy as np

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import create, resolve
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pages import Feedback, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker import plugins
from metasearch_sim.broker.context import Context


def adaptive(accounts, engines="e", **params):
    plugins.load()
    context = Context(Taxonomy.from_paths(["a"]), np.ones(100, np.int32), ["q"], [*engines], accounts, Draws(0))
    return create("merge", resolve("merge", {"kind": "adaptive", **params}), context)


def pool_of(*lists):
    """Return the pool of one list for each of the engines e, f and so on."""
    return Pool(Lists.of("efgh"[: len(lists)], np.array(lists)[:, None]))


def views(pool, step, accounts, clicks, offsets=0):
    """Return feedback in which each view shows ten results of the pool, from its offset on."""
    zeros = np.zeros(len(accounts), np.int32)
    offsets = (zeros + offsets).astype(np.int32)
    signals = Signals.blank(pool.docs[offsets[:, None] + np.arange(10)])
    signals.clicks[:] = clicks
    nothing = Signals.blank(np.empty((len(accounts), 0), np.int32))
    return Feedback(step, np.asarray(accounts, np.int32), zeros, offsets, signals, nothing, pool, zeros)
