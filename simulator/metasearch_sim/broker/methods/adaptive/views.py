"""Turning a day's page views into evidence, weighted by the trust in each account and the chance of examination."""

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel, map_blocks
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.methods.adaptive.ledger import AGAINST, CLICKS, DWELLS, EVIDENCE, FOR, LOG_DWELL
from metasearch_sim.broker.methods.adaptive.model import PLACES, Model

STATES = 3
"""A result has no click above it on its page, one just above it, or one further up."""

_VIEWS_PER_BLOCK = 25_000
_MEMORY = 0.9
_PRIOR_CLICKS = 5.0
_SHORTEST_DWELL, _LONGEST_DWELL = 1.0, 1800.0

_EXTRA_CLICKS = (0.05, 0.3)
"""The rival explanations: an account that also clicks this share of the results, wherever they stand."""
_MOST_SUSPICION = 20.0
_LEAST_CHANCE = 1e-3
_STEEPNESS = 3
"""An account keeps nearly all its weight until close to the tolerance, or honest surprises would be discounted."""
_VOLUME = 3
"""In one day, no account counts for more than this many times the median account's views."""


class Views:
    """One day's page views, with each result's entry in the pool and its cell, which is its place and its state.

    Attributes:
        entries: (views, places): each result's entry in the pool. It is `size` for any that has none.
        cells: (views, places).
        reach: Each view's weight: the squared ratio of today's views of its page number to those of the most
            viewed. What few people see, few can contradict.
        click_views, click_entries, click_cells, click_dwell, click_for, click_against: One value for each click
            on an entry.
    """

    def __init__(self, feedback: Feedback) -> None:
        results, pool = feedback.results, feedback.pool
        self.size, self.places = len(pool.docs), results.docs.shape[1]
        self.entries, self.cells = np.empty(results.docs.shape, np.int32), np.empty(results.docs.shape, np.uint16)
        narrow_rows = feedback.rows.astype(np.min_scalar_type(len(pool.starts)))  # NumPy sorts 16 bits by counting
        self._order = order = np.argsort(narrow_rows, kind="stable")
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
        self.click_dwell, self.click_against = results.dwell.take(flat), results.minus.take(flat)
        self.click_for = results.downloads.take(flat).astype(np.int8) + results.plus.take(flat)

    def agreement(self, weights: Floats) -> Floats:
        """Return, for each click, the share of its entry's other weighted views that clicked it too."""
        own, entries = weights.take(self.click_views), self.click_entries
        views = np.bincount(self.entries.ravel(), np.repeat(weights, self.places)).take(entries)
        return (np.bincount(entries, own).take(entries) - own) / (views - own + 1)

    def by_cell(self, weights: Floats, gains: Floats, attractiveness: Floats) -> Floats:
        """Return (3, cells) over weighted views: the clicks, the views, and the sum of the entries' `attractiveness`.

        Each result also counts by its expected gain, since bots click the worthless ones whatever lies above.
        """
        cells = self.places * STATES
        clicks = np.bincount(self.click_cells, weights.take(self.click_views) * gains.take(self.click_entries), cells)
        return np.vstack([clicks, _by_cell(self.entries, self.cells, weights, gains, attractiveness, cells).T])

    def evidence(self, weights: Floats, factors: Floats) -> tuple[Ints, Floats]:
        """Return the entries that were shown, and a row of evidence on each. A view counts as its cell's factor."""
        shown = np.zeros(self.size + 1, bool)
        shown[self.entries] = True
        entries, rows = np.flatnonzero(shown[:-1]), np.cumsum(shown, dtype=np.int32) - 1
        evidence = np.zeros((len(entries) + 1, EVIDENCE))
        _add_views(self._order, self.entries, self.cells, weights, factors, rows, evidence)
        firsts, counts = rows.take(self.click_entries).astype(np.int64) * EVIDENCE, weights.take(self.click_views)
        timed = counts * (self.click_dwell > 0)
        for column, amounts in (
            (CLICKS.start + np.minimum(self.click_cells // STATES, PLACES - 1), counts),
            (FOR, counts * self.click_for),
            (AGAINST, counts * self.click_against),
            (DWELLS, timed),
            (LOG_DWELL, timed * np.log(np.fmin(np.fmax(self.click_dwell, _SHORTEST_DWELL), _LONGEST_DWELL))),
        ):
            np.add.at(evidence.ravel(), firsts + column, amounts)
        return entries, evidence[:-1].astype(np.float32)


class Examination:
    """How much likelier examination is in each cell than at its place as a whole.

    The factor is the cell's clicks over those that the model expected, relative to the same ratio for the place. So
    it suits people who stop after a click as well as those who read on. Places past the model's last count as
    cells of that one.
    """

    def __init__(self, places: int) -> None:
        self.places = places
        ranks = np.repeat(np.arange(1, places + 1), STATES)
        self._shared = np.minimum(ranks, PLACES) - 1
        self.factors = self._usual = np.minimum(PLACES / ranks, 1)
        self._totals = np.zeros((2, places * STATES))

    def expected(self, model: Model, cells: Ints, attractiveness: Floats) -> Floats:
        """Return people's chance of a click on results with this `attractiveness` in these `cells`."""
        blind = model.blind.take(self._shared).take(cells)
        return (self.factors * model.examined.take(self._shared)).take(cells) * (blind + (1 - blind) * attractiveness)

    def learn(self, model: Model, by_cell: Floats) -> None:
        """Take in one day's `Views.by_cell`."""
        (clicks, views, attractiveness), place = by_cell, self._shared
        expected = (
            self._usual * model.examined[place] * (attractiveness + model.blind[place] * (views - attractiveness))
        )
        self._totals = _MEMORY * self._totals + [clicks, expected]
        clicks, expected = self._totals
        overall = (np.bincount(place, clicks) + 1) / (np.bincount(place, expected) + 1)
        self.factors = self._usual * (clicks + _PRIOR_CLICKS) / (expected * overall[place] + _PRIOR_CLICKS)


@kernel
def _locate(order: Ints, rows: Ints, shown: Ints, starts: Ints, docs: Ints, documents: int, entries: Ints) -> None:
    """Fill `entries` with each shown result's entry in the pool, through one table for all the views of a row."""
    entry_of, row, first = np.full(documents + 1, -1, np.int32), -1, 0  # place 0 is for NO_DOC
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
        state = 0
        for place in range(clicks.shape[1]):
            cells[view, place] = place * STATES + state
            state = 1 if clicks[view, place] else 2 * (state > 0)


@kernel
def _by_cell(entries: Ints, cells: Ints, weights: Floats, gains: Floats, attractiveness: Floats, size: int) -> Floats:
    totals = np.zeros((size, 2))
    for view, weight in enumerate(weights):
        for place in range(entries.shape[1]):
            entry = np.uint32(entries[view, place])
            if entry < len(attractiveness):
                totals[cells[view, place], 0] += weight * gains[entry]
                totals[cells[view, place], 1] += weight * gains[entry] * attractiveness[entry]
    return totals


@kernel
def _add_views(
    order: Ints, entries: Ints, cells: Ints, weights: Floats, factors: Floats, rows: Ints, evidence: Floats
) -> None:
    for view in order:
        for place in range(entries.shape[1]):
            row = np.uint32(rows[np.uint32(entries[view, place])])
            evidence[row, min(place, PLACES - 1)] += weights[view] * factors[cells[view, place]]


class Trust:
    """Page's cumulative-sum test on each account, once for each rival explanation.

    A click that had the chance q adds `log(1 + t / ((1 - t)·q))` to the suspicion of the
    rate t, and each place on the page adds `log(1 - t)`. So only clicks that the public does not bear out
    tell against an account: neither its age nor its paging does. Suspicion never falls below 0, so good
    behaviour cannot be saved up.
    """

    def __init__(self, accounts: int) -> None:
        self._suspicion = np.zeros((len(_EXTRA_CLICKS), accounts))

    def learn(self, feedback: Feedback, views: Views, expected: Floats) -> Floats:
        """Judge one day's views, given the chance `expected` of each click. Return their weights before trust."""
        accounts, size = feedback.accounts, self._suspicion.shape[1]
        expected = np.maximum(expected, _LEAST_CHANCE)
        for suspicion, rate in zip(self._suspicion, _EXTRA_CLICKS, strict=True):
            surprise = np.log1p(rate / (1 - rate) / expected)
            surprise = np.bincount(views.click_views, surprise, len(accounts))
            # Most views are honest. If they too surprise us, the fault is in our expectations.
            allowance = max(-np.log1p(-rate) * views.places, _middle(surprise))
            suspicion += np.bincount(accounts, (surprise - allowance) * views.reach, size)
        np.clip(self._suspicion, 0, _MOST_SUSPICION, out=self._suspicion)
        volume = np.bincount(accounts, views.reach)
        return views.reach * np.minimum(_VOLUME * _middle(volume[volume > 0]) / volume.take(accounts), 1)

    def weights(self, tolerance: float) -> Floats:
        """Return each account's weight, which is 1/2 where its suspicion equals the `tolerance`."""
        return 1 / (1 + np.exp(_STEEPNESS * (self._suspicion.max(axis=0) - tolerance)))


def _middle(values: Floats | Ints) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])
