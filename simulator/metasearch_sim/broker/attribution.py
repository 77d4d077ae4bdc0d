"""Splitting the scores of a ranking into what each engine added, for `search`, `serve` and `explain`."""

from dataclasses import replace

import numpy as np

from metasearch_agents.core.compute import Ints
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.fusion.contributions import Contributions
from metasearch_sim.fusion.merge import Merge


def attribute(merge: Merge, ranking: Ranking, rows: Ints, slots: Ints) -> Contributions:
    """Return the terms that sum to `ranking.scores[rows, slots]`.

    Only those rows' queries are merged again, so call this before the merge has learned anything more.
    """
    whole, lists = ranking.pool, ranking.pool.lists
    wanted, row_in_part = np.unique(rows, return_inverse=True)
    part = whole
    if 0 < len(wanted) < len(lists.queries):
        arrays = {name: getattr(lists, name).take(wanted, axis=1) for name in ("docs", "scores", "status", "elapsed")}
        part = Pool(replace(lists, queries=lists.queries[wanted], **arrays))
    entries = ranking.entries[rows, slots] - whole.starts[rows] + part.starts[row_in_part]
    return merge.scaled_contributions(part).take(entries).completed(ranking.scores[rows, slots])
