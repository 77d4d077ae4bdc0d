"""Yoda's user profile: a fuzzy term for the confidence in each expert, and then one for the fuzzy cut.

Every gene is a whole number from 0 to P-1, where P is the number of terms. A profile is its own chromosome.
"""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints


def cuts(terms: int) -> Floats:
    """Return the cut that each value t of the last gene stands for: (t + 1)/P."""
    return np.arange(1, terms + 1) / terms


def crisp(terms: int) -> Floats:
    """Return (cut gene, term f) confidences: min(1, (f + 1 - cut)/(P - 1)), with "none" kept at 0."""
    term = np.arange(terms)
    return (np.minimum(1, (term + 1 - cuts(terms)[:, None]) / (terms - 1)) * (term > 0)).astype(np.float32)


def confidences(profiles: Ints, terms: int) -> Floats:
    """Turn (users, experts + 1) profiles into (users, experts) numbers from 0 to 1."""
    return crisp(terms)[profiles[:, -1:], profiles[:, :-1]]
