"""Ways to make the scores of different engines comparable, one list at a time.

Montague and Aslam, CIKM 2001; Renda and Straccia, SAC 2003.
"""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Values, ranks_of

NORMALISATIONS = "min-max", "max", "sum", "z-score", "rank", "borda", "none"


def lifted(scores: Floats) -> Floats:
    """Raise each list that has a negative score until its worst is 0."""
    worst = np.fmin.reduce(scores, axis=2, keepdims=True, initial=0)
    return scores - worst if worst.any() else scores


def borda_points(pool: Pool) -> Values:
    """Return Borda's points: of n results, a list gives n to its first, and shares the rest among those it lacks."""
    sizes = np.diff(pool.starts)
    return Values(sizes[:, None] + 1 - ranks_of(pool), (sizes - pool.lengths + 1) / 2)


def min_max(scores: Floats) -> Floats:
    """Return (score - min) / (max - min) for each list, or 1 throughout one whose scores are equal."""
    scores = scores - _worst(scores)
    return _divided(scores, _best(scores), 1.0)


def normalised(pool: Pool, name: str) -> Values:
    """Rescale each list, unless its scores are so far apart that they would overflow."""
    if name == "borda":
        points, sizes = borda_points(pool), np.maximum(np.diff(pool.starts), 1)
        return Values(np.maximum(points.present, 0)[None] / sizes[:, None], points.absent / sizes)
    try:
        with np.errstate(over="raise"):
            return Values(pool.given if name == "none" else _rescaled(pool, name))
    except FloatingPointError:
        raise InputError(f"scores near ±1e308 are too large for the norm '{name}'. Use the norm 'rank'.") from None


def _rescaled(pool: Pool, name: str) -> Floats:
    lengths = np.maximum(pool.lengths, 1.0)[:, :, None]
    if name == "rank":
        return np.maximum(1 - (ranks_of(pool) - 1) / lengths, 0)
    scores = pool.given
    # A list of equal scores counts down from its length, or all would be its best.
    if (flat := (_worst(scores) == _best(scores)) & (lengths > 1)).any():
        scores = np.where(flat & (pool.entries >= 0), lengths + 1 - ranks_of(pool), scores)
    if name == "max":
        scores = lifted(scores)
        return _divided(scores, _best(scores), 1.0)
    if name == "sum":
        scores = scores - _worst(scores)
        return _divided(scores, _total(scores), 1 / lengths)
    scores = min_max(scores)  # for z-scores too, so that their squares cannot overflow
    if name == "z-score":
        scores[pool.entries < 0] = np.nan
        scores -= _total(scores) / lengths
        return _divided(scores, np.sqrt(_total(scores**2) / lengths), 0.0)
    return scores


def _worst(scores: Floats) -> Floats:
    return np.fmin.reduce(scores, axis=2, keepdims=True, initial=np.inf)


def _best(scores: Floats) -> Floats:
    return np.fmax.reduce(scores, axis=2, keepdims=True, initial=-np.inf)


def _total(scores: Floats) -> Floats:
    """Add up each list from its top, so that the padding cannot change the rounding."""
    return np.nancumsum(scores, axis=2)[:, :, -1:]


def _divided(scores: Floats, by: Floats, level: Floats | float) -> Floats:
    """Divide each list, or give it `level` throughout where there is nothing to divide by."""
    return np.divide(scores, by, out=np.full(scores.shape, level), where=by > 0)


def _known(name: str) -> str:
    if name not in NORMALISATIONS:
        raise unknown("normalisation", name, NORMALISATIONS)
    return name


Normalisation = Annotated[
    str,
    AfterValidator(_known),
    Field(description=f"How each list's scores are rescaled: {', '.join(NORMALISATIONS)}.", examples=[*NORMALISATIONS]),
]
