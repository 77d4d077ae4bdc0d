"""DCG and measures of the like form, for many ways of scoring the same results. `tune` and `adaptive` search with it.

Results lie end to end, as in a pool: those of query `q` are `starts[q]:starts[q + 1]`. Ties go to the smaller doc.
"""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel

SUM, PRECISION, CASCADE = range(3)
"""A page is worth Σ discount × gain × a factor: 1 for DCG, the gains so far for AP, or for ERR and RR the chance
that no earlier result satisfied."""

_HALVINGS = 6


def log_discounts(page: int) -> Floats:
    """Return 1 / log2(rank + 1) for each rank of a page."""
    return 1 / np.log2(np.arange(page) + 2)


@kernel
def fill_values(
    starts: Ints, docs: Ints, gains: Floats, terms: Floats, weights: Floats, discounts: Floats, form: int, out: Floats
) -> None:
    """Fill (trials, queries) `out` with the value of each query's best page by the scores `weights @ terms`."""
    top = np.empty(len(discounts) + 1, np.uint32)
    out[:] = 0
    for query in range(len(starts) - 1):
        own = slice(starts[query], starts[query + 1])
        own_terms, own_docs, own_gains = terms[:, own].copy(), docs[own], gains[own]
        scores = np.empty(len(own_docs))
        for trial in range(len(weights) if own_gains.any() else 0):
            scores[:] = 0
            for term in range(len(own_terms)):
                weight, row = weights[trial, term], own_terms[term]
                for result in range(len(scores)):
                    scores[result] += weight * row[result]
            out[trial, query] = _value(scores, own_docs, own_gains, discounts, form, top)


@kernel
def halve_to_budget(
    starts: Ints, docs: Ints, gains: Floats, bonuses: Floats, weights: Floats, budget: float, discounts: Floats
) -> None:
    """Halve each query's weight until gain + weight × bonus loses at most `budget` of the best DCG, or make it 0."""
    top = np.empty(len(discounts) + 1, np.uint32)
    for query in range(len(weights)):
        if weights[query] > 0:
            own = slice(starts[query], starts[query + 1])
            least = (1 - budget) * _value(gains[own], docs[own], gains[own], discounts, SUM, top)
            for _ in range(_HALVINGS):
                scores = gains[own] + weights[query] * bonuses[own]
                if _value(scores, docs[own], gains[own], discounts, SUM, top) >= least:
                    break
                weights[query] /= 2
            else:
                weights[query] = 0


@kernel
def _value(scores: Floats, docs: Ints, gains: Floats, discounts: Floats, form: int, top: Ints) -> float:
    """Return the value of one query's best page by `scores`. `top` is room for the page and one more result."""
    total, found, unsatisfied = 0.0, 0.0, 1.0
    for place in range(_fill_top(scores, docs, top)):
        worth = gains[top[place]]
        found += worth
        factor = 1.0 if form == SUM else found if form == PRECISION else unsatisfied
        total, unsatisfied = total + discounts[place] * worth * factor, unsatisfied * (1 - worth)
    return total


@kernel
def _fill_top(scores: Floats, docs: Ints, top: Ints) -> int:
    """Put the best results into all but the last place of `top`, best first, and return how many there are."""
    count, least = 0, -np.inf
    for result in range(len(scores)):
        score, place = scores[result], count
        if score < least:
            continue
        while place:
            above = top[np.uint32(place - 1)]
            if score < scores[above] or (score == scores[above] and docs[result] > docs[above]):
                break
            top[np.uint32(place)] = above
            place -= 1
        top[np.uint32(place)], count = result, min(count + 1, len(top) - 1)
        if count == len(top) - 1:
            least = scores[top[count - 1]]
    return count
