"""Arithmetic that several measures share."""

import math

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_sim.simulation.day import Sessions


def entropy(shares: Floats) -> Floats:
    """Return the entropy of each row of shares, in bits. NumPy vectorises log more widely than log2."""
    return 0.0 - np.einsum("ij,ij->i", shares, np.log(np.maximum(shares, 1e-30))) / math.log(2)


def distance(first: Floats, second: Floats) -> Floats:
    """Return the total variation distance between each pair of rows: the share that would have to move."""
    return np.einsum("ij->i", np.abs(first - second)) / 2


def by_cohort(values: np.ndarray, cohorts: list[slice]) -> list[float]:
    """Return the sum of each cohort's rows."""
    return [values[rows].sum() for rows in cohorts]


def ndcg_by_kind(sessions: Sessions, kinds: Ints, size: int) -> Floats:
    """Return (size, 2, cohorts): the total nDCG and the number of the sessions of each kind, given each one's kind."""
    return np.stack([_total_by_kind(kinds[rows], sessions.ndcg[rows], size) for rows in sessions.cohorts], axis=-1)


@kernel
def _total_by_kind(kinds: Ints, values: Floats, size: int) -> Floats:
    sums = np.zeros((size, 2))
    for i, kind in enumerate(kinds):
        sums[kind, 0] += values[i]
        sums[kind, 1] += 1
    return sums
