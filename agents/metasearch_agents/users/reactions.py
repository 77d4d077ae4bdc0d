"""What people with given habits do on a page. Honest users and bots in disguise both go through this."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import create
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Rows, Signals
from metasearch_agents.users.clicks import ClickModel, by_gain
from metasearch_agents.users.dynamics.part import Dynamics
from metasearch_agents.users.habits import Habits
from metasearch_agents.world.world import World

NO_QUERY = -1
_QUANTILES = np.array([NormalDist().inv_cdf((each + 0.5) / 1024) for each in range(1024)])
"""Looking a normal number up in this is ten times as quick as working it out."""


@dataclass(frozen=True)
class PageViews(Rows):
    """Pages in front of people. `docs` and `gains` are (pages, places)."""

    users: Ints
    """Who views each page or, for a bot, the user whom it plays."""
    keys: Ints
    """What each view's draws are keyed by."""
    queries: Ints
    """The world's query behind each page, whatever its wording; `NO_QUERY` for the recommended block."""
    docs: Ints
    gains: Floats


class Reader:
    """Scans, clicks, dwells and votes as some habits say.

    Args:
        snippets: The stream of the snippet effect. Everyone shares it, so a snippet misleads everyone alike.
        dynamics: The parts that may change how attractive a result is to a user.
    """

    def __init__(self, habits: Habits, world: World, snippets: Draws, dynamics: Sequence[Dynamics]) -> None:
        self.habits, self._world, self._snippets, self._dynamics = habits, world, snippets, dynamics
        self.model: ClickModel = create("clicks", habits.clicks)
        self._odds_ratios = np.exp(habits.snippet * _QUANTILES).astype(np.float32)

    def attractiveness(self, views: PageViews) -> Floats:
        """Return each result's chance of a click once it is examined.

        The click model's log-odds are moved by snippet × u, where u is normal and fixed for the query and the
        document. Full trust bias then turns a chance a at place k into a·(1 - (k+1)/100) + (1-a)·.65/min(k, 10),
        and k stops at 20, as in the code of Vardasbi, Oosterhuis and de Rijke (CIKM 2020).
        """
        chances = self.model.attraction(self._world.appeal(views.docs, views.gains))
        if self.habits.snippet:
            chances = np.full(views.docs.shape, chances, np.float32)
            _mislead(chances.ravel(), self._snippets.uniform(views.queries, views.docs).ravel(), self._odds_ratios)
        for part in self._dynamics:
            chances = part.attractiveness(views.users, views.docs, chances)
        if self.habits.trust:
            ranks = np.minimum(np.arange(1, views.docs.shape[1] + 1, dtype=np.float32), 20)
            gained, lost = (1 - chances) * 0.65 / np.minimum(ranks, 10), chances * (ranks + 1) / 100
            chances = chances + self.habits.trust * (gained - lost)
        return chances

    def scan(self, views: PageViews, draws: Draws, sought: Ints | None = None) -> tuple[Bools, Bools]:
        """Return which results are examined, and which are clicked. A page's `sought` document always attracts."""
        attracted = draws.stream("attraction").uniform(views.keys, views.docs) < self.attractiveness(views)
        if sought is not None:
            attracted |= views.docs == sought[:, None]
        uniforms = draws.stream("examination").uniform(views.keys, views.docs.shape[1])
        examined = self.model.examined(views.gains, attracted, uniforms)
        return examined, attracted & examined & (views.docs != NO_DOC)

    def follow(self, signals: Signals, views: PageViews, draws: Draws) -> None:
        """Fill in dwell, downloads and votes for the clicks in `signals`. They follow the gain, not the appeal.

        A click leads to a download with the chance `downloads` × gain, and to a vote with the chance `votes`.
        A vote is a plus with a chance equal to the gain.
        """
        habits, rows, flat = self.habits, signals.clicked[0], signals.click_cells
        gain, keys, docs = views.gains.take(flat), views.keys.take(rows), signals.docs.take(flat)
        stay, keep, vote = (draws.stream(name).uniform(keys, docs) for name in ("dwell", "download", "vote"))
        odds = (stay / (1 - stay)).astype(np.float32)
        signals.dwell.ravel()[flat] = by_gain(habits.dwell, gain) * np.exp(np.log(odds) / habits.dwell_shape)
        signals.downloads.ravel()[flat] = keep < habits.downloads * gain
        signals.plus.ravel()[flat] = vote < habits.votes * gain
        signals.minus.ravel()[flat] = (vote >= habits.votes * gain) & (vote < habits.votes)


@kernel
def _mislead(chances: Floats, uniforms: Floats, odds_ratios: Floats) -> None:
    for i, chance in enumerate(chances):
        raised = chance * odds_ratios[np.uint32(uniforms[i] * len(odds_ratios))]
        chances[i] = raised / (np.float32(1) - chance + raised)
