"""The Comb family: normalise each list's scores, then combine each result's. Fox and Shaw, TREC-2, 1993.

Ties go to the smaller document id.
"""

from typing import ClassVar

from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Reduction, Values, combine
from metasearch_sim.fusion.merge import Merge
from metasearch_sim.fusion.normalise import Normalisation, lifted, normalised
from metasearch_sim.fusion.positional import count_votes
from metasearch_sim.fusion.weights import Weighted


@register("merge", "combsum")
class CombSum(Weighted):
    """CombSUM: Σ weight × normalised score.

    A list with negative scores is first raised until its worst is 0, or it would rank results that it
    lacks above some that it holds.
    """

    class Params(Weighted.Params):
        norm: Normalisation = "min-max"

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's weighted sum."""
        values = normalised(pool, self.params.norm)
        values = Values(lifted(values.present), values.absent).weighted(self.weights(pool.lists.engines))
        return combine(pool, values, Reduction.SUM)


@register("merge", "combmnz")
class CombMnz(CombSum):
    """CombMNZ: votes × CombSUM."""

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's sum, multiplied by its votes."""
        return super().scores(pool) * count_votes(pool, self.weights(pool.lists.engines))


@register("merge", "combgmnz")
class CombGmnz(CombSum):
    """Generalised CombMNZ: votes^gamma × CombSUM.

    Lee, SIGIR 1997.
    """

    class Params(CombSum.Params):
        gamma: float = Field(0.5, ge=0, le=20, description="0 gives CombSUM, and 1 gives CombMNZ.")

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's sum, multiplied by a power of its votes."""
        return super().scores(pool) * count_votes(pool, self.weights(pool.lists.engines)) ** self.params.gamma


class Statistic(Merge):
    """Takes one statistic of a result's normalised scores, among the lists that hold it."""

    pure = True
    reduction: ClassVar[Reduction]

    class Params(Spec):
        norm: Normalisation = "min-max"

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's statistic."""
        return combine(pool, normalised(pool, self.params.norm), self.reduction)


@register("merge", "combanz")
class CombAnz(Statistic):
    """CombANZ: the mean of a result's normalised scores, among the lists that hold it."""

    reduction = Reduction.MEAN


@register("merge", "combmax")
class CombMax(Statistic):
    """CombMAX: the highest of a result's normalised scores."""

    reduction = Reduction.MAX


@register("merge", "combmin")
class CombMin(Statistic):
    """CombMIN: the lowest of a result's normalised scores, among the lists that hold it."""

    reduction = Reduction.MIN


@register("merge", "combmed")
class CombMed(Statistic):
    """CombMED: the median of a result's normalised scores, among the lists that hold it."""

    reduction = Reduction.MEDIAN
