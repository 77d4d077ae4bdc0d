"""Experts' wish-lists, from Yoda.

Source: Chen and Shahabi, “Improving User Profiles for E-Commerce by Genetic Algorithms”.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_sim.broker.methods.yoda.wish_index import WishIndex
from metasearch_sim.broker.stages import Candidates, Personaliser


@register("personaliser", "wish-list")
class WishList(Personaliser):
    """Lifts what experts recommend, by a fixed confidence in them: (1-beta)·I + beta·q. It also recommends.

    I is the score so far, and q the largest confidence × value that any expert gives the result. Ties keep the
    merged order. The recommended block is a run of the user's wish-list Q, from a random place each day.
    """

    class Params(Spec):
        beta: Share = Field(0.1, description="Weight of the experts in the order of the results.")
        recommended: int = Field(3, ge=0, le=100, description="Items in the block beside the results.")
        size: int = Field(20, ge=1, le=1000, description="Items on a user's wish-list.")
        terms: int = Field(8, ge=2, le=256, description="Fuzzy terms of confidence, from none to full.")
        confidence: Share = Field(
            0.5, description="Confidence in every expert until another is learned, taken to the nearest term."
        )

    def setup(self) -> None:
        self._index: WishIndex | None = None

    @property
    def index(self) -> WishIndex:
        """Today's wish-lists."""
        wishes, terms, index = self.context.wishes, self.params.terms, self._index
        if index is None or not index.answers_for(wishes, terms):
            index = self._index = WishIndex(wishes, len(self.context.categories), terms)
        return index

    def profiles(self, accounts: Ints) -> Ints:
        """Return each account's term for each expert, and its cut gene."""
        highest = self.params.terms - 1
        profile = [round(self.params.confidence * highest)] * len(self.context.wishes.experts) + [highest]
        return np.tile(np.array(profile, np.uint8), (len(accounts), 1))

    def rescore(self, candidates: Candidates) -> Floats:
        if not (self.params.beta and self.context.wishes.experts):
            return candidates.scores
        profiles, docs = self.profiles(candidates.accounts), candidates.ranking.docs
        return self.index.blend(profiles, docs, candidates.rows, candidates.scores, float(self.params.beta))

    def recommend(self, candidates: Candidates) -> Ints:
        if not (self.params.recommended and self.context.wishes.experts):
            return super().recommend(candidates)
        wished, _, _ = self.index.top(self.profiles(candidates.accounts), self.params.size)
        sizes, places = (np.count_nonzero(wished != NO_DOC, axis=1)[:, None], np.arange(self.params.recommended))
        draws = self.context.by_account(self.context.draws.stream("recommend", candidates.step))
        chances = draws.uniform(candidates.accounts, 1)
        run = ((chances * sizes).astype(np.intp) + places) % np.maximum(sizes, 1)
        return np.where(places < sizes, np.take_along_axis(wished, run, axis=1), NO_DOC)
