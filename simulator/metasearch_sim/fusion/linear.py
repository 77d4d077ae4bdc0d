"""The `linear` merge, which `tune` fits by default."""

import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Combining, Values, ranks_of
from metasearch_sim.fusion.normalise import lifted, normalised
from metasearch_sim.fusion.weights import BY_ENGINE, Weighted

NORMS = ("min-max", "max", "sum", "z-score", "rank")
USUAL_MIX = {"rrf-60": 1.0}


def signal(pool: Pool, name: str) -> Floats:
    """Return a value for every place of every list: a normalised score, or (K + 1) / (K + rank) for `rrf-K`."""
    if name in NORMS:
        return lifted(normalised(pool, name).present)
    k = int(name.removeprefix("rrf-"))
    return (k + 1) / (k + ranks_of(pool))


def _known(name: str) -> str:
    if name not in NORMS and not re.fullmatch(r"rrf-[0-9]{1,6}", name):
        raise unknown("signal", name, [*NORMS, "rrf-10", "rrf-60"])
    return name


Mix = dict[Annotated[str, AfterValidator(_known)], Annotated[float, Field(ge=0, le=1e9)]]


@register("merge", "linear")
class Linear(Weighted, Combining):
    """Σ weight × the engine's own mix of normalised scores and reciprocal ranks. `tune` fits it by default.

    An engine gives a result Σ coefficient × signal over its mix, and nothing if it lacks the result. Ties go to
    the smaller document id.
    """

    class Params(Weighted.Params):
        mix: Annotated[dict[str, Mix], BY_ENGINE] = Field(
            {},
            description=f"For each engine, a coefficient for each signal: {', '.join(NORMS)}, or rrf-K, which is "
            "(K + 1) / (K + rank). An engine that is left out has rrf-60 alone.",
        )

        def of(self, engines: Sequence[str]) -> Floats:
            for name in self.mix.keys() - set(engines):
                raise InputError(f"mix: {unknown('engine', name, engines)}")
            return super().of(engines)

    def values(self, pool: Pool) -> Values:
        """Return each engine's weighted mix."""
        engines, points = pool.lists.engines, np.zeros(pool.entries.shape)
        weights, mixes = self.weights(engines), [self.params.mix.get(engine, USUAL_MIX) for engine in engines]
        for name in sorted(set().union(*mixes)):
            points += (weights * [mix.get(name, 0.0) for mix in mixes])[:, None, None] * signal(pool, name)
        return Values(points)
