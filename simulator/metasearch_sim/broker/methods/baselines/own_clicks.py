"""Personalisation by plain counts of the results, or the categories, that a user has clicked."""

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.methods.baselines.blend import LearnedBlend
from metasearch_sim.broker.stages import Candidates


@register("personaliser", "own-clicks")
class OwnClicks(LearnedBlend):
    """Lifts the results that this user has clicked before, by how often.

    This is P-Click (Dou, Song and Wen, 2007), except that a click counts under any query, so that it survives
    a change of wording.

    Attributes:
        clicks: How often each account has clicked what has each label.
    """

    def setup(self) -> None:
        self.clicks = PairTable()

    def labels(self, docs: Ints) -> Ints:
        """Return what a click on each document is counted under."""
        return docs

    def remember(self, feedback: Feedback, kept: float) -> None:
        self.clicks.values[:] *= kept
        self.clicks.add(feedback.accounts[feedback.results.clicked[0]], self.labels(feedback.results.clicked_docs))

    def preference(self, candidates: Candidates) -> Floats:
        labels = self.labels(candidates.ranking.docs)[candidates.rows]
        return self.clicks.get(candidates.accounts[:, None], labels)[..., 0]


@register("personaliser", "category-counts")
class CategoryCounts(OwnClicks):
    """Lifts a result by how often this user has clicked its category. Unlike the interest tree, it knows no tree."""

    def labels(self, docs: Ints) -> Ints:
        return self.context.categories.take(docs)
