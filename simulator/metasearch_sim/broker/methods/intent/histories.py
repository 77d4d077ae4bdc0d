"""Each account's sessions by category, kept only for the categories that they may have been about."""

from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks

_DOUBTS, _READINGS = 16, 6
"""An account keeps its latest few doubtful sessions, each with its few likeliest intents, to think again about."""
_LEAST_MERIT, _DOUBTFUL = np.float32(0.04), np.float32(0.15)
"""An intent's merit is its chance for anyone plus that for its account. These are the least for one to be counted,
and for a runner-up to make its session doubtful."""
_LATELY, _PASSING = 1 / 8, 1 / 2
"""The weight of the newest session in the two shares that forget."""
_NEGLIGIBLE = 0.008
"""A category is dropped when it has less than this share of an account's sessions, and under a quarter of one."""
_PRIOR_SESSIONS = np.float32(3)
"""How many sessions everyone's shares are worth when a session is thought about again."""
_ABSENT = np.uint64(2**63)


class Inferred(NamedTuple):
    """Some sessions, in the order of their accounts."""

    accounts: Ints
    meanings: Ints
    """(sessions, meanings): the categories that each may have been about."""
    anyones: Floats
    """The chance of each, had anyone made the session."""
    own: Floats
    """The same, given who did."""


class Histories(NamedTuple):
    """Account `a` has had `sessions[a]`. It uses `sizes[a]` entries from `starts[a]` on, and has `rooms[a]`."""

    sessions: Ints
    starts: Ints
    sizes: Ints
    rooms: Ints
    categories: Ints
    """Each entry's."""
    amounts: Floats
    """(entries, 3): the expected number of sessions, and their share lately and in passing."""
    doubts: Ints
    """How many doubtful sessions each account has had."""
    doubted: Ints
    """(doubts, accounts, readings): the category of each of their intents."""
    readings: Floats
    """(doubts, accounts, readings, 2): that intent's likelihood, and the chance that it now has."""

    @classmethod
    def blank(cls, accounts: int) -> "Histories":
        """Return the histories of accounts that have never searched."""
        (sessions, sizes, rooms, doubts), shape = np.zeros((4, accounts), np.int32), (_DOUBTS, accounts, _READINGS)
        entries = np.empty(0, np.uint16), np.empty((0, 3), np.float32)
        kept = np.zeros(shape, np.uint16), np.zeros((*shape, 2), np.float32)
        return cls(sessions, np.zeros(accounts, np.int64), sizes, rooms, *entries, doubts, *kept)

    def added(self, day: Inferred, everyone: Floats) -> "Histories":
        """Return these histories after some more sessions. They must not be used again themselves."""
        counted = np.einsum("sm->s", day.own + day.anyones >= _LEAST_MERIT, dtype=float)
        new = self._with_room(self.sizes + np.bincount(day.accounts, counted, len(self.sizes)), len(everyone))

        def add(block: slice) -> None:  # by account, so that no two threads share one
            first, last = np.searchsorted(day.accounts, (block.start, block.stop))
            _add(new, day, first, last, everyone)

        map_blocks(add, len(self.sizes))
        return new

    def _with_room(self, needed: Floats | Ints, most: int) -> "Histories":
        """Return these histories, with each account that lacks room moved to the end, and given twice its need."""
        movers = np.flatnonzero(np.minimum(needed, most) > self.rooms)
        rooms, end = np.minimum(2 * needed[movers], most).astype(np.int64), (self.starts + self.rooms).max()
        starts, stop = end + rooms.cumsum() - rooms, end + rooms.sum()
        sources = np.arange(end, stop) + np.repeat(self.starts[movers] - starts, rooms)
        self.starts[movers], self.rooms[movers] = starts, rooms
        categories, amounts = self.categories, self.amounts
        if stop > len(categories):
            more = stop + end // 2 - len(categories)
            categories, amounts = np.pad(categories, (0, more)), np.pad(amounts, ((0, more), (0, 0)))
        categories[end:stop], amounts[end:stop] = categories.take(sources), amounts.take(sources, axis=0)
        return self._replace(categories=categories, amounts=amounts)


@kernel
def _add(histories: Histories, day: Inferred, first: int, last: int, everyone: Floats) -> None:
    """Add some sessions, and after each think again about its account's doubtful ones."""
    sessions, starts, sizes, _, categories, amounts, doubts, doubted, readings = histories
    accounts, meanings, anyones, own = day
    entry_of, touched, count = np.full(len(everyone), _ABSENT), np.empty(len(everyone), np.uint16), 0
    best = np.empty(_READINGS + 1, np.int64)
    merits, weights = np.empty(_READINGS + 1, np.float32), np.empty(_READINGS, np.float32)
    for i in range(first, last):
        account = np.uint32(accounts[i])
        start, found = np.uint64(starts[account]), 0
        sessions[account] += 1
        lately, passing = max(1 / sessions[account], _LATELY), max(1 / sessions[account], _PASSING)
        for category in touched[:count]:
            entry_of[category] = _ABSENT
        end, least = start, np.float32(min(_NEGLIGIBLE * sessions[account], 0.25))
        for j in range(start, start + np.uint64(sizes[account])):
            category, amount = categories[j], amounts[j, 0]
            categories[end], amounts[end, 0], touched[end - start] = category, amount, category
            amounts[end, 1] = amounts[j, 1] * np.float32(1 - lately) + np.float32(1e-20)  # subnormals are slow
            amounts[end, 2] = amounts[j, 2] * np.float32(1 - passing) + np.float32(1e-20)
            entry_of[category] = end if amount >= least else _ABSENT
            end += np.uint64(amount >= least)
        for m in range(own.shape[1]):
            merit = own[i, m] + anyones[i, m]
            if merit < _LEAST_MERIT:
                continue
            category = meanings[i, m]
            if entry_of[category] == _ABSENT:
                entry_of[category], categories[end], touched[end - start] = end, category, category
                amounts[end, 0] = amounts[end, 1] = amounts[end, 2] = 0
                end += np.uint64(1)
            entry = entry_of[category]
            amounts[entry, 0] += own[i, m]
            amounts[entry, 1] += lately * own[i, m]
            amounts[entry, 2] += passing * own[i, m]
            place, found = found, min(found + 1, _READINGS)
            while place and merits[place - 1] < merit:
                best[place], merits[place] = best[place - 1], merits[place - 1]
                place -= 1
            best[place], merits[place] = m, merit
        sizes[account] = count = int(np.int64(end - start))
        if found > 1 and merits[1] >= _DOUBTFUL:
            slot = doubts[account] % _DOUBTS
            doubts[account] += 1
            for k in range(_READINGS):
                m, real = best[min(k, found - 1)], k < found
                doubted[slot, account, k] = meanings[i, m]
                readings[slot, account, k, 0] = real * anyones[i, m] / everyone[meanings[i, m]]
                readings[slot, account, k, 1] = real * own[i, m]

        # One sweep of collapsed variational Bayes (CVB0): each session is judged by all the others. Their counts
        # are raised to the power 1.25, which prefers one interest that explains many sessions to several that do.
        for slot in range(min(doubts[account], _DOUBTS)):
            total, mass = np.float32(1e-30), np.float32(0)
            for k in range(_READINGS):
                category = doubted[slot, account, k]
                if not readings[slot, account, k, 0]:
                    weights[k] = 0
                    continue
                if entry_of[category] == _ABSENT:
                    readings[slot, account, k, 0] = readings[slot, account, k, 1] = weights[k] = 0
                    continue
                chance = readings[slot, account, k, 1]
                others = max(amounts[entry_of[category], 0] - chance, np.float32(0))
                belief = others * np.sqrt(np.sqrt(others)) + _PRIOR_SESSIONS * everyone[category]
                weights[k] = readings[slot, account, k, 0] * belief
                total += weights[k]
                mass += chance
            for k in range(_READINGS):
                if weights[k]:
                    chance = weights[k] * (mass / total)
                    amounts[entry_of[doubted[slot, account, k]], 0] += chance - readings[slot, account, k, 1]
                    readings[slot, account, k, 1] = chance
