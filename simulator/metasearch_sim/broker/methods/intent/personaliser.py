"""Personalisation by inferring what each search is for. The method is ours."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.intent.beliefs import Beliefs
from metasearch_sim.broker.methods.intent.histories import Inferred
from metasearch_sim.broker.methods.intent.meanings import Lexicon, Meanings
from metasearch_sim.broker.methods.intent.reactions import ReactionModel, SessionPages
from metasearch_sim.broker.stages import Candidates, Profiler


@register("personaliser", "intent")
class Intent(Profiler):
    """Infers which category each search is after, and multiplies each score by the result's expected gain.

    The intent comes from what the query means and what the user is believed to want. Clicks and skips then correct
    it, given what was shown and where, and everything is learned from that. Ties keep the merged order.
    """

    class Params(Spec):
        alpha: Share = Field(
            1.0, description="How far the expected gain counts; 0 changes nothing. It needs no tuning."
        )

    personal = True

    def setup(self) -> None:
        context = self.context
        filled = np.bincount(context.categories, minlength=len(context.taxonomy)) > 0
        self.lexicon, self.reactions = Lexicon(context), ReactionModel(context.taxonomy)
        self.beliefs = Beliefs(context.taxonomy, filled, context.accounts)
        self._last_read: tuple[Ints, Meanings] | None = None

    def shares(self, accounts: Ints) -> Floats:
        return self.beliefs.shares(accounts)

    def intents(self, candidates: Candidates) -> tuple[Ints, Floats]:
        meanings, rows = self._meanings(candidates.ranking.pool), candidates.rows
        categories, chances = meanings.categories.take(rows, axis=0), meanings.chances.take(rows, axis=0)
        return categories, self.beliefs.judge(candidates.accounts, categories, chances)[0]

    def rescore(self, candidates: Candidates) -> Floats:
        return self.reactions.rescore(candidates, *self.intents(candidates), self.params.alpha)

    def learn(self, feedback: Feedback) -> None:
        meanings, self._last_read = self._meanings(feedback.pool), None
        visits, beliefs, queries = self._sessions(feedback, meanings), self.beliefs, feedback.pool.lists.queries
        accounts, rows = feedback.accounts.take(visits.starts), feedback.rows.take(visits.starts)
        if not len(rows):
            return
        expected = np.bincount(rows, minlength=len(queries))[:, None] * meanings.chances
        kept = beliefs.begin_day(meanings.categories, expected)
        anyones, own = np.empty((2, *visits.meanings.shape), np.float32)
        fits = np.empty((2, len(rows)), np.float32)

        def infer(block: slice) -> None:
            anyones[block] = self.reactions.weigh(visits.some(block), meanings.chances.take(rows[block], axis=0))
            own[block], fits[:, block] = beliefs.judge(accounts[block], visits.meanings[block], anyones[block])

        map_blocks(infer, len(rows))
        sample = beliefs.sample(len(rows))
        some = visits.some(sample)
        foretold, _ = beliefs.judge(accounts[sample], some.meanings, meanings.chances.take(rows[sample], axis=0))
        self.reactions.learn(some, foretold, own[sample].copy(), kept)
        self.lexicon.learn(queries, meanings, _sums_by_row(own, rows, len(queries)), kept)
        if self.personal:
            beliefs.learn(Inferred(accounts, visits.meanings, anyones, own), fits, kept)

    def _meanings(self, pool: Pool) -> Meanings:
        """Return a pool's meanings, worked out once for all its blocks of searches and its feedback."""
        read = self._last_read
        if read is None or read[0] is not pool.docs:
            read = self._last_read = pool.docs, self.lexicon.meanings(pool)
        return read[1]

    def _sessions(self, feedback: Feedback, meanings: Meanings) -> SessionPages:
        """Return the sessions. A page goes on with the one before if it has its account, and its topic leads there."""
        pages = np.arange(len(feedback.rows))
        opens = np.diff(feedback.accounts, prepend=-1) != 0
        later, leading = pages[~opens], meanings.categories[:, :4]
        opens[later] = (leading[feedback.rows[later - 1]] != leading[feedback.rows[later], :1]).all(axis=1)
        answered, shown = meanings.chances.any(axis=1).take(feedback.rows), feedback.results
        closes = np.roll(opens, -1)
        starts, stops = pages[opens & answered], pages[closes][answered[opens]] + 1
        done = shown.docs, shown.clicks, shown.dwell, feedback.offsets, self.context.categories
        return SessionPages(starts, stops, meanings.categories.take(feedback.rows.take(starts), axis=0), *done)


@register("personaliser", "everyones-intent")
class EveryonesIntent(Intent):
    """A control: `intent`, but it takes every user to want what everyone wants."""

    personal = False


@kernel
def _sums_by_row(values: Floats, rows: Ints, size: int) -> Floats:
    sums = np.zeros((size, values.shape[1]), np.float32)
    for i, row in enumerate(rows):
        for column in range(values.shape[1]):
            sums[row, column] += values[i, column]
    return sums
