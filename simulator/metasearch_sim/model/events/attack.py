"""What the events that promote worthless documents share."""

from collections.abc import Collection
from functools import partial
from itertools import count, islice

import numpy as np

from metasearch_agents.adversaries.spammer import Spammer, insert
from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.lists import NO_DOC, Batch, Reply
from metasearch_agents.world.world import World
from metasearch_sim.model.event import Event

_DECOYS = 5
_DECOY_COVERAGE = 1 / 3


class Attack(Event):
    """An event that promotes documents. Only the measures may ask it which."""

    @property
    def days(self) -> int:
        """How many of the scenario's steps it holds on. Past them, its accounts and documents are used again."""
        end = self.view.config.steps + 1
        return max(min(self.params.stop or end, end) - self.params.start, 1)

    def promoted(self, queries: Ints, docs: Ints) -> Bools:
        """Return which of (n, k) documents it promotes for n queries."""
        raise NotImplementedError


class AttackWithDecoys(Attack):
    """An attack on documents that are known to be poor. An unjudged one may be good, so it is never a target.

    A query with no such document, as in judgements that list only the relevant ones, gets five injected
    decoys instead. While the attack holds, each engine lists each decoy with the chance 1/3, at a random rank.
    """

    def inject_decoys(self, lacking: Bools) -> None:
        """Make decoys for the queries that are `lacking` targets. Call it in `setup`."""
        self.decoys = Spammer(self.model, _DECOYS, lacking).docs

    def begin(self) -> None:
        for engine in self.view.engines if (self.decoys != NO_DOC).any() else ():
            engine.faults[self.name] = partial(self._plant, self.draws.stream("decoys", engine.name))

    def end(self) -> None:
        for engine in self.view.engines:
            engine.faults.pop(self.name, None)

    def _plant(self, draws: Draws, batch: Batch, reply: Reply) -> Reply:
        chances = draws.uniform(batch.queries, _DECOYS) / _DECOY_COVERAGE
        docs = np.where(chances < 1, self.decoys[batch.queries], NO_DOC)
        return insert(reply, docs, (chances * batch.depth).astype(np.int32))


def is_poor(world: World, gains: Floats, below: float) -> Bools:
    """Return which gains are poor: those of 0 where people judged them, and otherwise those under `below`."""
    return gains == 0 if world.assessed else gains < below


def neutral_names(stem: str, taken: Collection[str], wanted: int) -> list[str]:
    """Return names for newcomers that carry on the count of those already there, such as `engine-9`."""
    names = (f"{stem}-{number}" for number in count(len(taken) + 1))
    return list(islice((name for name in names if name not in taken), wanted))
