"""What a user does after a click. It follows the gain, not the appeal, so clickbait gives itself away."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.pages import Signals

DWELL_SECONDS = (5.0, 120.0)
"""The median dwell on a document of gain 0, and of gain 1."""
DWELL_SHAPE = 3.0
"""Dwell is log-logistic with this shape."""


def follow_clicks(signals: Signals, gains: Floats, keys: Ints, draws: Draws, downloads: float, votes: float) -> None:
    """Fill in dwell, downloads and votes for the clicks in `signals`.

    A click leads to a download with the chance `downloads` × gain, and to a vote with the chance `votes`.
    A vote is a plus with a chance equal to the gain.
    """
    rows, flat = signals.clicked[0], signals.click_cells
    gain, users, docs = gains.take(flat), keys.take(rows), signals.docs.take(flat)
    stay, keep, vote = (draws.stream(name).uniform(users, docs) for name in ("dwell", "download", "vote"))
    shortest, longest = DWELL_SECONDS
    odds = (stay / (1 - stay)).astype(np.float32)
    signals.dwell.ravel()[flat] = (shortest + (longest - shortest) * gain) * np.exp(np.log(odds) / DWELL_SHAPE)
    signals.downloads.ravel()[flat] = keep < downloads * gain
    signals.plus.ravel()[flat] = vote < votes * gain
    signals.minus.ravel()[flat] = (vote >= votes * gain) & (vote < votes)
