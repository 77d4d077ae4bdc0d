"""How much each account's clicks count."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.methods.adaptive.views import Views

_EXTRA_CLICKS = (0.05, 0.3)
"""The rival explanations: an account that also clicks this share of the results, wherever they stand."""
_MOST_SUSPICION = 20.0
_LEAST_CHANCE = 1e-3
_STEEPNESS = 3
"""An account keeps nearly all its weight until close to the tolerance, or honest surprises would be discounted."""
_VOLUME = 3
"""In one day, no account counts for more than this many times the median account's views."""


class Trust:
    """Page's cumulative-sum test on each account, once for each rival explanation.

    A click that had the chance q adds `log(1 + t / ((1 - t)·q))` to the suspicion of the
    rate t, and each place on the page adds `log(1 - t)`. So only clicks that the public does not bear out
    tell against an account: neither its age nor its paging does. Suspicion never falls below 0, so good
    behaviour cannot be saved up.
    """

    def __init__(self, accounts: int) -> None:
        self._suspicion = np.zeros((len(_EXTRA_CLICKS), accounts))

    def learn(self, feedback: Feedback, views: Views, expected: Floats) -> Floats:
        """Judge one day's views, given the chance `expected` of each click. Return their weights before trust."""
        accounts, size = feedback.accounts, self._suspicion.shape[1]
        expected = np.maximum(expected, _LEAST_CHANCE)
        for suspicion, rate in zip(self._suspicion, _EXTRA_CLICKS, strict=True):
            surprise = np.log1p(rate / (1 - rate) / expected)
            surprise = np.bincount(views.click_views, surprise, len(accounts))
            # Most views are honest. If they too surprise us, the fault is in our expectations.
            allowance = max(-np.log1p(-rate) * views.places, _middle(surprise))
            suspicion += np.bincount(accounts, (surprise - allowance) * views.reach, size)
        np.clip(self._suspicion, 0, _MOST_SUSPICION, out=self._suspicion)
        volume = np.bincount(accounts, views.reach)
        return views.reach * np.minimum(_VOLUME * _middle(volume[volume > 0]) / volume.take(accounts), 1)

    def weights(self, tolerance: float) -> Floats:
        """Return each account's weight, which is 1/2 where its suspicion equals the `tolerance`."""
        return 1 / (1 + np.exp(_STEEPNESS * (self._suspicion.max(axis=0) - tolerance)))


def _middle(values: Floats | Ints) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])
