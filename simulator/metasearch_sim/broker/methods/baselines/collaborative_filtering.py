"""Personalisation by what users with similar clicks have clicked."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, one_blas_thread
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.methods.baselines.blend import dot_products
from metasearch_sim.broker.methods.baselines.own_clicks import OwnClicks
from metasearch_sim.broker.stages import Candidates


@register("personaliser", "collaborative-filtering")
class CollaborativeFiltering(OwnClicks):
    """Lifts the results that users with similar clicks have clicked: PureSVD (Cremonesi, Koren and Turrin, 2010).

    The table of accounts by documents holds log(1 + clicks). The preference is its best approximation with a few
    `factors`, which a randomised SVD finds anew each day.
    """

    class Params(OwnClicks.Params):
        factors: int = Field(32, ge=1, le=1000, description="The rank of the approximation.")

    def setup(self) -> None:
        super().setup()
        self._profiles, self._vectors = np.zeros((2, 0, 1), np.float32)

    def remember(self, feedback: Feedback, kept: float) -> None:
        from scipy.sparse import csr_array
        from sklearn.utils.extmath import randomized_svd

        super().remember(feedback, kept)
        if not len(self.clicks):
            return
        docs, columns = np.unique(self.clicks.seconds, return_inverse=True)
        weights = np.log1p(self.clicks.values[:, 0], dtype=np.float32)
        table = csr_array((weights, (self.clicks.firsts, columns)), (self.context.accounts, len(docs)))
        # The random start is drawn by document, and so does not depend on how accounts are numbered.
        with one_blas_thread():
            *_, factors = randomized_svd(table, self.params.factors, n_iter=3, transpose=False, random_state=0)
        self._profiles = np.ascontiguousarray(table @ factors.T)
        self._vectors = np.zeros((docs[-1] + 1, len(factors)), np.float32)
        self._vectors[docs] = factors.T

    def preference(self, candidates: Candidates) -> Floats:
        products = dot_products(self._profiles, candidates.accounts, self._vectors, candidates.docs)
        return products.round(4)  # or else rounding errors around 0 would be scaled up into a preference
