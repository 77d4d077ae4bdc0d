"""Ways to make the scores of different engines comparable, one list at a time.

Montague and Aslam, CIKM 2001; Renda and Straccia, SAC 2003.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Values, ranks_of


def lifted(scores: Floats) -> Floats:
    """Raise each list that has a negative score until its worst is 0."""
    worst = np.fmin.reduce(scores, axis=2, keepdims=True, initial=0)
    return scores - worst if worst.any() else scores


def borda_points(pool: Pool) -> Values:
    """Return Borda's points: of n results, a list gives n to its first, and shares the rest among those it lacks."""
    sizes = np.diff(pool.starts)
    return Values(sizes[:, None] + 1 - ranks_of(pool), (sizes - pool.lengths + 1) / 2)


def _given(pool: Pool) -> Floats:
    """Return the engines' scores. A list of equal ones counts down from its length, or all would be its best."""
    best = np.fmax.reduce(pool.given, axis=2, keepdims=True, initial=-np.inf)
    flat = (_worst(pool.given) == best) & (_lengths(pool) > 1)
    if not flat.any():
        return pool.given
    return np.where(flat & (pool.entries >= 0), _lengths(pool) + 1 - ranks_of(pool), pool.given)


def _worst(scores: Floats) -> Floats:
    return np.fmin.reduce(scores, axis=2, keepdims=True, initial=np.inf)


def _best(scores: Floats) -> Floats:
    return np.fmax.reduce(scores, axis=2, keepdims=True, initial=0)


def _lengths(pool: Pool) -> Floats:
    return np.maximum(pool.lengths, 1.0)[:, :, None]


def _divided(scores: Floats, by: Floats, level: Floats | float) -> Values:
    """Divide each list, or give it `level` throughout where there is nothing to divide by."""
    return Values(np.divide(scores, by, out=np.full(scores.shape, level), where=by > 0))


def min_max(scores: Floats) -> Values:
    """Return (score - min) / (max - min) for each list, or 1 throughout one whose scores are equal."""
    scores = scores - _worst(scores)
    return _divided(scores, _best(scores), 1.0)


def _max(pool: Pool) -> Values:
    scores = lifted(_given(pool))
    return _divided(scores, _best(scores), 1.0)


def _total(scores: Floats) -> Floats:
    """Add up each list from its top, so that the padding cannot change the rounding."""
    return np.nancumsum(scores, axis=2)[:, :, -1:]


def _sum(pool: Pool) -> Values:
    scores = _given(pool)
    scores = scores - _worst(scores)
    return _divided(scores, _total(scores), 1 / _lengths(pool))


def _z_score(pool: Pool) -> Values:
    scores = min_max(_given(pool)).present  # so that squares cannot overflow
    scores[pool.entries < 0] = np.nan
    scores -= _total(scores) / _lengths(pool)
    return _divided(scores, np.sqrt(_total(scores**2) / _lengths(pool)), 0.0)


def _rank(pool: Pool) -> Values:
    return Values(np.maximum(1 - (ranks_of(pool) - 1) / _lengths(pool), 0))


def _borda(pool: Pool) -> Values:
    points, sizes = borda_points(pool), np.maximum(np.diff(pool.starts), 1)
    return Values(np.maximum(points.present, 0)[None] / sizes[:, None], points.absent / sizes)


NORMALISATIONS: dict[str, Callable[[Pool], Values]] = {
    "min-max": lambda pool: min_max(_given(pool)),
    "max": _max,
    "sum": _sum,
    "z-score": _z_score,
    "rank": _rank,
    "borda": _borda,
    "none": lambda pool: Values(pool.given),
}


def normalised(pool: Pool, name: str) -> Values:
    """Rescale each list, unless its scores are so far apart that they would overflow."""
    try:
        with np.errstate(over="raise"):
            return NORMALISATIONS[name](pool)
    except FloatingPointError:
        raise InputError(f"scores near ±1e308 are too large for the norm '{name}'. Use the norm 'rank'.") from None


def _known(name: str) -> str:
    if name not in NORMALISATIONS:
        raise unknown("normalisation", name, NORMALISATIONS)
    return name


Normalisation = Annotated[
    str,
    AfterValidator(_known),
    Field(description=f"How each list's scores are rescaled: {', '.join(NORMALISATIONS)}.", examples=[*NORMALISATIONS]),
]
