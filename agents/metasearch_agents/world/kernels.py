"""The compiled loops behind `World`: looking up gains, drawing needs and working out nDCG."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel

GUIDES = 8
"""The entries per need of a guide table, from which the need for any uniform number is found in a step or two."""


@kernel
def find_candidates(starts: Ints, candidates: Ints, documents: int, queries: Ints, docs: Ints) -> Ints:
    """Return the row of each query's (n, k) documents among all candidates, or -1."""
    found = np.empty(docs.shape, np.int32)
    row_of = np.full(documents + 1, -1, np.int32)  # shifted by one, to leave room for NO_DOC
    for i, query in enumerate(queries):
        first, last = starts[query], starts[query + 1]
        for row in range(np.uint32(first), np.uint32(last)):
            row_of[np.uint32(candidates[row] + 1)] = row
        for j in range(docs.shape[1]):
            row = row_of[np.uint32(docs[i, j] + 1)]
            found[i, j] = row if first <= row < last else -1
    return found


@kernel
def fill_gains(found: Ints, intents: Ints, worth: Floats, categories: Ints, closeness: Floats, gains: Floats) -> None:
    """Fill in the gain of each candidate that was `found`: its worth times its closeness to the intent."""
    for i, intent in enumerate(intents):
        for j in range(found.shape[1]):
            row = found[i, j]
            gains[i, j] = worth[row] * closeness[intent, categories[row]] if row >= 0 else 0


@kernel
def draw_needs(starts: Ints, cumulative: Floats, guide: Ints, intents: Ints, uniforms: Floats) -> Ints:
    """Return a need for each intent, as likely as its popularity."""
    needs = np.empty(len(intents), np.int32)
    for i, intent in enumerate(intents):
        first, size = starts[intent], starts[intent + 1] - starts[intent]
        target = uniforms[i] * cumulative[np.uint32(first + size - 1)]
        need = first + guide[GUIDES * first + int(uniforms[i] * (GUIDES * size - 1))]
        while cumulative[np.uint32(need)] < target:
            need += 1
        needs[i] = need
    return needs


@kernel
def _dcg(gains: Floats, discounts: Floats) -> float:
    total = 0.0
    for rank in range(min(len(gains), len(discounts))):
        total += gains[rank] * discounts[rank]
    return total


@kernel
def ndcg(gains: Floats, ideal: Floats, discounts: Floats) -> Floats:
    """Return each row's DCG over its ideal, or 0 where that is 0."""
    out = np.zeros(len(gains))
    for i in range(len(gains)):
        if ideal[i] > 0:
            out[i] = _dcg(gains[i], discounts) / ideal[i]
    return out


@kernel
def ideal_dcg(
    queries: Ints, intents: Ints, starts: Ints, worth: Floats, categories: Ints, closeness: Floats, discounts: Floats
) -> Floats:
    """Return the DCG of the best page for each need."""
    out = np.empty(len(queries))
    for need, query in enumerate(queries):
        best = np.zeros(len(discounts), np.float32)
        for candidate in range(starts[query], starts[query + 1]):
            gain = worth[candidate] * closeness[intents[need], categories[candidate]]
            for rank in range(len(best)):
                best[rank], gain = max(best[rank], gain), min(best[rank], gain)
        out[need] = _dcg(best, discounts)
    return out
