"""Interests that change with what people read, by a rule that each cohort chooses."""

from typing import ClassVar

import numpy as np

from metasearch_agents.core.compute import Floats, map_blocks
from metasearch_agents.core.registry import Component, Spec, create, register
from metasearch_agents.users.dynamics.part import Dynamics, Experience


class DriftRule(Component):
    """How a day's reading changes interests.

    Attributes:
        fades: Whether the share `drift` of the old interests is taken away before `move` is called.
    """

    fades: ClassVar[bool] = False

    def move(self, interests: Floats, rates: Floats, today: Experience) -> None:
        """Change (users, categories) interests in place. They are then clipped at 0, and scaled to sum to 1.

        `rates` has each user's `drift`. It is 0 for those who clicked nothing today, or who follow another rule.
        """
        raise NotImplementedError


@register("drift_rule", "reinforce")
class Reinforce(DriftRule):
    """People come to like what they read: interests ← (1 - drift)·interests + drift·consumed."""

    fades = True

    def move(self, interests: Floats, rates: Floats, today: Experience) -> None:
        today.consumed.add_to(interests, rates)


@register("drift_rule", "choice")
class Choice(DriftRule):
    """Only choice beyond what is shown counts: interests ← interests + drift·(consumed - exposure)."""

    def move(self, interests: Floats, rates: Floats, today: Experience) -> None:
        today.consumed.add_to(interests, rates)
        today.exposure.add_to(interests, -rates)


@register("drift_rule", "satiate")
class Satiate(DriftRule):
    """People lose interest in what they read: interests ← interests·exp(-drift·consumed)."""

    def move(self, interests: Floats, rates: Floats, today: Experience) -> None:
        exponents = np.zeros_like(interests)
        today.consumed.add_to(exponents, -rates)
        interests *= np.exp(exponents, out=exponents)


@register("dynamics", "drift")
class Drift(Dynamics):
    """Each cohort's `drift_rule` moves its interests, after the share `anchor` has gone back to those of the first day.

    A user without a click has no drift that day.
    """

    def setup(self) -> None:
        specs: list[Spec] = [cohort.drift_rule for cohort in self.population.cohorts.values()]
        self._rules: list[tuple[DriftRule, list[bool]]] = [
            (create("drift_rule", spec, self.context), [spec == each for each in specs])
            for place, spec in enumerate(specs)
            if spec not in specs[:place]
        ]

    def update(self, today: Experience) -> None:
        users = self.population
        if not (users.drift.any() or users.anchor.any()):
            return
        initial, interests, drift, anchor = users.initial, users.interests, users.drift, users.anchor
        drift = drift * (np.bincount(today.consumed.users, minlength=len(users)) > 0)
        rules = [(rule, drift * np.take(cohorts, users.cohort_of)) for rule, cohorts in self._rules]
        keep = (1 - sum(rates for rule, rates in rules if rule.fades) - anchor).clip(0).astype(np.float32)

        def fade(block: slice) -> None:
            interests[block] *= keep[block, None]
            if anchor[block].any():
                interests[block] += anchor[block, None].astype(np.float32) * initial[block]

        map_blocks(fade, len(users))
        for rule, rates in rules:
            rule.move(interests, rates, today)
        if any(type(rule) is not Reinforce for rule, _ in rules):  # which keeps them shares by itself
            users.normalise_interests()
