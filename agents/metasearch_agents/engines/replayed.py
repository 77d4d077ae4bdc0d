"""An engine that gives the lists that a real system once gave."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.judged import JudgedWorld, Replay
from metasearch_agents.world.world import World


class ReplayedWorld(World):
    """A world that comes with some systems' lists for all of its queries."""

    assessed = True

    def __init__(self, runs: Mapping[str, Replay], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.runs = runs


@register("engine", "replayed")
class Replayed(EngineAgent):
    """One run file of a `trec` or `judged` world. A repeat within a list counts once."""

    class Params(EngineAgent.Params):
        run: str | None = Field(None, description="The name of the run. Left out, it is the engine's own name.")

        def check(self, scenario: Any) -> None:
            """Refuse a run that the world lacks."""
            if not scenario.world.names:
                raise InputError("a replayed engine needs run files. Give world.runs in a trec or judged world.")
            if self.count > 1 and not self.run:
                raise InputError("with a count above 1, say which `run` the copies replay.")
            name = self.run or next(name for name, spec in scenario.engines.items() if spec is self)
            if name not in scenario.world.names:
                raise unknown("run", name, scenario.world.names)

    world: ReplayedWorld | JudgedWorld

    def setup(self) -> None:
        self._run = self.world.runs[self.params.run or self.name]
        self.unranked = self._run.unranked if self._run.unranked.any() else None

    def rank(self, depth: int) -> tuple[Ints, Floats]:
        starts, docs, scores, _ = self._run
        queries, kept = np.repeat(np.arange(len(starts) - 1), np.diff(starts)), self.world.published[docs]
        before = np.append(0, np.cumsum(kept))
        places = before[:-1] - before[starts[queries]]
        kept = kept & (places < depth)
        lists, given = np.full((len(starts) - 1, depth), NO_DOC, np.int32), np.zeros((len(starts) - 1, depth))
        lists[queries[kept], places[kept]], given[queries[kept], places[kept]] = docs[kept], scores[kept]
        return lists, given
