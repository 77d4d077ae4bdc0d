"""Cutting a page from each search's scored candidates."""

import numpy as np

from metasearch_agents.core.compute import Ints, kernel
from metasearch_sim.broker.stages import Candidates

_LANES = 64
_SLOTS = 2**20


def cut(candidates: Candidates, offsets: Ints, docs: Ints, slots: Ints, rescored: bool = True) -> None:
    """Fill (searches, page) `docs` and `slots` with the best candidates after each offset.

    Ties keep the merged order. Candidates that were not `rescored` are still in it, so the rest are not looked at.
    """
    ranking = candidates.ranking
    depth = min(int(offsets.max(initial=0)) + docs.shape[1], ranking.docs.shape[1])
    bits = np.ascontiguousarray(candidates.scores[:, : None if rescored else depth]).view(np.int32)
    _cut(bits, candidates.rows, ranking.sizes, ranking.docs, offsets, depth, docs, slots)


@kernel
def _cut(bits: Ints, rows: Ints, sizes: Ints, ranked: Ints, offsets: Ints, depth: int, docs: Ints, slots: Ints) -> None:
    """Insertion sort without branches, on many searches side by side so that it runs as SIMD.

    A score's bits and its slot are packed into one whole number that orders as the pair does. It is held as a
    float, whose maximum is one instruction on more processors than an integer's.
    """
    width = bits.shape[1]
    by_slot, size = np.empty((width, _LANES), np.int32), np.empty(_LANES, np.int32)
    keys, best = np.full((width + 1, _LANES), -np.inf), np.empty((depth, _LANES))
    for first in range(0, len(bits), _LANES):
        lanes = min(_LANES, len(bits) - first)
        for lane in range(lanes):
            size[lane] = sizes[rows[first + lane]]
            for slot in range(width):
                by_slot[slot, lane] = bits[first + lane, slot]
        for slot in range(width):
            for lane in range(lanes):
                own = by_slot[slot, lane]
                ordered = np.int32(own if own >= 0 else -(own & 0x7FFFFFFF))
                keys[slot, lane] = np.float64(ordered) * _SLOTS - slot if slot < size[lane] else -np.inf
        best[:] = -np.inf
        for slot in range(0, width, 2):  # one at a time compiles to masked stores, which are four times slower
            one, other = keys[slot], keys[slot + 1]
            worst, better = best[depth - 1], 0
            for lane in range(lanes):
                better += max(one[lane], other[lane]) > worst[lane]
            if better > _LANES // 8:
                for place in range(min(slot + 2, depth)):
                    held = best[place]
                    for lane in range(lanes):
                        held[lane], one[lane], other[lane] = _largest_first(held[lane], one[lane], other[lane])
            elif better:  # late candidates seldom reach a page, so the few searches in which they do go one by one
                for lane in range(lanes):
                    a, b = one[lane], other[lane]
                    for place in range(depth if max(a, b) > worst[lane] else 0):
                        best[place, lane], a, b = _largest_first(best[place, lane], a, b)
        for lane in range(lanes):
            i = first + lane
            listed, shown = ranked[rows[i]], min(depth, size[lane]) - offsets[i]
            for place in range(docs.shape[1]):
                slot = -int(best[np.uint32(offsets[i] + place), lane]) & (_SLOTS - 1) if place < shown else -1
                slots[i, place], docs[i, place] = slot, listed[np.uint32(slot)] if place < shown else -1


@kernel
def _largest_first(held: float, one: float, other: float) -> tuple[float, float, float]:
    kept = max(held, one)
    return max(kept, other), min(held, one), min(kept, other)
