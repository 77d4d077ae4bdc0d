"""Engine selection, from collaborative meta-search.

Source: The collaborative meta-search of Computer Engineering (Jisuanji Gongcheng) 33(24), 2007, pp. 222-224.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.collaborative.keywords import KeywordStage
from metasearch_sim.broker.methods.collaborative.rank_secount import Survey, pool_rank
from metasearch_sim.broker.methods.collaborative.selection import FewEngines


def engine_ranks(pool: Pool, user_count: Floats, size: int, by: str) -> Floats:
    """Return (queries, engines) Rank(K,S) = w · Σ Rank(K,u), over the results that S has in UrlSet(K).

    w is the share of UrlSet that S has. UrlSet is the top `size` results `by` "clicks", of those clicked, or
    by "engines" and then by clicks. Ties go to the smaller document id.
    """
    by_clicks = by == "clicks"
    top = pool.top(user_count if by_clicks else pool.votes + user_count / (user_count + 1), size)
    members = np.append(user_count, 0).take(top) > 0 if by_clicks else top >= 0
    values = np.append(pool_rank(pool, user_count), 0).take(top)
    # Adding in one order, whatever the engine's, leaves engines with the same results exactly tied.
    held = np.zeros(len(pool.docs) + 1, bool)
    scores = np.empty((len(top), len(pool.entries)))
    for engine, entries in enumerate(pool.entries):
        held[:] = False
        held[entries] = True
        shared = held.take(top) & members
        scores[:, engine] = shared.sum(axis=1) * (values * shared).sum(axis=1)
    return scores / np.maximum(members.sum(axis=1, keepdims=True), 1)


@register("selector", "engine-rank")
class EngineRank(KeywordStage, FewEngines):
    """Asks the engines that returned the clicked, rarely returned results for a keyword, or for its class.

    A keyword's scores Rank(K,S) use the lists of the last day on which every engine was asked it, as does the
    merge `rank-secount`. A class scores the sum of its keywords' scores, and one that has none takes those of
    the nearest branch that does. Ties go to the class's score, then to the total over all keywords, and then
    by lot. Until some keyword has a score, every engine is asked.
    """

    class Params(KeywordStage.Params, FewEngines.Params):
        explore: Share = Field(0.05, description="Share of a keyword's days on which every engine is asked.")
        refresh: int = Field(5, ge=1, description="Days between one scoring of the engines and the next.")
        url_set: int = Field(10, ge=1, le=1000, description="N, the most results in a keyword's UrlSet.")
        by: Literal["clicks", "engines"] = Field(
            "clicks", description="What puts a result in UrlSet: UserCount, or SECount as in the paper."
        )
        similarity: Share = Field(
            0.8, description="With WordNet: the least Wu-Palmer similarity of a keyword to its class."
        )

    def setup(self) -> None:
        super().setup()
        shape = len(self.context.engines), len(self.context.query_texts)
        self._survey = self.context.shared[Survey] = Survey(*shape)
        self._totals, self._scored_at = np.zeros(shape[0]), 0
        self._order = np.empty(shape[::-1], np.int16)

    def engine_scores(self) -> Floats:
        """Return each engine's share of the scores over all keywords."""
        return self._totals / (self._totals.sum() or 1)

    def preferred(self, step: int, queries: Ints) -> Ints:
        return self._order[queries]

    def choose(self, step: int, queries: Ints) -> Bools:
        if not self._totals.any():
            return np.ones((len(self._totals), len(queries)), bool)
        exploring = self.context.draws.stream("survey", step).uniform(queries) < self.params.explore
        return super().choose(step, queries) | exploring

    def learn(self, feedback: Feedback) -> None:
        lists, step, refresh = feedback.pool.lists, feedback.step, self.params.refresh
        self.keywords.learn(feedback.pool)
        self._survey.record(feedback.pool, self.context.available)
        if not (step and self._totals.any()) or step // refresh > self._scored_at // refresh:
            self._score(lists)
            self._scored_at = step

    def _score(self, today: Lists) -> None:
        params, keywords = self.params, self.keywords
        pool = self._survey.pool(today)
        known = pool.lists.queries
        user_count = self.context.clicks.get(pool.queries, pool.docs)[:, 0]
        own = np.zeros(self._order.shape)
        own[known] = engine_ranks(pool, user_count, params.url_set, params.by)

        classes = keywords.classes(params.similarity)
        by_node = np.zeros((len(keywords.parent), len(self._totals)))
        np.add.at(by_node, classes[known], own[known])
        levels = [np.flatnonzero(keywords.depth == depth) for depth in range(1, keywords.depth.max() + 1)]
        for nodes in reversed(levels):
            np.add.at(by_node, keywords.parent[nodes], by_node[nodes])
        for nodes in levels:
            empty = nodes[~by_node[nodes].any(axis=1)]
            by_node[empty] = by_node[keywords.parent[empty]]

        self._totals = by_node[0]
        lots = self.lots(np.arange(len(own)))
        self._order[:] = np.lexsort((lots, np.broadcast_to(-self._totals, own.shape), -by_node[classes], -own))
