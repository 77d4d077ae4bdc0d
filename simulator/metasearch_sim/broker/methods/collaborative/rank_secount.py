"""The merge Rank/SECount, from collaborative meta-search.

Source: The collaborative meta-search of Computer Engineering (Jisuanji Gongcheng) 33(24), 2007, pp. 222-224.
"""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.clicks.blend import ClickBlend
from metasearch_sim.broker.methods.collaborative.survey import Survey


def rank_score(user_count: Floats, answered: Ints, se_count: Ints) -> Floats:
    """Return Rank = UserCount · log10(n / SECount) / SECount, where n engines answered."""
    counts = np.arange(1, np.max(answered, initial=0) + 2)
    rarity = np.log10(counts[:, None] / counts) / counts
    return user_count * rarity.take((answered - 1) * len(counts) + (se_count - 1))


def pool_rank(pool: Pool, user_count: Floats) -> Floats:
    """Return the Rank of each entry of a pool, given its UserCount."""
    answered = pool.lists.answered.sum(axis=0, dtype=np.int32)
    return rank_score(user_count, np.repeat(answered, np.diff(pool.starts)), pool.votes)


@register("merge", "rank-secount")
class RankSECount(ClickBlend):
    """Lifts results that people click although few engines return them: (1-b)·Object + b·Rank/max Rank.

    Object is the base merge's score over its maximum. At b = 1 it still breaks the ties in Rank. Any other
    tie goes to the smaller document id. Under `engine-rank`, n and SECount are those of the last day on which
    every engine was asked.
    """

    def click_scores(self, pool: Pool) -> Floats:
        context = self.context
        user_count = context.clicks.get(pool.queries, pool.docs)[:, 0]
        if survey := context.shared.get(Survey):
            return rank_score(user_count, *survey.counts(pool, context.available))
        return pool_rank(pool, user_count)
