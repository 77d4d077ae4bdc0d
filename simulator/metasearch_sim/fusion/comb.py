"""The Comb family: normalise each list's scores, then combine each result's.

Ties go to the smaller document id.

Source: Fox and Shaw, “Combination of multiple searches”, TREC-2, 1993.
"""

from typing import ClassVar

from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Reduction, Values, combine, split
from metasearch_sim.fusion.contributions import Contributions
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
        return combine(pool, self._values(pool), Reduction.SUM)

    def contributions(self, pool: Pool) -> Contributions:
        """Return each engine's weighted, normalised score."""
        return split(pool, self._values(pool), Reduction.SUM)

    def _values(self, pool: Pool) -> Values:
        values = normalised(pool, self.params.norm)
        return Values(lifted(values.present), values.absent).weighted(self.weights(pool.lists.engines))


@register("merge", "combmnz")
class CombMnz(CombSum):
    """CombMNZ: votes × CombSUM."""

    def boost(self, pool: Pool) -> Floats:
        """Return what each entry's sum is multiplied by."""
        return count_votes(pool, self.weights(pool.lists.engines))

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's boosted sum."""
        return super().scores(pool) * self.boost(pool)

    def contributions(self, pool: Pool) -> Contributions:
        """Return each engine's boosted term."""
        return super().contributions(pool).times(self.boost(pool))


@register("merge", "combgmnz")
class CombGmnz(CombMnz):
    """Generalised CombMNZ: votes^gamma × CombSUM.

    Source: Lee, “Analyses of multiple evidence combination”, SIGIR 1997.
    """

    class Params(CombSum.Params):
        gamma: float = Field(0.5, ge=0, le=20, description="0 gives CombSUM, and 1 gives CombMNZ.")

    def boost(self, pool: Pool) -> Floats:
        """Return a power of each entry's votes."""
        return super().boost(pool) ** self.params.gamma


class Statistic(Merge):
    """Takes one statistic of a result's normalised scores, among the lists that hold it."""

    pure = True
    reduction: ClassVar[Reduction]

    class Params(Spec):
        norm: Normalisation = "min-max"

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's statistic."""
        return combine(pool, normalised(pool, self.params.norm), self.reduction)

    def contributions(self, pool: Pool) -> Contributions:
        """Return each engine's part in the statistic."""
        return split(pool, normalised(pool, self.params.norm), self.reduction)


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
