"""Sessions: an unsatisfied user reformulates the query, turns the page or gives up.

A day's draws say in advance what each user would try next, so all those searches go to the broker together. The
ones that turn out not to be needed are dropped before anything learns from them or measures them.
"""

from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel, map_blocks
from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Rows, Signals
from metasearch_agents.messages.wordings import VARIANTS
from metasearch_agents.users.habits import Habits

MOST_TURNS = 8
_KEYS_PER_TURN = 2**40


@dataclass(frozen=True)
class Searches(Rows):
    """Who searches today for which of the world's needs, in the order of the users and then of their turns."""

    users: Ints
    needs: Ints
    turns: Ints
    """Which of the user's searches that day it is, from 1. It is 0 for one that is lost, as its user has left."""
    forms: Ints
    """How the need's query is worded; see `Wordings`."""
    pages: Ints
    """0 for the first page of results, and 1 for the second."""

    @classmethod
    def plain(cls, users: Ints, needs: Ints) -> "Searches":
        """Return first searches, in the world's own wording."""
        zeros = np.zeros(len(users), np.int8)
        return cls(users, needs, zeros + np.int8(1), zeros, zeros)

    @property
    def fresh(self) -> Bools:
        """Which searches are in a wording that nobody has used."""
        return self.forms >= VARIANTS

    def keys(self, user_keys: Ints) -> Ints:
        """Return what each search's draws are keyed by, given every user's key."""
        return user_keys.take(self.users) + np.maximum(self.turns - 1, 0, dtype=np.int64) * _KEYS_PER_TURN


def plan(first: Searches, user_keys: Ints, habits: Habits, draws: Draws) -> Searches:
    """Return every search that the sessions opened by `first` would make if nothing satisfied them."""
    if not (habits.fresh or habits.reword):
        return first
    return Searches.join(map_blocks(lambda rows: _planned(first[rows], user_keys, habits, draws), len(first)))


def _planned(first: Searches, user_keys: Ints, habits: Habits, draws: Draws) -> Searches:
    willing = draws.stream("again").uniform(user_keys.take(first.users), MOST_TURNS) < habits.reword * max(habits.again)
    sessions, turns = _turns(willing)
    searches = Searches(first.users.take(sessions), first.needs.take(sessions), turns, *np.zeros((2, len(turns)), "i1"))
    chances = draws.stream("wording").uniform(searches.keys(user_keys), 2)
    _word(turns, chances, float(habits.next_page), float(habits.fresh), VARIANTS, searches.forms, searches.pages)
    return searches


@kernel
def _turns(willing: Bools) -> tuple[Ints, Ints]:
    """Return each search's session and turn. A session ends with the first turn after which it is not `willing`."""
    sessions, turns, size = np.empty(willing.size, np.int32), np.empty(willing.size, np.int8), 0
    for session in range(len(willing)):
        for turn in range(willing.shape[1]):
            sessions[size], turns[size] = session, turn + 1
            size += 1
            if not willing[session, turn]:
                break
    return sessions[:size], turns[:size].copy()


@kernel
def _word(
    turns: Ints, chances: Floats, next_page: float, fresh: float, variants: int, forms: Ints, pages: Ints
) -> None:
    """Fill in whether each search turns the page, or else takes the next wording. Nobody goes past the second page."""
    wordings, wanted_before = 0, False
    for i, turn in enumerate(turns):
        wanted = turn > 1 and chances[i, 0] < next_page
        if wanted and not wanted_before:
            forms[i], pages[i] = forms[i - 1], 1
        else:
            wordings = wordings + 1 if turn > 1 else 0
            forms[i] = wordings % variants + variants * (chances[i, 1] < fresh)
        wanted_before = wanted


def without(searches: Searches, absent: Bools) -> Searches:
    """Return planned searches in which each session of an `absent` user is just one search, marked as lost."""
    kept = searches.take(np.flatnonzero((searches.turns == 1) | ~absent.take(searches.users)))
    kept.turns[absent.take(kept.users)] = 0
    return kept


def found(signals: Signals, gains: Floats, user_keys: Ints, draws: Draws) -> Ints:
    """Return, for each page, a clicked document that satisfied its user, or `NO_DOC`.

    A click satisfies with a chance equal to its gain. The draw is the user's for the day, so a document that
    failed once fails again in the same session.
    """
    rows, docs = signals.clicked[0], signals.clicked_docs
    good = draws.stream("satisfaction").uniform(user_keys.take(rows), docs) < gains.take(signals.click_cells)
    finds = np.full(len(signals), NO_DOC, np.int32)
    np.maximum.at(finds, rows[good], docs[good])
    return finds


def go_on(searches: Searches, signals: Signals, finds: Ints, user_keys: Ints, habits: Habits, draws: Draws) -> Bools:
    """Return after which searches the user would search again."""
    chances = np.full(len(searches), habits.reword * habits.again[0])
    chances[signals.clicked[0]] = habits.reword * habits.again[1]
    return (finds == NO_DOC) & (draws.stream("again").uniform(user_keys, searches.turns - 1) < chances)


def reached(searches: Searches, going_on: Bools) -> Bools:
    """Return which planned searches are made: those whose user went on after every earlier one."""
    return _reached(searches.turns, going_on)


@kernel
def _reached(turns: Ints, going_on: Bools) -> Bools:
    made, went_on = np.empty(len(turns), np.bool_), False
    for i, turn in enumerate(turns):
        made[i] = (turn == 1) | (turn > 1) & went_on
        went_on = made[i] & going_on[i]
    return made
