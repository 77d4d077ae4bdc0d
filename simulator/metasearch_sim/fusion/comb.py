"""The Comb family: normalise each list's scores, then combine each result's.

Ties go to the smaller document id.

Source: Fox and Shaw, “Combination of multiple searches”, TREC-2, 1993.
"""

from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Combining, Reduction, Values
from metasearch_sim.fusion.normalise import Normalisation, lifted, normalised
from metasearch_sim.fusion.positional import Boosted
from metasearch_sim.fusion.weights import Weighted


@register("merge", "combsum")
class CombSum(Weighted, Combining):
    """CombSUM: Σ weight × normalised score.

    A list with negative scores is first raised until its worst is 0, or it would rank results that it
    lacks above some that it holds.
    """

    class Params(Weighted.Params):
        norm: Normalisation = "min-max"

    def values(self, pool: Pool) -> Values:
        """Return the weighted, normalised scores."""
        values = normalised(pool, self.params.norm)
        return Values(lifted(values.present), values.absent).weighted(self.weights(pool.lists.engines))


@register("merge", "combmnz")
class CombMnz(Boosted, CombSum):
    """CombMNZ: votes × CombSUM."""


@register("merge", "combgmnz")
class CombGmnz(CombMnz):
    """Generalised CombMNZ: votes^gamma × CombSUM.

    Source: Lee, “Analyses of multiple evidence combination”, SIGIR 1997.
    """

    class Params(CombSum.Params):
        gamma: float = Field(0.5, ge=0, le=20, description="0 gives CombSUM, and 1 gives CombMNZ.")

    def boost(self, votes: Floats) -> Floats:
        """Return a power of the votes."""
        return votes**self.params.gamma


class Statistic(Combining):
    """Takes one statistic of a result's normalised scores, among the lists that hold it."""

    class Params(Spec):
        norm: Normalisation = "min-max"

    def values(self, pool: Pool) -> Values:
        """Return the normalised scores."""
        return normalised(pool, self.params.norm)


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
