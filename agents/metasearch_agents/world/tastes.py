"""Tastes: likings that cut across the tree, such as for short texts or for one publisher's style."""

from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Floats, Ints


@dataclass(frozen=True)
class Tastes:
    """Each document and each user has one of `count` tastes, drawn evenly and whatever their categories.

    Attributes:
        strength: The share of its gain that a document loses for a user of another taste.
        documents: Each document's taste.
    """

    count: int
    strength: float
    documents: Ints

    def liking(self, tastes: Ints, docs: Ints) -> Floats:
        """Return what the gains of (n, k) documents are multiplied by, for n users with these tastes."""
        suited = self.documents.take(docs, mode="clip") == tastes[:, None]
        return np.where(suited, np.float32(1), np.float32(1 - self.strength))
