"""One day's wish-lists, arranged to answer for any profile: q(i) = max over experts of confidence × value.

A profile is its own chromosome: a fuzzy term for the confidence in each expert, and then one for the fuzzy cut.
Every gene is a uint8 from 0 to P-1, where P is the number of terms.
"""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.wishes import WishLists

_LOW = 2**32 - 1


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


class WishIndex:
    """An item is a document on some expert's list. Items are numbered from 1, and 0 stands for any other.

    A user's wish-list Q holds the items of highest q above 0. Ties go to the item that stands higher on its
    expert's list, and then to the earlier expert.
    """

    def __init__(self, wishes: WishLists, documents: int, terms: int) -> None:
        self.wishes, self.terms, self._crisp = wishes, terms, crisp(terms)
        _check(wishes, documents)
        values = np.where(wishes.docs == NO_DOC, 0, wishes.values).astype(np.float32)
        order = np.argsort(-values, axis=1, kind="stable")
        # Each list ends with blanks, at which a walk down it stops.
        self._values = np.zeros((len(values), values.shape[1] + 2), np.float32)
        self._values[:, :-2] = np.take_along_axis(values, order, axis=1)
        experts, places = np.nonzero(self._values)
        docs, items = np.unique(wishes.docs[experts, order[experts, places]], return_inverse=True)
        self._docs = np.concatenate([[NO_DOC], docs]).astype(np.int32)
        self._items = np.zeros(self._values.shape, np.uint32)
        self._items[experts, places] = items + 1
        self._item_of = np.zeros(documents + 1, np.uint32)  # the last is for NO_DOC
        self._item_of[docs] = np.arange(1, len(docs) + 1)
        by_item = np.argsort(items, kind="stable")
        starts = np.searchsorted(items[by_item], np.arange(-1, len(docs) + 1))
        self._offers = self._item_of, starts, experts[by_item], self._values[experts, places][by_item]

    def answers_for(self, wishes: WishLists, terms: int) -> bool:
        """Say whether this is the index of these lists. Most experts give the same ones day after day."""
        own = self.wishes
        return terms == self.terms and (
            wishes is own or (np.array_equal(wishes.docs, own.docs) and np.array_equal(wishes.values, own.values))
        )

    def blend(self, profiles: Ints, docs: Ints, rows: Ints, scores: Floats, beta: float) -> Floats:
        """Return (1-beta)·scores + beta·q, where profile i is shown the documents `docs[rows[i]]`."""
        return _blend(self._offers, self._crisp, profiles, docs, rows, scores, beta)

    def top(self, profiles: Ints, size: int) -> tuple[Ints, Floats, Ints]:
        """Return each profile's Q as (profiles, size) documents, their q and the experts who gave it.

        They are padded with `NO_DOC`, 0 and -1.
        """
        if len(profiles) > 1 and np.array_equal(profiles[1:], profiles[:-1]):  # as they are until any is learned
            (docs, q, experts), times = self.top(profiles[:1], size), len(profiles)
            return docs.repeat(times, axis=0), q.repeat(times, axis=0), experts.repeat(times, axis=0)
        items, q, experts = _top(self._items, self._values, self._crisp, profiles, size)
        return self._docs.take(items), q, experts

    def listed(self, docs: Ints) -> Ints:
        """Return each document's number as an item."""
        return self._item_of.take(docs)

    def fitness(self, profiles: Ints, size: int, items: Ints, b: Floats, c: float) -> Floats:
        """Return Cos(Q,B) + c·Avg(Q,B) for (users, population, genes) profiles. An empty Q or B gives 0.

        User u's feedback B gives `b[u]` to the `items[u]`. Apart from item 0, those with a b are distinct.
        """
        wished, q, _ = _top(self._items, self._values, self._crisp, profiles.reshape(-1, profiles.shape[2]), size)
        shape = *profiles.shape[:2], size
        return _fitness(wished.reshape(shape), q.reshape(shape), items, b, len(self._docs), float(c))


def _check(wishes: WishLists, documents: int) -> None:
    sound = (wishes.values >= 0) & (wishes.values <= 1) & (wishes.docs >= NO_DOC) & (wishes.docs < documents)
    if not sound.all():
        raise InputError(
            f"the expert '{wishes.experts[int(sound.all(axis=1).argmin())]}' must list documents by their numbers, "
            f"0 to {documents - 1}, with values from 0 to 1."
        )


@kernel
def _blend(offers: tuple, crisp: Floats, profiles: Ints, docs: Ints, rows: Ints, scores: Floats, beta: float) -> Floats:
    item_of, starts, experts, values = offers
    out, keep = np.empty(scores.shape, np.float32), np.float32(1 - beta)
    for i in range(len(rows)):
        cut = profiles[i, -1]
        for slot in range(scores.shape[1]):
            out[i, slot] = keep * scores[i, slot]
            item = item_of[docs[rows[i], slot]]
            if item:
                q = np.float32(0)
                for offer in range(starts[item], starts[item + 1]):
                    q = max(q, crisp[cut, profiles[i, experts[offer]]] * values[offer])
                out[i, slot] += beta * q
    return out


@kernel
def _key(q: np.float32, place: int) -> np.int64:
    """Return an integer that orders as q does, and among equals puts the smaller place first."""
    return (np.int64(np.float32(q).view(np.int32)) << 32) | (_LOW - place)


@kernel
def _top(items: Ints, values: Floats, crisp: Floats, profiles: Ints, most: int) -> tuple[Ints, Floats, Ints]:
    """Merge the experts' sorted lists by a knock-out tournament, and keep each item's first appearance.

    Each expert's next key is made a turn early, so that the tournament never waits for it.
    """
    experts, bits, shape = len(items), 0, (len(profiles), most)
    top, q, by = np.empty(shape, np.uint32), np.empty(shape, np.float32), np.empty(shape, np.int32)
    while 1 << bits < experts:
        bits += 1
    leaves, one, two = 1 << bits, np.uint64(1), np.uint64(2)  # unsigned indices skip a wrap-around check
    tree, taken_for = np.zeros(2 * leaves, np.int64), np.full(items.size + 1, -1, np.int32)
    trust, waiting = np.empty(experts, np.float32), np.empty(experts, np.int64)
    for i in range(len(profiles)):
        cut = profiles[i, experts]
        for e in range(experts):
            trust[e] = crisp[cut, profiles[i, e]]
            tree[np.uint64(leaves + e)] = _key(trust[e] * values[e, 0], e)
            waiting[e] = _key(trust[e] * values[e, 1], e + leaves)
        for inner in range(leaves - 1, 0, -1):
            tree[np.uint64(inner)] = max(tree[np.uint64(2 * inner)], tree[np.uint64(2 * inner + 1)])
        best, size = tree[1], np.uint64(0)
        while size < np.uint64(most) and best > _LOW:
            place = ~best & _LOW
            expert, rank = np.uint64(place & (leaves - 1)), np.uint64(place >> bits)
            item = items[expert, rank]
            top[i, size], q[i, size], by[i, size] = item, trust[expert] * values[expert, rank], expert
            size += np.uint64(taken_for[item] != i)
            taken_for[item] = i
            best, node = waiting[expert], np.uint64(leaves) + expert
            waiting[expert] = _key(trust[expert] * values[expert, rank + two], place + 2 * leaves)
            while node > one:
                tree[node] = best
                best = max(best, tree[node ^ one])
                node >>= one
        for blank in range(size, np.uint64(most)):
            top[i, blank], q[i, blank], by[i, blank] = 0, 0, -1
    return top, q, by


@kernel
def _fitness(wished: Ints, q: Floats, items: Ints, b: Floats, count: int, c: float) -> Floats:
    out, b_of = np.zeros(q.shape[:2]), np.zeros(count, np.float32)
    for user in range(len(q)):
        bb = 0.0
        for j in range(items.shape[1]):
            b_of[items[user, j]] += b[user, j]
            bb += b[user, j] ** 2
        b_of[0] = 0
        for member in range(q.shape[1]):
            qb, qq, total, size = np.float32(0), np.float32(0), np.float32(0), 0
            for j in range(q.shape[2]):
                value, liked = q[user, member, j], b_of[wished[user, member, j]]
                qb, qq, total = qb + value * liked, qq + value * value, total + liked
                size += value > 0
            if qb > 0:
                out[user, member] = qb / np.sqrt(qq * bb) + c * total / size
        for j in range(items.shape[1]):
            b_of[items[user, j]] = 0
    return out
