"""Personalisation by a user's own past clicks."""

from metasearch_agents.core.compute import Floats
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
        clicks: How often each account has clicked each document.
    """

    def setup(self) -> None:
        self.clicks = PairTable()

    def remember(self, feedback: Feedback, kept: float) -> None:
        self.clicks.values[:] *= kept
        self.clicks.add(feedback.accounts[feedback.results.clicked[0]], feedback.results.clicked_docs)

    def preference(self, candidates: Candidates) -> Floats:
        return self.clicks.get(candidates.accounts[:, None], candidates.docs)[..., 0]
