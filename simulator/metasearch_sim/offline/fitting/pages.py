"""A log's result pages as arrays, which is how click models read them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.messages.pages import Rows

NO_PAIR = -1
_GRADE_CLASSES = 4


@dataclass(frozen=True)
class LoggedPages(Rows):
    """A row for each page and a column for each place on it."""

    queries: Ints
    """The number of each page's query."""
    pairs: Ints
    """The number of each result's (query, document) pair, or `NO_PAIR` where nothing was shown."""
    clicks: Bools
    gains: Floats
    """From 0 to 1, or NaN for a result that has no grade."""

    @classmethod
    def of(cls, results: pl.DataFrame, queries: Ints) -> "LoggedPages":
        """Return the pages of some `results` (`page`, `place`, `doc`, `clicked`, `gain`), given each page's query.

        `doc` is a 64-bit hash of the document's id.
        """
        page, place = results["page"].to_numpy(), results["place"].to_numpy()
        shape, at = (len(queries), place.max() + 1), (page, place)
        pages = cls(queries, np.full(shape, NO_PAIR, np.int32), np.zeros(shape, bool), np.full(shape, np.nan, "f4"))
        keys = results["doc"].to_numpy() >> np.uint64(26)
        keys |= queries.astype(np.uint64).take(page) << np.uint64(38)  # so that a query's pairs lie together
        pages.pairs[at] = pl.Series(keys).rank("dense").to_numpy() - 1
        pages.clicks[at], pages.gains[at] = results["clicked"].to_numpy(), results["gain"].to_numpy()
        return pages

    @property
    def shown(self) -> Bools:
        """Which places hold a result."""
        return self.pairs != NO_PAIR

    @property
    def depth(self) -> int:
        """The number of places on a page."""
        return self.pairs.shape[1]

    def pair_grades(self) -> Ints:
        """Return a class for each pair: 0 if it has no grade, and from 1 up by its mean gain."""
        graded, size = ~np.isnan(self.gains), self.pairs.max() + 1
        views = np.bincount(self.pairs[graded], minlength=size)
        means = np.bincount(self.pairs[graded], self.gains[graded], size) / views.clip(1)
        return (np.rint(means * _GRADE_CLASSES) + (views > 0)).astype(np.int8)

    def last_clicks(self) -> Ints:
        """Return the rank of each page's lowest click, or 0 if it has none."""
        return (self.clicks * np.arange(1, self.depth + 1, dtype=np.int16)).max(axis=1)

    def distances(self) -> Ints:
        """Return each result's rank minus that of the last click above it, or its rank if there is none."""
        ranks = np.arange(1, self.depth + 1, dtype=np.int16)
        above = np.zeros(self.clicks.shape, np.int16)
        above[:, 1:] = np.maximum.accumulate(self.clicks * ranks, axis=1)[:, :-1]
        return ranks - above
