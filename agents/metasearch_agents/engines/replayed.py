"""An engine that gives the lists that a real system once gave."""

from typing import Any

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_agents.messages.pool import Pool
from metasearch_agents.world.world import World


class ReplayedWorld(World):
    """A world that comes with some systems' lists for all of its queries."""

    def __init__(self, runs: Lists, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.runs = runs


@register("engine", "replayed")
class Replayed(EngineAgent):
    """One run file of a `trec` world. A repeat within a list counts once."""

    class Params(EngineAgent.Params):
        run: str | None = Field(None, description="The name of the run. Left out, it is the engine's own name.")

        def check(self, scenario: Any) -> None:
            """Refuse a run that the world lacks."""
            if scenario.world.kind != "trec":
                raise InputError("a replayed engine needs a trec world. Choose another kind.")
            if self.count > 1 and not self.run:
                raise InputError("with a count above 1, say which `run` the copies replay.")
            name = self.run or next(name for name, spec in scenario.engines.items() if spec is self)
            if name not in scenario.world.names:
                raise unknown("run", name, scenario.world.names)

    world: ReplayedWorld

    def setup(self) -> None:
        runs = self.world.runs
        number = runs.engines.index(self.params.run or self.name)
        self._docs, self._scores = runs.docs[number], runs.scores[number]

    def rank(self, depth: int) -> tuple[Ints, Floats]:
        published = np.where(self.world.published[self._docs], self._docs, NO_DOC)
        pool = Pool(Lists.of([self.name], published[None], self._scores[None]))
        docs, scores = np.full((len(published), depth), NO_DOC, np.int32), np.zeros((len(published), depth))
        entries = pool.entries[0, :, :depth]
        docs[:, : entries.shape[1]] = np.append(pool.docs, NO_DOC)[entries]
        scores[:, : entries.shape[1]] = np.nan_to_num(pool.given[0, :, :depth])
        return docs, scores
