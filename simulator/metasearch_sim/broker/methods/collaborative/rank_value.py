"""The merge RankValue, from collaborative meta-search.

Source: The collaborative meta-search of Computer Engineering (Jisuanji Gongcheng) 33(24), 2007, pp. 222-224.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, map_blocks
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import OneOf, register
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.clicks import ClickBlend
from metasearch_sim.broker.methods.collaborative.keywords import KeywordStage

_ENTRIES_PER_BLOCK = 32_768


@register("merge", "rank-value")
class RankValue(KeywordStage, ClickBlend):
    """Lifts results clicked for this keyword or a similar one: a·Object + b·(d1·Direct + d2·Indirect).

    Direct is 1 - exp(-d·Clicks/min Clicks), with the minimum over the keyword's clicked results. Indirect is
    1 - exp(-e·Σ Sim·Direct), over the other keywords with Sim above m. Object is the base merge's score over
    its maximum, and breaks ties even at a = 0. Any other tie goes to the smaller document id.
    """

    class Params(KeywordStage.Params):
        a: Share = Field(0.7, description="Weight of Object.")
        b: Share = Field(0.3, description="Weight of Value.")
        d1: Share = Field(0.7, description="Weight in Value of the keyword's own clicks.")
        d2: Share = Field(0.3, description="Weight in Value of similar keywords' clicks.")
        d: float = Field(0.3, gt=0, le=100, description="How fast Direct saturates; the paper has 0.1 to 0.5.")
        e: float = Field(0.3, gt=0, le=100, description="How fast Indirect saturates; likewise.")
        m: Share = Field(0.6, description="The similarity that another keyword must exceed.")
        base: Annotated[Any, OneOf("merge", "rrf")] = Field("rrf", description="The merge that gives Object.")

    def learn(self, feedback: Feedback) -> None:
        self.keywords.learn(feedback.pool)

    def terms(self, pool: Pool) -> tuple[float, Floats]:
        return self.params.a, self.params.b * self.click_scores(pool)

    def click_scores(self, pool: Pool) -> Floats:
        params, clicks = self.params, self.context.clicks
        queries, counts = clicks.firsts, clicks.values[:, 0]
        least = np.full(len(self.context.query_texts), np.inf)
        np.minimum.at(least, queries, counts)
        direct = -np.expm1(-params.d * counts / least.take(queries))
        own = np.append(direct, 0).take(clicks.find(pool.queries, pool.docs))
        value = params.d1 * own
        if params.d2:
            value -= params.d2 * np.expm1(-params.e * self._from_others(pool, direct, own))
        return value

    def _from_others(self, pool: Pool, direct: Floats, own: Floats) -> Floats:
        """Return each entry's Σ Sim·Direct. Keywords at one node of the tree are added up first."""
        clicks, nodes, threshold = self.context.clicks, self.keywords.nodes(pool), self.params.m
        pairs, which = np.unique(clicks.seconds.astype(np.int64) << 32 | nodes[clicks.firsts], return_inverse=True)
        sums, sources = np.bincount(which, direct, len(pairs)), pairs.astype(np.int32)
        sizes = np.bincount(pairs >> 32, minlength=len(self.context.categories))
        starts, targets = sizes.cumsum() - sizes, nodes.take(pool.queries)

        def add_up(block: slice) -> Floats:
            docs = pool.docs[block]
            counts = sizes.take(docs)
            entries = np.repeat(np.arange(len(docs)), counts)
            found = np.arange(len(entries)) + (starts.take(docs) - counts.cumsum() + counts).take(entries)
            source, target = sources.take(found), targets[block].take(entries)
            others = sums.take(found) - own[block].take(entries) * (source == target)
            similarity = self.keywords.similarity(source, target)
            return np.bincount(entries, similarity * (similarity > threshold) * others, len(docs)).astype(float)

        return np.concatenate(map_blocks(add_up, len(pool.docs), _ENTRIES_PER_BLOCK))
