"""A cluster of behaviour as an expert.

From Shahabi and Chen, "An Adaptive Recommendation System without Explicit Acquisition of User Relevance Feedback",
Distributed and Parallel Databases 14, 173-192, 2003.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.experts.agent import MAX_EXPERTS, MAX_LENGTH, NO_WISHES, ExpertAgent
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
        fuzzy: As for `item_values`.
    """

    def __init__(self, taxonomy: Taxonomy, count: int, terms: int) -> None:
        from scipy.sparse import csr_array

        self._paths = csr_array(taxonomy.paths).astype(float)
        self._features, self._sessions = np.zeros((count, len(taxonomy))), np.zeros(count)
        self.browsed = np.zeros((count, len(taxonomy)))
        self.reading, self.fuzzy = PairTable(), np.rint(taxonomy.similarity() * (terms - 1)).astype(np.uint8)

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


def item_values(browsed: Floats, fuzzy: Ints, terms: int) -> Floats:
    """Return v = max over p of F_p·p(i), for an item of each category.

    Args:
        browsed: How many of the items browsed had each category.
        fuzzy: (categories, properties): the term that says how far an item of a category has a property.
        terms: How many terms there are. Term f stands for f/(terms - 1).
    """
    seen, properties = np.flatnonzero(browsed), fuzzy.shape[1]
    cells = np.arange(properties) * terms + fuzzy[seen]
    counts = np.bincount(cells.ravel(), browsed[seen].repeat(properties), properties * terms)
    favourite = (terms - 1 - counts.reshape(properties, terms)[:, ::-1].argmax(axis=1)) * bool(len(seen))
    liked = np.flatnonzero(favourite)
    return (fuzzy[:, liked] * favourite[liked]).max(axis=1, initial=0) / (terms - 1) ** 2


@register("expert", "cluster")
class ClusterExpert(ExpertAgent):
    """Recommends what one of `count` clusters of searches browses: v(i) = max over properties p of F_p·p(i).

    The properties are the categories. p(i) is the Wu-Palmer similarity of p to the item's category, as a fuzzy
    term, and F_p its commonest term among the cluster's clicks (the higher, in a tie). It lists only items
    that the cluster has opened. Ties go to the one it has read longest, and then to the smaller document id.
    A cluster so mixed that every F_p is "none" lists nothing.
    """

    class Params(ExpertAgent.Params):
        count: int = Field(10, ge=0, le=MAX_EXPERTS, description="How many clusters there are, each an expert.")
        length: int = Field(50, ge=1, le=MAX_LENGTH, description="Documents on its wish-list.")
        terms: int = Field(8, ge=2, le=256, description="Fuzzy terms of a property.")
        refresh: int = Field(5, ge=1, description="Days between one wish-list and the next.")
        half_life: float = Field(30.0, gt=0, description="Days in which a cluster's past fades by half.")
        sample: int = Field(2000, ge=1, le=100_000, description="About how many pages are studied each day.")

    def setup(self) -> None:
        """The experts of one table share a clustering, which the first of them holds."""
        self._list: tuple[Ints, Floats] = NO_WISHES
        if not self.number:
            self._clusters = Clusters(self.model.world.taxonomy, self.params.count, self.params.terms)

    @cached_property
    def _table(self) -> list["ClusterExpert"]:
        return [each for each in self.model.experts if each.params is self.params]

    def wish_list(self) -> tuple[Ints, Floats]:
        docs, values = self._list
        published = self.model.world.published[docs]
        return docs[published], values[published]

    def learn(self, feedback: Feedback) -> None:
        if self is not next(each for each in self._table if not each.removed):
            return
        params, clusters, context = self.params, self._table[0]._clusters, self.model.brokers.public
        draws = context.by_account(self._table[0].draws.stream(feedback.step))
        clusters.learn(feedback, context.categories, params.sample, 2 ** (-1 / params.half_life), draws)
        if feedback.step > 1 and feedback.step % params.refresh:
            return
        owners, docs, reading = clusters.reading.firsts, clusters.reading.seconds, clusters.reading.values[:, 0]
        by_category = np.array([item_values(own, clusters.fuzzy, params.terms) for own in clusters.browsed])
        values = by_category[owners, context.categories[docs]]
        order = np.lexsort((docs, -reading, -values, owners))
        order = order[values[order] > 0]
        lists = np.split(order, np.searchsorted(owners[order], np.arange(1, params.count)))
        for expert, own in zip(self._table, lists, strict=True):
            expert._list = docs[own[: params.length]], values[own[: params.length]]
