"""Arithmetic that several measures share."""

import math

import numpy as np

from metasearch_agents.core.compute import Floats


def entropy(shares: Floats) -> Floats:
    """Return the entropy of each row of shares, in bits. NumPy vectorises log more widely than log2."""
    return 0.0 - np.einsum("ij,ij->i", shares, np.log(np.maximum(shares, 1e-30))) / math.log(2)


def distance(first: Floats, second: Floats) -> Floats:
    """Return the total variation distance between each pair of rows: the share that would have to move."""
    return np.einsum("ij->i", np.abs(first - second)) / 2


def by_cohort(values: np.ndarray, cohorts: list[slice]) -> list[float]:
    """Return the sum of each cohort's rows."""
    return [values[rows].sum() for rows in cohorts]
