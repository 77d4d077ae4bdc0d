"""Personalisation by plain counts of the categories that a user has clicked."""

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.methods.baselines.blend import LearnedBlend
from metasearch_sim.broker.stages import Candidates


@register("personaliser", "category-counts")
class CategoryCounts(LearnedBlend):
    """Lifts a result by how often this user has clicked its category. Unlike the interest tree, it knows no tree.

    Attributes:
        clicks: How often each account has clicked a result of each category.
    """

    def setup(self) -> None:
        self.clicks = PairTable()

    def remember(self, feedback: Feedback, kept: float) -> None:
        self.clicks.values[:] *= kept
        results = feedback.results
        self.clicks.add(feedback.accounts[results.clicked[0]], self.context.categories[results.clicked_docs])

    def preference(self, candidates: Candidates) -> Floats:
        return self.clicks.get(candidates.accounts[:, None], candidates.categories)[..., 0]
