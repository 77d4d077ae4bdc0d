"""Personalisation by the vectors of the results that a user has clicked."""

from typing import Any

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.broker.methods.baselines.blend import LearnedBlend, dot_products
from metasearch_sim.broker.stages import Candidates


@register("personaliser", "embeddings")
class ClickedEmbeddings(LearnedBlend):
    """Lifts the results whose vectors are like those that the user has clicked.

    A click adds to the user's profile its result's unit vector, less the mean of all results for that query. So
    the profile holds what the user chose, and not what the query asked for. The preference is the dot product
    with the profile. Without a `model` or `vectors`, real text is described by latent semantic analysis, and a
    generated document by a noisy view of its category and its taste.
    """

    class Params(LearnedBlend.Params, Embedding):
        def check(self, scenario: Any) -> None:
            """Refuse a world in which nothing is known of a document."""
            super().check(scenario)
            if not (scenario.world.has_text or scenario.world.has_categories):
                raise InputError("this world's documents have no text to embed. Use a judged world.")

    restarts_on = ("source",)

    def setup(self) -> None:
        self._vectors = self.context.vectors[self.params.source]
        self._profiles = np.zeros((self.context.accounts, self._vectors.shape[1]), np.float32)

    def remember(self, feedback: Feedback, kept: float) -> None:
        from scipy.sparse import csr_array

        pool, pages, docs = feedback.pool, feedback.results.clicked[0], feedback.results.clicked_docs
        sizes, ones = np.diff(pool.starts), np.ones(len(docs), np.float32)
        shares = (1 / sizes[pool.rows]).astype(np.float32)
        means = csr_array((shares, pool.docs, pool.starts), (len(sizes), len(self._vectors))) @ self._vectors
        accounts, rows = np.unique(feedback.accounts[pages], return_inverse=True)
        clicked = csr_array((ones, (rows, docs)), (len(accounts), len(self._vectors)))
        asked = csr_array((ones, (rows, feedback.rows[pages])), (len(accounts), len(sizes)))
        if kept < 1:
            self._profiles *= kept
        self._profiles[accounts] += clicked @ self._vectors - asked @ means

    def preference(self, candidates: Candidates) -> Floats:
        return dot_products(self._profiles, candidates.accounts, self._vectors, candidates.docs)
