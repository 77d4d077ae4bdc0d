"""Splitting merged scores into what each engine added, for `search`, `serve` and `explain`."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.contributions import Contributions
from metasearch_sim.fusion.merge import Merge


def attribute(merge: Merge, pool: Pool, entries: Ints, scores: Floats) -> Contributions:
    """Return the terms that sum to `scores`, which are some entries' merged scores on the scale of `pool.scaled`.

    Only those entries' queries are merged again, so call this before the merge has learned anything more.
    """
    lists, rows = pool.lists, pool.starts.searchsorted(entries, side="right") - 1
    wanted, row_in_part = np.unique(rows, return_inverse=True)
    if 0 < len(wanted) < len(lists.queries):
        part = Pool(lists.take(wanted))
        pool, entries = part, entries - pool.starts[rows] + part.starts[row_in_part]
    return merge.scaled_contributions(pool).take(entries).completed(scores)
