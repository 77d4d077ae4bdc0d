"""Clusters of searches, learned from what was clicked and from the public categories alone."""

from typing import TYPE_CHECKING

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.pages import Feedback

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FORGOTTEN = 1e-3


class Clusters:
    """Online k-means over sessions, seeded as in k-means++. A session is the clicks on one page of results.

    A session's features are, for each node of the tree, the share of its clicks that fell under the node.
    A session as near to two clusters goes to the earlier.

    Attributes:
        browsed: (clusters, categories): each cluster's clicks, faded.
        reading: By cluster and document: seconds of dwell plus one for each click, faded.
    """

    def __init__(self, taxonomy: Taxonomy, count: int) -> None:
        from scipy.sparse import csr_array

        self._paths = csr_array(taxonomy.paths).astype(float)
        self._features, self._sessions = np.zeros((count, len(taxonomy))), np.zeros(count)
        self.browsed = np.zeros((count, len(taxonomy)))
        self.reading = PairTable()

    def learn(self, feedback: Feedback, category_of: Ints, sample: int, kept: float, draws: Draws) -> None:
        """Fade what is known to the share `kept`, and add the sessions among about `sample` of a day's pages."""
        from scipy.sparse import csr_array

        signals = feedback.results[draws.uniform(feedback.accounts) * len(feedback.accounts) < sample]
        rows, places = signals.clicked
        if not len(rows):
            return
        _, sessions, clicks = np.unique(rows, return_inverse=True, return_counts=True)
        docs = signals.docs[rows, places]
        categories = category_of[docs]
        shares = csr_array((1 / clicks[sessions], (sessions, categories)), (len(clicks), self._paths.shape[0]))
        features = shares @ self._paths

        for memory in (self._features, self._sessions, self.browsed, self.reading.values):
            memory *= kept
        nearest = self._nearest(features, draws.stream("seeds"))
        cells = features.tocoo()
        np.add.at(self._features, (nearest[cells.row], cells.col), cells.data)
        np.add.at(self._sessions, nearest, 1)
        np.add.at(self.browsed, (nearest[sessions], categories), 1)
        self.reading.add(nearest[sessions], docs, 1 + signals.dwell[rows, places, None])

    def _nearest(self, features: "csr_array", draws: Draws) -> Ints:
        """Return each session's cluster. A cluster that has none starts at a session far from the others."""
        lengths = features.power(2).sum(axis=1)

        def distances(centres: Floats) -> Floats:
            return (lengths[:, None] - 2 * (features @ centres.T) + (centres**2).sum(axis=1)).clip(0).round(9)

        alive = self._sessions > _FORGOTTEN
        far = np.full((len(lengths), len(alive)), np.inf)
        far[:, alive] = distances(self._features[alive] / self._sessions[alive, None])
        least, chances = far.min(axis=1), draws.uniform(len(alive))
        for cluster in np.flatnonzero(~alive):
            if least.any():
                seed = pick(np.where(np.isinf(least), 1, least), chances[[cluster]])
                far[:, cluster] = distances(features[seed].toarray())[:, 0]
                least = np.minimum(least, far[:, cluster])
        return far.argmin(axis=1)
