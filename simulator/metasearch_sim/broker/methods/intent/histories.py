"""Each account's sessions by category, kept only for the categories that they may have been about."""

from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks

_DOUBTS, _READINGS = 16, 4
"""An account keeps its latest few doubtful sessions, each with its few likeliest intents, to think again about."""
_LEAST_MERIT, _DOUBTFUL = 0.04, 0.15
"""An intent's merit is its chance for anyone plus that for its account. These are the least for one to be counted,
and for a runner-up to make its session doubtful."""
_LATELY, _PASSING = 1 / 8, 1 / 2
"""The weight of the newest session in the two shares that forget."""


class Histories(NamedTuple):
    """Account `a` has had `sessions[a]`, and owns `sizes[a]` entries, from `starts[a]` on."""

    sessions: Ints
    starts: Ints
    sizes: Ints
    categories: Ints
    """Each entry's."""
    amounts: Floats
    """(entries, 3): the expected number of sessions, and their share lately and in passing."""
    doubts: Ints
    """How many doubtful sessions each account has had."""
    doubted: Ints
    """(accounts, doubts, readings): the entry of each of their intents, counted from the account's start."""
    readings: Floats
    """(accounts, doubts, readings, 2): that intent's likelihood, and the chance that it now has."""

    @classmethod
    def blank(cls, accounts: int) -> "Histories":
        """Return the histories of accounts that have never searched."""
        sessions, sizes, doubts = np.zeros((3, accounts), np.int32)
        entries, shape = (np.empty(0, np.uint16), np.empty((0, 3), np.float32)), (accounts, _DOUBTS, _READINGS)
        kept = np.zeros(shape, np.uint16), np.zeros((*shape, 2), np.float32)
        return cls(sessions, np.zeros(accounts, np.int64), sizes, *entries, doubts, *kept)

    def added(self, day: "Inferred", everyone: Floats, strengths: Floats) -> "Histories":
        """Return these histories after some more sessions. They must not be used again themselves."""
        room = self.sizes + day.own.shape[1] * np.bincount(day.accounts, minlength=len(self.sizes))
        entries = np.empty(room.sum(), np.uint16), np.empty((room.sum(), 3), np.float32)
        new = self._replace(starts=room.cumsum() - room, categories=entries[0], amounts=entries[1])
        map_blocks(lambda block: _add(self, new, block.start, block.stop, day, everyone, strengths), len(room))
        return new


class Inferred(NamedTuple):
    """Some sessions, in the order of their accounts. Session `i` has the `meanings` of row `rows[i]`."""

    accounts: Ints
    rows: Ints
    meanings: Ints
    anyones: Floats
    """(sessions, meanings): the chance of each, had anyone made the session."""
    own: Floats
    """The same, given who did."""


@kernel
def _add(
    old: Histories, new: Histories, first: int, last: int, day: Inferred, everyone: Floats, strengths: Floats
) -> None:
    """Move some accounts' entries to their new places, add their sessions, and think again about the doubtful ones."""
    sessions, starts, sizes, categories, amounts, doubts, doubted, readings = new
    accounts, rows, meanings, anyones, own = day
    old_starts, old_categories, old_amounts = old.starts, old.categories, old.amounts
    entry_of, best = np.full(len(everyone), -1, np.int64), np.empty(_READINGS + 1, np.int64)
    merits, weights = np.empty((2, _READINGS + 1), np.float32)
    priors = np.empty(len(everyone), np.float32)
    i = np.searchsorted(accounts, first)
    for account in range(first, last):
        start, source = np.uint64(starts[account]), np.uint64(old_starts[account])
        for j in range(np.uint64(sizes[account])):
            categories[start + j] = category = old_categories[source + j]
            entry_of[category] = start + j
            for scale in range(3):
                amounts[start + j, scale] = old_amounts[source + j, scale]
        while i < len(accounts) and accounts[i] == account:
            sessions[account] += 1
            lately, passing = max(1 / sessions[account], _LATELY), max(1 / sessions[account], _PASSING)
            for j in range(start, start + np.uint64(sizes[account])):  # the small terms keep clear of subnormals
                amounts[j, 1] = amounts[j, 1] * np.float32(1 - lately) + np.float32(1e-20)
                amounts[j, 2] = amounts[j, 2] * np.float32(1 - passing) + np.float32(1e-20)
            found = 0
            for m in range(own.shape[1]):
                chance, category = own[i, m], meanings[rows[i], m]
                merit = chance + anyones[i, m]
                if merit < _LEAST_MERIT:
                    continue
                if entry_of[category] < starts[account]:
                    entry_of[category] = entry = starts[account] + sizes[account]
                    categories[entry], amounts[entry] = category, 0
                    sizes[account] += 1
                entry = entry_of[category]
                amounts[entry, 0] += chance
                amounts[entry, 1] += lately * chance
                amounts[entry, 2] += passing * chance
                place, found = found, min(found + 1, _READINGS)
                while place and merits[place - 1] < merit:
                    best[place], merits[place] = best[place - 1], merits[place - 1]
                    place -= 1
                best[place], merits[place] = m, merit
            if found > 1 and merits[1] >= _DOUBTFUL:
                slot = doubts[account] % doubted.shape[1]
                doubts[account] += 1
                readings[account, slot] = 0
                for k in range(found):
                    category = meanings[rows[i], best[k]]
                    doubted[account, slot, k] = entry_of[category] - starts[account]
                    readings[account, slot, k, 0] = anyones[i, best[k]] / everyone[category]
                    readings[account, slot, k, 1] = own[i, best[k]]

            # One sweep of collapsed variational Bayes (CVB0): each session is judged by all the others. Their counts
            # are raised to the power 1.25, which prefers one interest that explains many sessions to several that do.
            for j in range(np.uint64(sizes[account])):
                priors[j] = strengths[account] * everyone[categories[start + j]]
            for slot in range(min(doubts[account], doubted.shape[1])):
                total, mass = np.float32(1e-30), np.float32(0)
                for k in range(_READINGS):
                    j, chance = doubted[account, slot, k], readings[account, slot, k, 1]
                    others = max(amounts[start + j, 0] - chance, np.float32(0))
                    others *= np.sqrt(np.sqrt(others))
                    weights[k] = readings[account, slot, k, 0] * (others + priors[j])
                    total += weights[k]
                    mass += chance
                for k in range(_READINGS):
                    chance = weights[k] * (mass / total)
                    amounts[start + doubted[account, slot, k], 0] += chance - readings[account, slot, k, 1]
                    readings[account, slot, k, 1] = chance
            i += 1
