"""What passes between the broker and its users. Each row is one view of one page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.messages.pool import Pool

ALL = -1
"""The route of a search that every broker answers, on one mixed page."""


@dataclass(frozen=True)
class Rows:
    """Arrays that share their first axis, and can be sliced and joined together."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        return type(self)(*[column[rows] for column in self.columns()])

    def take(self, rows: Ints) -> Self:
        """Return these rows: a quicker `self[rows]`."""
        return type(self)(*[column.take(rows, axis=0) for column in self.columns()])

    def columns(self) -> list[Any]:
        """Return the arrays, in the order of the fields."""
        return [getattr(self, name) for name in self.__dataclass_fields__]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Stack several, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*(part.columns() for part in parts), strict=True)))


@dataclass(frozen=True)
class Requests(Rows):
    """Who asks for which page of which query."""

    accounts: Ints
    queries: Ints
    offsets: Ints
    """How many results to skip: 0 for the first page."""


@dataclass(frozen=True)
class Pages(Rows):
    """The pages shown, padded with `NO_DOC`."""

    docs: Ints
    recommended: Ints
    """The block of recommended items beside the results. It has no columns if nothing recommends."""
    rows: Ints
    """Each page's row in the day's lists and merged ranking."""
    slots: Ints
    """Where each result stood in the merged ranking, from 0; -1 for padding."""


@dataclass(frozen=True)
class RoutedPages(Pages):
    """The pages of a model with several brokers, which are numbered from 0."""

    routes: Ints
    """The broker that made each page, or `ALL`."""
    sources: Ints
    """The broker whose result each place holds."""
    credited: Bools
    """False in the top stretch of a mixed page on which all brokers agree."""


@dataclass(frozen=True)
class Signals(Rows):
    """The documents shown and the five signals on each, all of shape (pages, places)."""

    docs: Ints
    clicks: Bools
    dwell: Floats
    """Seconds."""
    downloads: Bools
    plus: Bools
    minus: Bools

    @staticmethod
    def blank(docs: Ints) -> "Signals":
        """Return signals in which nobody has done anything yet."""
        clicks, downloads, plus, minus = (np.zeros(docs.shape, bool) for _ in range(4))
        return Signals(docs, clicks, np.zeros(docs.shape, np.float32), downloads, plus, minus)

    @cached_property
    def clicked(self) -> tuple[Ints, Ints]:
        """The row and the place of every click."""
        rows = self.click_cells // max(self.clicks.shape[1], 1)
        return rows, self.click_cells - rows * self.clicks.shape[1]

    @property
    def clicked_docs(self) -> Ints:
        """The document of every click."""
        return self.docs.take(self.click_cells)

    @cached_property
    def click_cells(self) -> Ints:
        """The flat index of every click: `dwell.take(click_cells)` is a quicker `dwell[clicked]`."""
        return np.flatnonzero(self.clicks)


@dataclass(frozen=True)
class Feedback:
    """Everything that a learner may know of one step. Nothing in it tells honest accounts from others."""

    step: int
    accounts: Ints
    queries: Ints
    offsets: Ints
    """The result in place `p` of row `r` had rank `offsets[r] + p + 1`."""
    results: Signals
    recommended: Signals
    pool: Pool
    """The engines' lists that the pages were made from."""
    rows: Ints
    """Each page's row in `pool.lists`."""
    routes: Ints | None = None
    sources: Ints | None = None
    """With several brokers, these two are as in `RoutedPages`."""

    def take(self, rows: Ints) -> "Feedback":
        """Return some of the pages."""
        own = vars(self).items()
        arrays: dict[str, Any] = {name: each.take(rows, axis=0) for name, each in own if isinstance(each, np.ndarray)}
        return replace(self, results=self.results.take(rows), recommended=self.recommended.take(rows), **arrays)

    def exposure(self, owners: Ints, size: int) -> Floats:
        """Return the attention that each of `size` owners' documents got: 1/log2(r + 1) for a view at rank r.

        `owners` has each document's owner, or -1.
        """
        docs = self.results.docs
        attention = 1 / np.log2(np.arange(self.offsets.max(initial=0) + docs.shape[1]) + 2)
        return _exposure(docs, self.offsets, attention, owners, size)


@kernel
def _exposure(docs: Ints, offsets: Ints, attention: Floats, owners: Ints, size: int) -> Floats:
    totals = np.zeros(size + 1)
    for page, offset in enumerate(offsets):
        for place, doc in enumerate(docs[page]):
            totals[owners[doc] + 1 if doc >= 0 else 0] += attention[offset + place]
    return totals[1:]
