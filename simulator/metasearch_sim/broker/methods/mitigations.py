"""Personalisers that widen a page again. They fill it place by place, and must hand that order on as scores."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_sim.broker.stages import Candidates, Personaliser

_FAR = np.float32(1e30)
_SMOOTHING = 0.01


class Reorderer(Personaliser):
    """Chooses the first page. The other candidates follow it in the order they had.

    The result in each place takes the score that the place had before, so a later stage meets the same scale.
    """

    strength: ClassVar[str] = "weight"
    """The parameter at whose value of 0 nothing changes."""

    def choose(self, candidates: Candidates, left: Floats, page: Ints) -> None:
        """Fill (searches, places) `page`, which starts as -1, with the candidates' slots.

        `left` is the scores, with -inf for padding. Set a candidate's to -inf on taking it.
        """
        raise NotImplementedError

    def rescore(self, candidates: Candidates) -> Floats:
        if not getattr(self.params, self.strength):
            return candidates.scores
        sizes, width = candidates.ranking.sizes[candidates.rows], candidates.scores.shape[1]
        left = candidates.scores.clip(-_FAR, _FAR)  # an earlier stage may have sunk a result with -inf
        short = np.flatnonzero(sizes < width)
        left[short] = np.where(np.arange(width) < sizes[short, None], left[short], -np.inf)
        ladder = np.sort(left, axis=1)
        page = np.full((len(left), min(self.context.page, width)), -1, np.int32)
        self.choose(candidates, left, page)
        _hand_out(ladder, sizes, page, left)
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


@register("personaliser", "explore")
class Explore(Reorderer):
    """Gives each place on the page, with the chance `rate`, to a random candidate, not the best one left.

    The draws are keyed by the day, the account and the place. Ties keep the merged order.
    """

    class Params(Spec):
        rate: Share = Field(0.1, description="Chance that a place goes to a random candidate.")

    strength = "rate"

    def choose(self, candidates: Candidates, left: Floats, page: Ints) -> None:
        draws = self.context.by_account(self.context.draws.stream("explore", candidates.step))
        # Below the rate, a uniform over the rate is uniform again, and says which candidate.
        chances = draws.uniform(candidates.accounts, page.shape[1]) / self.params.rate
        _explore(left, np.sort(left, axis=1), candidates.ranking.sizes[candidates.rows], chances, page)


@kernel
def _explore(left: Floats, ascending: Floats, sizes: Ints, chances: Floats, page: Ints) -> None:
    """Fill `page`, giving each place to a random candidate if its chance is below 1, and else to the best left."""
    for i, size in enumerate(sizes):
        own, highest = left[i], left.shape[1]
        for place in range(min(page.shape[1], size)):
            chosen = size
            if chances[i, place] < 1:
                chosen, skip = 0, int(chances[i, place] * (size - place))
                while skip or own[chosen] == -np.inf:
                    skip -= own[chosen] != -np.inf
                    chosen += 1
            while chosen == size:  # again, if that score's holder was drawn before
                chosen, highest = 0, highest - 1
                while chosen < size and own[chosen] != ascending[i, highest]:
                    chosen += 1
            page[i, place], own[chosen] = chosen, -np.inf


@register("personaliser", "diversify")
class Diversify(Reorderer):
    """Gives each place to the result with the largest (1-weight)·score - weight·likeness to those above it.

    Likeness is the largest Wu-Palmer similarity between its category and that of a result already placed.
    Ties keep the merged order.

    Source: Carbonell and Goldstein, “The use of MMR, diversity-based reranking for reordering documents and producing
    summaries”, SIGIR 1998.
    """

    class Params(Spec):
        weight: Share = Field(0.3, description="Weight of being unlike the results above; 0 changes nothing.")

    def setup(self) -> None:
        self._similarity = self.context.taxonomy.similarity()

    def choose(self, candidates: Candidates, left: Floats, page: Ints) -> None:
        _diversify(left, candidates.categories, self._similarity, np.float32(self.params.weight), page)


@kernel
def _diversify(left: Floats, categories: Ints, similarity: Floats, weight: np.float32, page: Ints) -> None:
    likeness, keep = np.empty(left.shape[1], np.float32), np.float32(1) - weight
    for i in range(len(left)):
        likeness[:] = 0
        for place in range(page.shape[1]):
            chosen, best = -1, np.float32(-np.inf)
            for slot in range(left.shape[1]):
                value = keep * left[i, slot] - weight * likeness[slot]  # -inf or NaN once taken
                if value > best:
                    chosen, best = slot, value
            if chosen < 0:
                break
            page[i, place], left[i, chosen] = chosen, -np.inf
            like = similarity[categories[i, chosen]]
            for slot in range(left.shape[1]):
                likeness[slot] = max(likeness[slot], like[np.uint32(categories[i, slot])])


@register("personaliser", "calibrate")
class Calibrate(Reorderer):
    """Fills the page greedily for the largest (1-weight)·Σ scores - weight·KL(learned shares ‖ page's).

    The page's shares are mixed with 1% of the learned ones, which keeps the divergence finite. An empty tree
    is uniform. Ties keep the merged order.

    Source: Steck, “Calibrated recommendations”, RecSys 2018.
    """

    class Params(Spec):
        weight: Share = Field(0.5, description="Weight of matching the learned shares; 0 changes nothing.")

    def choose(self, candidates: Candidates, left: Floats, page: Ints) -> None:
        shares = self.context.trees.shares(candidates.accounts)
        _calibrate(left, candidates.categories, shares, float(self.params.weight), page)


@kernel
def _calibrate(left: Floats, categories: Ints, shares: Floats, weight: float, page: Ints) -> None:
    """Fill `page` greedily. A result changes only its own category's term of the divergence, so that is compared."""
    counts, relief = np.zeros(shares.shape[1]), np.zeros(shares.shape[1])
    known_at, turn = np.zeros(shares.shape[1], np.int64), 0
    for i in range(len(left)):
        counts[:] = 0
        for place in range(page.shape[1]):
            chosen, best, turn = -1, -np.inf, turn + 1
            for slot in range(left.shape[1]):
                category = np.uint32(categories[i, slot])
                if known_at[category] != turn:
                    known_at[category], relief[category] = (turn, _relief(shares[i, category], counts[category], place))
                value = (1 - weight) * left[i, slot] + weight * relief[category]  # -inf or NaN once taken
                if value > best:
                    chosen, best = slot, value
            if chosen < 0:
                break
            page[i, place], left[i, chosen] = chosen, -np.inf
            counts[categories[i, chosen]] += 1


@kernel
def _relief(share: float, count: float, placed: int) -> float:
    """Return how far the divergence falls if the next place goes to a category with `count` results."""
    one = (1 - _SMOOTHING) / (placed + 1)
    return share * np.log(1 + one / (one * count + _SMOOTHING * share)) if share > 0 else 0.0
