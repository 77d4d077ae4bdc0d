"""One day's page views, tied to the pool, and the model of how far down people look."""

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel, map_blocks
from metasearch_agents.messages.pages import Feedback

STATES = 3
"""A result has no click above it on its page, one, or more."""

_VIEWS_PER_BLOCK = 25_000
_MEMORY = 0.9
_PRIOR_CLICKS = 3.0
_PRIOR_SLOPE = 0.7


class Views:
    """A result's place on its page, together with its state, is its cell.

    Attributes:
        entries: (views, places): each result's entry in the pool. It is `size` for any that has none.
        cells: (views, places).
        reach: Each view's weight: the squared ratio of today's views of its page number to those of the most
            viewed. What few people see, few can contradict.
        click_views, click_entries, click_cells, click_worth: One value for each click on an entry. A click is
            worth d² / (d² + `satisfied`²) after a dwell of d, and 1/2 if the dwell is unknown.
    """

    def __init__(self, feedback: Feedback, satisfied: float) -> None:
        results, pool = feedback.results, feedback.pool
        self.size, self.places = len(pool.docs), results.docs.shape[1]
        self.entries, self.cells = np.empty(results.docs.shape, np.int32), np.empty(results.docs.shape, np.uint16)
        order = _by_row(feedback.rows, len(pool.starts))
        documents = max(pool.docs.max(), results.docs.max()) + 1

        def locate(block: slice) -> None:
            _locate(order[block], feedback.rows, results.docs, pool.starts, pool.docs, documents, self.entries)
            _number_cells(results.clicks[block], self.cells[block])

        map_blocks(locate, len(order), _VIEWS_PER_BLOCK)
        pages = np.bincount(feedback.offsets)
        self.reach = ((pages / pages.max()) ** 2).take(feedback.offsets)

        flat = np.flatnonzero(results.clicks & (self.entries < self.size))
        self.click_views = flat // self.places
        self.click_entries, self.click_cells = self.entries.take(flat), self.cells.take(flat)
        squares = results.dwell.take(flat).astype(np.float64) ** 2
        self.click_worth = np.where(squares > 0, squares / (squares + satisfied**2), 0.5)

    def by_cell(self, weights: Floats, values: Floats) -> Floats:
        """Return (2, cells): the worth of the clicks, and the sum of the entries' `values`, over weighted views."""
        cells = self.places * STATES
        worth = np.bincount(self.click_cells, self.click_worth * weights.take(self.click_views), cells)
        return np.stack([worth, _tally(self.cells, self.entries, np.append(values, 0), weights, cells)])

    def by_entry(self, weights: Floats, chances: Floats) -> Floats:
        """Return (2, entries): the worth of the clicks, and the sum of the cells' `chances`, over weighted views."""
        worth = np.bincount(self.click_entries, self.click_worth * weights.take(self.click_views), self.size)
        return np.stack([worth, _tally(self.entries, self.cells, chances, weights, self.size + 1)[:-1]])


class Examination:
    """The chance that a cell is looked at, relative to the first place.

    It is the worth of the cell's clicks over the estimated value of what it showed. With little evidence, a
    cell leans on its place, and a place on the curve rank^-0.7. No place is looked at more than the one above.
    """

    def __init__(self, places: int) -> None:
        self.places = places
        self._totals = np.zeros((2, places, STATES))
        self._curve = np.arange(1.0, places + 1) ** -_PRIOR_SLOPE
        self.chances = np.repeat(self._curve, STATES)

    def learn(self, totals: Floats, queries: int) -> None:
        """Take in one day's `Views.by_cell`, over some number of distinct `queries`."""
        from scipy.optimize import isotonic_regression

        self._totals = _MEMORY * self._totals + totals.reshape(self._totals.shape)
        worth, value = self._totals.sum(axis=2)
        curve = self._curve * (worth.sum() + 1) / ((value * self._curve).sum() + 1)
        lean = _PRIOR_CLICKS + value / queries  # one query's clicks, however many, cannot tell place from result
        places = (worth + lean * curve) / (value + lean)
        own = (worth + _PRIOR_CLICKS * curve)[:, None] / (value + _PRIOR_CLICKS)[:, None]
        states = (self._totals[0] / own + _PRIOR_CLICKS) / (self._totals[1] + _PRIOR_CLICKS)
        falling = isotonic_regression(places, weights=value + lean, increasing=False).x
        self.chances = np.minimum(states * (falling / falling[0])[:, None], 1).ravel()


@kernel
def _by_row(rows: Ints, size: int) -> Ints:
    """Return the views in the order of their rows, by a counting sort."""
    places, order = np.zeros(size, np.int64), np.empty(len(rows), np.int32)
    for row in rows:
        places[row + 1] += 1
    for row in range(1, size):
        places[row] += places[row - 1]
    for view, row in enumerate(rows):
        order[places[row]] = view
        places[row] += 1
    return order


@kernel
def _locate(order: Ints, rows: Ints, shown: Ints, starts: Ints, docs: Ints, documents: int, entries: Ints) -> None:
    """One table from document to entry serves all the views of a row. Its first place stands for `NO_DOC`."""
    entry_of, row, first = np.full(documents + 1, -1, np.int32), -1, 0
    for view in order:
        if rows[view] != row:
            row, first = rows[view], starts[rows[view]]
            for entry in range(first, starts[row + 1]):
                entry_of[docs[entry] + 1] = entry
        own, out = shown[view], entries[view]
        for place in range(len(own)):
            entry = entry_of[np.uint32(own[place] + 1)]
            out[place] = entry if entry >= first else len(docs)


@kernel
def _number_cells(clicks: Bools, cells: Ints) -> None:
    for view in range(len(clicks)):
        above = 0
        for place in range(clicks.shape[1]):
            cells[view, place] = place * STATES + min(above, STATES - 1)
            above += clicks[view, place]


@kernel
def _tally(groups: Ints, sources: Ints, values: Floats, weights: Floats, size: int) -> Floats:
    totals = np.zeros(size)
    for view, weight in enumerate(weights):
        for place in range(groups.shape[1]):
            totals[np.uint32(groups[view, place])] += weight * values[np.uint32(sources[view, place])]
    return totals
