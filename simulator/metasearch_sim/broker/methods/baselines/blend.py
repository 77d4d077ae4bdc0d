"""What the baselines have in common."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.stages import Candidates, Personaliser


class Blend(Personaliser):
    """(1-alpha)·I + alpha·J, as the interest tree blends, so that one alpha means the same for all.

    I is the score so far. J is the `preference`, scaled to run from 0 to 1 over the search's candidates; it is 0 if
    they all have the same. Ties keep the merged order.
    """

    class Params(Spec):
        alpha: Share = Field(0.3, description="Weight of the preference; 0 changes nothing.")

    def preference(self, candidates: Candidates) -> Floats:
        """Return (searches, candidates): how much each searcher is thought to want each result, on any scale."""
        raise NotImplementedError

    def rescore(self, candidates: Candidates) -> Floats:
        if not (alpha := self.params.alpha):
            return candidates.scores
        preference, real = self.preference(candidates), candidates.docs != NO_DOC
        above = np.where(real, preference - preference.min(axis=1, keepdims=True, where=real, initial=np.inf), 0)
        span = above.max(axis=1, keepdims=True)
        return (1 - alpha) * candidates.scores + alpha * above / np.where(span > 0, span, 1)


class LearnedBlend(Blend):
    """A blend whose preference comes from a memory of each account's clicks, which may fade."""

    class Params(Blend.Params):
        half_life: float | None = Field(None, gt=0, description="Days in which a click fades by half; left out, never.")

    _last_step = 0

    def remember(self, feedback: Feedback, kept: float) -> None:
        """Multiply what is remembered by `kept`, and add a step's clicks."""
        raise NotImplementedError

    def learn(self, feedback: Feedback) -> None:
        days, self._last_step = feedback.step - self._last_step, feedback.step
        self.remember(feedback, 2 ** (-days / self.params.half_life) if self.params.half_life else 1.0)


@kernel
def dot_products(profiles: Floats, accounts: Ints, vectors: Floats, docs: Ints) -> Floats:
    """Return the dot product of each account's profile with each of its (searches, k) documents' vectors.

    It is 0 for a document that has no vector.
    """
    products = np.zeros(docs.shape, np.float32)
    for i, account in enumerate(accounts):
        for j, doc in enumerate(docs[i]):
            if 0 <= doc < len(vectors):
                products[i, j] = np.dot(profiles[account], vectors[doc])
    return products
