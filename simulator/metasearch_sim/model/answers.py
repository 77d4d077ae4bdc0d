"""An answer above the results. It uses only what the extending guide offers any plug-in."""

from collections.abc import Iterable

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.users.dynamics.part import Dynamics
from metasearch_agents.users.sessions import Searches


@register("dynamics", "answers")
class Answers(Dynamics):
    """What users do with the answers of `[broker.answer]`. It is idle without that table.

    An answer stands on the first page of the same queries every day, in any wording, and never of a navigational
    one. It blends the top results, in which rank r weighs 1/log2(r + 1).
    """

    @staticmethod
    def among(parts: Iterable[Dynamics]) -> "Answers | None":
        """Return the one among a population's dynamics."""
        return next((part for part in parts if isinstance(part, Answers)), None)

    @property
    def in_force(self) -> bool:
        """Whether a broker gives answers today."""
        return any(broker.settings.answer for broker in self.view.brokers.values())

    def skipping(self, searches: Searches) -> Floats | None:
        return self._answered(searches) * self._setting("reliance", searches) if self.in_force else None

    def satisfaction(self, searches: Searches, docs: Ints, gains: Floats) -> Floats | None:
        if not self.in_force:
            return None
        chances = np.zeros(len(searches))
        rows, own = self.gains(searches, docs, gains)
        chances[rows] = own
        return chances

    def gains(self, searches: Searches, docs: Ints, gains: Floats) -> tuple[Ints, Floats]:
        """Return the rows of the searches that have an answer, and the gain of each answer."""
        rows, blended = self.blend(searches, docs, gains)
        return rows, blended * self._setting("fidelity", searches)[rows]

    def blend(self, searches: Searches, docs: Ints, values: Floats) -> tuple[Ints, Floats]:
        """Return the rows of the searches that have an answer, and the weighted mean of its sources' `values`."""
        rows = np.flatnonzero(self._answered(searches) & (docs[:, 0] != NO_DOC))
        sources = self._setting("sources", searches)[rows, None]
        places = np.arange(min(sources.max(initial=0), docs.shape[1]))
        weights = ((docs[rows, : len(places)] != NO_DOC) & (places < sources)) / np.log2(places + 2)
        return rows, np.einsum("ij,ij->i", weights, values[rows, : len(places)]) / np.einsum("ij->i", weights)

    def _answered(self, searches: Searches) -> np.ndarray:
        world = self.view.world
        queries = world.needs.queries.take(searches.needs)
        chosen = self.draws.uniform(queries) < self._setting("share", searches)
        return chosen & ~world.queries.navigational.take(queries) & (searches.pages == 0)

    def _setting(self, key: str, searches: Searches) -> np.ndarray:
        """Return what a key of `[broker.answer]` is for each search."""
        brokers = self.view.brokers
        values = np.array([getattr(broker.settings.answer, key, 0) for broker in brokers.values()])
        if (values == values[0]).all():
            return np.full(len(searches), values[0])
        if ((routes := brokers.routes(self.view.population.requests(searches, 0))) < 0).any():
            raise InputError("an interleaved page has one answer. Give both brokers the same, or use 'split'.")
        return values.take(routes)
