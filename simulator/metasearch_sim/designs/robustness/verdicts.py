"""Whether a contrast's conclusion holds, weakens or reverses, given its differences in every world."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from metasearch_sim.study.analysis.figures import ReplicateValues
from metasearch_sim.study.analysis.statistics import LEVEL, Interval, holm

Verdict = Literal["holds", "weakens", "reverses", "appears", "absent", "not found", "unclear"]

MOST = 0.9
"""The share of the plausible worlds that must agree with a conclusion for it to hold."""
WEAK = 0.5
"""An effect has weakened when it is below this share of what it was as written."""


@dataclass(frozen=True)
class Estimates:
    """A contrast's paired differences in each world. Every sample has an interval.

    Attributes:
        alone: With one assumption changed. These share the replicates of `written`, and so its luck.
        together: With all assumptions drawn anew. Each has seeds of its own.
        significant: What the primary test found, with Holm's correction over the study's own contrasts.
        margin: The contrast's margin, if the primary test showed the effect to lie within it.
    """

    written: ReplicateValues
    alone: Sequence[ReplicateValues]
    together: Sequence[ReplicateValues]
    significant: bool
    margin: float | None = None

    @cached_property
    def sign(self) -> int:
        """The direction of the effect as written."""
        return int(np.sign(mean(self.written)))

    @cached_property
    def average(self) -> ReplicateValues:
        """The mean in each of the worlds that vary everything. They are a sample of the plausible worlds."""
        means, influence = np.array(list(map(mean, self.together))), [each.by_topic for each in self.together]
        if not influence or any(each is None for each in influence):
            return ReplicateValues(means)
        return ReplicateValues(means, np.mean(np.array(influence), axis=1), self.together[0].asked)

    @cached_property
    def worlds(self) -> list[ReplicateValues]:
        """Those of `alone`, those of `together`, and last their `average`."""
        return [*self.alone, *self.together, self.average]

    def agrees(self, sample: ReplicateValues) -> bool:
        """Say whether a world's estimate supports the conclusion as written."""
        return abs(mean(sample)) < self.margin if self.margin else int(np.sign(mean(sample))) == self.sign

    def beyond(self, sign: int, edge: float = 0) -> list[int]:
        """Return the places in `worlds` whose effect is shown to have this sign, and a size above `edge`.

        Holm's correction is over the worlds whose estimates lie that way, with two-sided p-values. A world that
        clearly lies the other way then costs no power (Zhao, Small and Su 2019).
        """
        found = [each.shifted(-sign * edge).interval for each in self.worlds]
        places = [place for place, each in enumerate(found) if sign * (each.mean or 0) > 0]
        return [places[each] for each in _rejected([found[place] for place in places])]

    def halved(self) -> list[int]:
        """Return the places in `worlds` whose effect is under half that as written, each by a one-sided test."""
        gaps = [each.plus(self.written, -WEAK) for each in self.worlds[:-1]]
        found = [each.interval for each in (*gaps, self.average.shifted(-WEAK * mean(self.written)))]
        return [
            place
            for place, each in enumerate(found)
            if each.p is not None and each.p < 2 * LEVEL and self.sign * (each.mean or 0) < 0
        ]


def judge(evidence: Estimates) -> tuple[Verdict, list[int]]:
    """Return the verdict, and the places in `evidence.worlds` that it rests on."""
    agreeing = sum(map(evidence.agrees, evidence.together))
    consistent = all(map(evidence.agrees, evidence.alone)) and agreeing >= MOST * len(evidence.together) > 0
    if evidence.margin:
        if outside := evidence.beyond(1, evidence.margin) + evidence.beyond(-1, evidence.margin):
            return "appears", outside
        return "absent" if consistent else "unclear", []

    sign = evidence.sign or 1
    same, opposite = evidence.beyond(sign), evidence.beyond(-sign)
    if opposite and (same or evidence.significant):
        return "reverses", opposite
    average = len(evidence.worlds) - 1
    if evidence.significant or (evidence.sign and average in same):
        # Among worlds that vary everything, some will always have a small effect. That alone is no weakness.
        halved = [place for place in evidence.halved() if not (consistent and len(evidence.alone) <= place < average)]
        if halved:
            return "weakens", halved
        if consistent:
            return "holds", []
        if evidence.significant:
            return "unclear", []
    found = _rejected([each.interval for each in evidence.worlds])
    return "appears" if found else "not found", found


def mean(sample: ReplicateValues) -> float:
    """Return a sample's estimate."""
    return sample.interval.mean or 0.0


def _rejected(intervals: Sequence[Interval]) -> list[int]:
    return [place for place, p in enumerate(holm([each.p for each in intervals])) if p is not None and p < LEVEL]
