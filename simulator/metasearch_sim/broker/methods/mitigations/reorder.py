"""What the mitigations share: they fill a page place by place, and must hand that order on as scores."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_sim.broker.stages import Candidates, Personaliser

_FAR = np.float32(1e30)


class Reorderer(Personaliser):
    """Chooses the first page. The other candidates follow it in the order they had.

    The result in each place takes the score that the place had before, so a later stage meets the same scale.
    """

    def idle(self) -> bool:
        """Return whether the parameters ask for no change."""
        raise NotImplementedError

    def choose(self, candidates: Candidates, left: Floats, page: Ints) -> None:
        """Fill (searches, places) `page`, which starts as -1, with the candidates' slots.

        `left` is the scores, with -inf for padding. Set a candidate's to -inf on taking it.
        """
        raise NotImplementedError

    def rescore(self, candidates: Candidates) -> Floats:
        if self.idle():
            return candidates.scores
        sizes, width = candidates.ranking.sizes[candidates.rows], candidates.scores.shape[1]
        left = _untaken(candidates.scores, sizes)
        ladder = np.sort(left, axis=1)
        page = np.full((len(left), min(self.context.page, width)), -1, np.int32)
        self.choose(candidates, left, page)
        _hand_out(ladder, sizes, page, left)
        return left


@kernel
def _untaken(scores: Floats, sizes: Ints) -> Floats:
    """Copy the scores so that only padding is -inf. An earlier stage may have sunk a result with it."""
    left = np.empty(scores.shape, np.float32)
    for i, size in enumerate(sizes):
        for slot in range(scores.shape[1]):
            left[i, slot] = min(max(scores[i, slot], -_FAR), _FAR) if slot < size else np.float32(-np.inf)
    return left


@kernel
def _hand_out(ladder: Floats, sizes: Ints, page: Ints, scores: Floats) -> None:
    """Lower the scores that are left to fit under the page, and score the page strictly above them."""
    for i in range(len(scores)):
        own, places = scores[i], min(page.shape[1], sizes[i])
        best = np.float32(-np.inf)
        for slot in range(sizes[i]):
            best = max(best, own[slot])
        drop = best - ladder[i, -1 - places] if places < sizes[i] else np.float32(0)
        for slot in range(len(own)):
            own[slot] = own[slot] - drop if slot < sizes[i] else 0
        below = best - drop
        for place in range(places - 1, -1, -1):
            below = max(ladder[i, -1 - place], np.nextafter(below, np.float32(np.inf)))
            own[page[i, place]] = below
