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
        meanings, chances = self._foretell(candidates)
        return meanings[candidates.rows], chances

    def rescore(self, candidates: Candidates) -> Floats:
        return self.reactions.rescore(candidates, *self._foretell(candidates), self.params.alpha)

    def learn(self, feedback: Feedback) -> None:
        meanings, self._last_read = self._meanings(feedback.pool), None
        visits = self._sessions(feedback, meanings)
        if not len(rows := visits.rows):
            return
        accounts, categories, beliefs = feedback.accounts.take(visits.starts), meanings.categories, self.beliefs
        kept = beliefs.begin_day(categories, np.bincount(rows, minlength=len(categories))[:, None] * meanings.chances)
        anyones, own = np.empty((2, len(rows), categories.shape[1]), np.float32)
        fits = np.empty((2, len(rows)), np.float32)

        def infer(block: slice) -> None:
            anyones[block] = self.reactions.weigh(visits.some(block), meanings.chances)
            own[block], fits[:, block] = beliefs.judge(accounts[block], rows[block], categories, anyones[block])

        map_blocks(infer, len(rows))
        sample = beliefs.sample(len(rows))
        foretold = beliefs.intents(accounts[sample], rows[sample], categories, meanings.chances)
        self.reactions.learn(visits.some(sample), foretold, own[sample].copy(), kept)
        self.lexicon.learn(feedback.pool.lists.queries, meanings, _sums_by_row(own, rows, len(categories)), kept)
        if self.personal:
            beliefs.learn(Inferred(accounts, rows, categories, anyones, own), fits, kept)

    def _foretell(self, candidates: Candidates) -> tuple[Ints, Floats]:
        meanings = self._meanings(candidates.ranking.pool)
        chances = self.beliefs.intents(candidates.accounts, candidates.rows, meanings.categories, meanings.chances)
        return meanings.categories, chances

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
        starts = pages[opens]
        answered = meanings.chances.any(axis=1).take(feedback.rows.take(starts))
        starts, stops, shown = (
            starts[answered],
            np.append(starts[1:], len(pages))[: len(starts)][answered],
            feedback.results,
        )
        done = shown.docs, shown.clicks, shown.dwell, feedback.offsets, self.context.categories
        return SessionPages(starts, stops, feedback.rows.take(starts), meanings.categories, *done)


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
