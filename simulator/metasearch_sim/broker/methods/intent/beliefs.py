"""The chance that an account's next session is about each category."""

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.broker.methods.intent.histories import Histories, Inferred
from metasearch_sim.broker.methods.intent.meanings import normalised

_STRENGTHS = np.array([0.5, 2, 8, 64], np.float32)
"""How many sessions everyone's shares may be worth: from next to none, to more than most histories have."""
_START = np.array([0.1, 0.7, 0.2, 0.1])
"""The weights before any session. They count as ten."""
_ROUNDS = 8
_SAMPLE = 2048


class Beliefs:
    """Mixes what an account did with what everyone does.

    The next session keeps to a passing topic, or else follows the lasting interests. After n sessions those are
    everyone's shares with the weight s / (s + n). The strength s is inferred for each account, as some people are
    much like the crowd and some not at all. The rest is the account's own shares: spread among each category's
    siblings, over all time, and lately.

    Attributes:
        weights: Those of the last three, which sum to 1, and then the chance of the passing topic.
        everyone: Each category's share of all sessions.
    """

    def __init__(self, taxonomy: Taxonomy, filled: Bools, accounts: int) -> None:
        self.histories, self.weights = Histories.blank(accounts), _START
        self._parents, self._filled = np.maximum(taxonomy.parent, 0).astype(np.uint16), filled
        self._firsts = np.searchsorted(self._parents, np.arange(len(taxonomy) + 1)).astype(np.uint32)
        self._evidence = np.ones((len(_STRENGTHS), accounts), np.float32)
        self._kinds = np.full(len(_STRENGTHS), 1 / len(_STRENGTHS), np.float32)
        self._trust = np.zeros(accounts, np.float32)
        self._credit, self._totals = np.zeros(len(_START) + 1), np.zeros(len(taxonomy))
        self._days = 0
        self._share_out()

    def begin_day(self, categories: Ints, sessions: Floats) -> float:
        """Add a day's expected sessions to everyone's shares, and return the share of earlier evidence to keep.

        Day t thus weighs t², and what a young model inferred is soon outweighed.
        """
        self._days += 1
        kept = (1 - 1 / self._days) ** 2
        self._totals = kept * self._totals + np.bincount(categories.ravel(), sessions.ravel(), len(self._totals))
        self._share_out()
        return kept

    def sample(self, sessions: int) -> slice:
        """Return enough of today's sessions to fit the few numbers that everyone shares."""
        stride = -(-sessions // _SAMPLE)
        return slice(self._days % stride, None, stride)

    def _share_out(self) -> None:
        self.everyone = normalised(self._totals + np.maximum(self._filled, 1e-9)).astype(np.float32)
        families = np.bincount(self._parents, self.everyone).astype(np.float32)
        self._tree = self._parents, 1 / self.everyone, 1 / families.take(self._parents)
        self._shown = normalised(self.everyone * (self._filled | (self._totals > 0)))
        self._within = self._shown * self._tree[2]

    def judge(
        self, accounts: Ints, meanings: Ints, anyones: Floats, weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return some sessions' intents given who made them, and their `fits` for `learn`.

        By Bayes' rule, each of the (sessions, meanings) chances for anyone is multiplied by the account's belief over
        everyone's share. `fits` is (2, sessions): how much likelier each session is by its account's own shares, and by
        its passing topic, than by everyone's shares.
        """
        weights = (self.weights if weights is None else weights).astype(np.float32)
        return _mix(self.histories, self._trust, self._tree, weights, (accounts.astype(np.uint32), meanings, anyones))

    def shares(self, accounts: Ints, passing: bool = False) -> Floats:
        """Return (accounts, categories): the lasting interests, or with `passing` the chances for the next session."""
        weights = (self.weights * (1, 1, 1, passing)).astype(np.float32)
        family = self._parents, self._firsts, self._within
        return _shares(self.histories, self._trust, self._shown, family, weights, accounts.astype(np.uint32))

    def learn(self, day: Inferred, fits: Floats, kept: float) -> None:
        """Take in some sessions, with the `fits` that `judge` gave them, and fit the weights to a sample of them."""
        sample = np.arange(len(day.accounts))[self.sample(len(day.accounts))]
        known = sample[self.histories.sessions.take(day.accounts.take(sample)) > 0]
        self._fit_weights(day.accounts[known], day.meanings.take(known, axis=0), day.anyones.take(known, axis=0), kept)
        seen = self.histories.sessions
        kinds = _weigh_strengths(self._evidence, self._kinds, seen, day.accounts, fits, self.weights[3], self._trust)
        self._kinds = normalised(kinds + 10 * self._kinds + 0.1).astype(np.float32)
        self.histories = self.histories.added(day, self.everyone)

    def _fit_weights(self, accounts: Ints, meanings: Ints, anyones: Floats, kept: float) -> None:
        """Move the weights, by EM, to those that would best have foretold these sessions."""
        own, trust = [self.judge(accounts, meanings, anyones, each)[1] for each in np.eye(3, 4)], self._trust[accounts]
        fits, earlier = np.array([*(trust * each[0] for each in own), own[0][1], 1 - trust]), kept * self._credit
        for _ in range(_ROUNDS):
            lasting = 1 - self.weights[3]
            parts = fits * np.array([*lasting * self.weights[:3], self.weights[3], lasting])[:, None]
            self._credit = earlier + (parts / parts.sum(axis=0)).sum(axis=1)
            credit = self._credit[:4] + 10 * _START
            self.weights = np.append(normalised(credit[:3]), credit[3] / (self._credit.sum() + 10))


@kernel
def _mix(histories: Histories, trusts: Floats, tree: tuple, weights: Floats, asked: tuple) -> tuple[Floats, Floats]:
    """Return the chances, each times the belief over everyone's share and scaled to sum to 1, and the `fits`."""
    (sessions, starts, sizes, _, categories, amounts), (parents, per_share, per_family) = histories[:6], tree
    accounts, meanings, chances = asked
    out, fits = np.empty((len(accounts), chances.shape[1]), np.float32), np.empty((2, len(accounts)), np.float32)
    (own, family, topic), one = np.zeros((3, len(parents)), np.float32), np.float32(1)
    for i, account in enumerate(accounts):
        first, last = np.uint64(starts[account]), np.uint64(starts[account] + sizes[account])
        per_session, rest = one / np.float32(max(sessions[account], 1)), one
        for j in range(first, last):
            category, always = categories[j], max(amounts[j, 0], np.float32(0)) * per_session
            family[parents[category]] += weights[0] * always * per_family[category]
            own[category] = (weights[1] * always + weights[2] * amounts[j, 1]) * per_share[category]
            topic[category] = amounts[j, 2] * per_share[category]
            rest -= (weights[0] + weights[1]) * always + weights[2] * amounts[j, 1]
        rest = max(rest, np.float32(0))  # the intents too unlikely to be counted are taken to be like everyone's
        passing, trust = weights[3] * np.float32(last > first), trusts[account]
        total = by_own = by_topic = np.float32(1e-30)
        for m in range(out.shape[1]):
            chance, meaning = chances[i, m], meanings[i, m]
            lasting = own[meaning] + family[parents[meaning]] + rest
            out[i, m] = chance * ((one - passing) * (one - trust + trust * lasting) + passing * topic[meaning])
            total += out[i, m]
            by_own += chance * lasting
            by_topic += chance * topic[meaning]
        for m in range(out.shape[1]):
            out[i, m] *= one / total
        fits[0, i], fits[1, i] = by_own, by_topic
        for j in range(first, last):
            own[categories[j]] = topic[categories[j]] = family[parents[categories[j]]] = 0
    return out, fits


@kernel
def _shares(
    histories: Histories, trusts: Floats, everyone: Floats, family: tuple, weights: Floats, accounts: Ints
) -> Floats:
    """Return the beliefs in full. `_mix` works them out for a few categories, which would be slow for all."""
    (sessions, starts, sizes, _, categories, amounts), (parents, firsts, within) = histories[:6], family
    out, spread = np.empty((len(accounts), len(everyone)), np.float32), np.zeros(len(everyone), np.float32)
    for i, account in enumerate(accounts):
        first, last = np.uint64(starts[account]), np.uint64(starts[account] + sizes[account])
        passing, per_session = weights[3] * np.float32(last > first), np.float32(1 / max(sessions[account], 1))
        own, total = (np.float32(1) - passing) * trusts[account], np.float32(0)
        for j in range(first, last):
            always = max(amounts[j, 0], np.float32(0)) * per_session
            spread[parents[categories[j]]] += own * weights[0] * always
            total += own * ((weights[0] + weights[1]) * always + weights[2] * amounts[j, 1]) + passing * amounts[j, 2]
        rest = max(np.float32(1) - total, np.float32(0))  # which includes the intents too unlikely to be counted
        for category in range(len(everyone)):
            out[i, category] = rest * everyone[category]
        for j in range(first, last):
            always, parent = max(amounts[j, 0], np.float32(0)) * per_session, parents[categories[j]]
            out[i, categories[j]] += own * (weights[1] * always + weights[2] * amounts[j, 1]) + passing * amounts[j, 2]
            if spread[parent]:
                for sibling in range(firsts[parent], firsts[parent + 1]):
                    out[i, sibling] += spread[parent] * within[sibling]
                spread[parent] = 0
    return out


@kernel
def _weigh_strengths(
    evidence: Floats, kinds: Floats, seen: Ints, accounts: Ints, fits: Floats, passing: float, trusts: Floats
) -> Floats:
    """Update each account's evidence for each strength, and its `trusts`: the weight of its own shares.

    Returns:
        How many of the sessions are by accounts with each strength.
    """
    counts, chances = np.zeros(len(kinds)), np.empty(len(kinds))
    for i, account in enumerate(accounts):
        n, total, trust = seen[account], 0.0, 0.0
        for k, strength in enumerate(_STRENGTHS):
            fit = (1 - passing) * (strength + n * fits[0, i]) / (strength + n) + passing * fits[1, i]
            chances[k] = evidence[k, account] * fit + 1e-3  # nobody is of one kind beyond recall
            total += chances[k] * kinds[k]
        for k, strength in enumerate(_STRENGTHS):
            evidence[k, account] = chances[k] / total
            counts[k] += evidence[k, account] * kinds[k]
            trust += evidence[k, account] * kinds[k] * (n + 1) / (strength + n + 1)
        trusts[account] = trust
    return counts
