"""How much of the bonus for doubtful results each query can afford."""

from metasearch_agents.core.compute import Floats
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.batched_dcg import halve_to_budget, log_discounts


def affordable(pool: Pool, gains: Floats, doubts: Floats, weights: Floats, budget: float, page: int) -> Floats:
    """Return each row's weight, halved until ranking by gain + weight × doubt costs little enough, or else 0.

    The cost is the share of the first page's expected DCG that is lost against ranking by `gains` alone. It may
    be at most `budget`.
    """
    weights, discounts = weights.copy(), log_discounts(page)
    pool.map_rows(
        lambda rows: halve_to_budget(
            pool.starts[rows.start :], pool.docs, gains, doubts, weights[rows], budget, discounts
        )
    )
    return weights
