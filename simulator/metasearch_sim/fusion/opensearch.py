"""The merges of OpenSearch's hybrid search, with the scores that the server gives."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from metasearch_agents.core.registry import register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Combining, Values, ranks_of
from metasearch_sim.fusion.normalise import min_max
from metasearch_sim.fusion.weights import Weighted

MAX_CLAUSES = 5
"""The most queries that one hybrid query may hold."""

_WORST = 0.001
"""What `min_max` gives in place of 0."""


@register("merge", "opensearch")
class OpenSearch(Weighted, Combining):
    """OpenSearch's hybrid search: Σ weight × the `min_max` or `l2` score, or 1 / (rank_constant + rank).

    The scores are the server's if the weights sum to 1, as it demands. So under `min_max`, a list of equal scores
    gives 1 to each result. Ties go to the smaller document id.
    """

    class Params(Weighted.Params):
        technique: Literal["min_max", "l2", "rrf"] = Field("min_max", description="How each list is rescaled.")
        rank_constant: int = Field(60, ge=1, le=10_000, description="The k of the technique rrf.")

        def pipeline(self, engines: Sequence[str]) -> dict[str, Any]:
            """Return the search pipeline for a hybrid query that has a clause for each engine, in this order."""
            shares = self.of(engines) / self.of(engines).sum()
            weights = {"parameters": {"weights": shares.round(6).tolist()}}
            if self.technique == "rrf":
                combination = {"technique": "rrf", "rank_constant": self.rank_constant, **weights}
                return {"phase_results_processors": [{"score-ranker-processor": {"combination": combination}}]}
            processor = {
                "normalization": {"technique": self.technique},
                "combination": {"technique": "arithmetic_mean", **weights},
            }
            return {"phase_results_processors": [{"normalization-processor": processor}]}

    def values(self, pool: Pool) -> Values:
        """Return the weighted scores that the technique gives."""
        if self.params.technique == "rrf":
            points = 1 / (self.params.rank_constant + ranks_of(pool))
        elif self.params.technique == "min_max":
            points = min_max(pool.given)
            points[points == 0] = _WORST
        else:
            scores = np.fmax(pool.given, 0)  # Lucene has no negative scores
            lengths = np.hypot.reduce(scores, axis=2, keepdims=True, initial=0)
            points = scores / np.where(lengths > 0, lengths, 1)
        return Values(points).weighted(self.weights(pool.lists.engines))
