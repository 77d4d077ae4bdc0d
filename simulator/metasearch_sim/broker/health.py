"""Suspension and recovery of failing engines."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.messages.lists import Lists


class Suspension(Parameters):
    """When the broker stops asking an engine, and for how long."""

    enabled: bool = Field(True, description="Set to false to go on asking failing engines.")
    threshold: float = Field(0.5, ge=0, lt=1, description="A step is bad if more than this share of calls fails.")
    after: int = Field(2, ge=1, description="Bad steps in a row that suspend an engine.")
    length: int = Field(3, ge=1, description="Steps that a suspension lasts; seconds under `serve`.")


class Health:
    """Counts each engine's bad steps. After a suspension, one more bad step renews it and a good one ends it."""

    def __init__(self, engines: int) -> None:
        self._bad_steps = np.zeros(engines, np.int64)
        self._until = np.full(engines, -np.inf)

    def suspended(self, now: float) -> Bools:
        """Return which engines are not to be asked."""
        return now <= self._until

    def record(self, now: float, lists: Lists, rule: Suspension) -> None:
        """Take note of how the engines did."""
        calls = lists.asked.sum(axis=1)
        bad = calls - lists.answered.sum(axis=1) > rule.threshold * calls
        self._bad_steps = np.where(bad, self._bad_steps + 1, self._bad_steps * (calls == 0))
        if rule.enabled:
            self._until[bad & (self._bad_steps >= rule.after)] = now + rule.length
