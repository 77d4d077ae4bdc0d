"""Opinions apart from topics. It uses only what the extending guide offers any plug-in."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.users.dynamics.part import Dynamics, Experience
from metasearch_sim.model.answers import Answers

Opinion = Annotated[float, Field(ge=-1, le=1)]
Given = Opinion | list[Opinion]


@register("dynamics", "opinions")
class Opinions(Dynamics):
    """Documents have a stance s and users an opinion x, from -1 to 1: x += reading·R + talk·T + anchor·(first x - x).

    R is the mean of s - x over the day's clicks and answers, and T the mean gap to oneself and one's friends. Both
    count only what is less than `confidence` from x. Everyone moves at once.

    Source: Hegselmann and Krause, “Opinion dynamics and bounded confidence: models, analysis and simulation”,
    JASSS 2002.

    Source: Friedkin and Johnsen, “Social influence and opinions”, Journal of Mathematical Sociology 1990.
    """

    class Params(Spec):
        reading: Annotated[Share, Plausible(0.005, 0.1, where="reading")] = Field(
            0.0, description="How far a day's reading moves an opinion towards its stance."
        )
        talk: Annotated[Share, Plausible(0, 0.3, where="talk")] = Field(
            0.0, description="How far a day moves it towards friends' or, without a [network], everyone's."
        )
        anchor: Annotated[Share, Plausible(0, 0.1, where="anchor")] = Field(
            0.0, description="How far it returns each day to the user's first opinion."
        )
        confidence: Annotated[float, Plausible(0.3, 2)] = Field(
            2.0, ge=0, le=2, description="The gap from which nothing persuades any more; 2 is no bound."
        )
        selective: Annotated[float, Plausible(0, 3, where="selective")] = Field(
            0.0, ge=-20, le=20, description="Adds this × opinion × stance to the log-odds of a click."
        )
        first: Given | dict[str, Given] | None = Field(
            None, description="First opinions: a number, a list with one for each user, or a table of such by cohort."
        )
        stance: str | None = Field(
            None, description="The documents' column of stances. Left out: `stance`, or else they are drawn."
        )

        @property
        def reach(self) -> float:
            """The widest gap that counts. Rounding must not decide one that equals `confidence`."""
            return np.inf if self.confidence == 2 else max(self.confidence - 1e-12, 0)

        @property
        def given(self) -> dict[str, Given]:
            """The first opinions that are given, by cohort, or under `*` for all users."""
            return self.first if isinstance(self.first, dict) else {} if self.first is None else {"*": self.first}

        @model_validator(mode="after")
        def _check_rates(self) -> Self:
            if self.reading + self.talk + self.anchor > 1 + 1e-9:
                raise InputError("reading, talk and anchor add up to more than 1. Lower one of them.")
            return self

        def check(self, scenario: Any) -> None:
            """Refuse first opinions that do not fit the users, and stances that are missing or out of range."""
            counts = {name: cohort.count for name, cohort in scenario.users.items()}
            for name, given in self.given.items():
                if name != "*" and name not in counts:
                    raise unknown("cohort", name, counts)
                if isinstance(given, list) and len(given) != (count := counts.get(name, scenario.user_count)):
                    raise InputError(f"first has {len(given):,} opinions for {count:,} users. Give one for each.")
            stances = scenario.world.column(self.stance or "stance")
            if self.stance and not stances:
                raise InputError(f"the documents have no column '{self.stance}' of numbers. Check opinions.stance.")
            for doc, stance in (stances or {}).items():
                if not -1 <= stance <= 1:
                    raise InputError(f"the document '{doc}' has the stance {stance:g}. Scale stances to -1 to 1.")

    def setup(self) -> None:
        users, ids = self.population, self.view.world.documents.ids
        given = self.view.config.world.column(self.params.stance or "stance")
        drawn = 2 * self.draws.stream("stance").uniform(len(ids)) - 1
        stances = [given.get(doc, 0) for doc in ids] if given else drawn
        self.stance: Floats = self.document_state("stance", np.array(stances, np.float32))
        self.stance.flags.writeable = False  # slanted engines keep their lists
        self.opinion: Floats = self.user_state("opinion", 2 * self.draws.stream("first").uniform(users.keys) - 1)
        members = dict(zip(users.names, users.members(), strict=True))
        for name, own in self.params.given.items():
            rows = self.opinion[members.get(name, slice(self.view.config.user_count))]
            rows[:] = np.resize(own, len(rows))  # `check` tries a large run with fewer users
        self._first: Floats | None = None

    def attractiveness(self, users: Ints, docs: Ints, chances: Floats) -> Floats:
        if not self.params.selective:
            return chances
        leanings = (self.params.selective * self.opinion.take(users)).astype(np.float32)
        raised = chances * np.exp(leanings[:, None] * self.stance.take(docs))
        return raised / (1 - chances + raised)

    def update(self, today: Experience) -> None:
        params, opinion = self.params, self.opinion
        if self._first is None:  # taken now, so that it includes whatever was set by hand before the first step
            self._first = opinion.copy()
        change = params.anchor * (self._first - opinion)
        if params.reading:
            change += params.reading * self._gaps_to_reading(today)
        if params.talk:
            change += params.talk * self._gaps_to_friends()
        opinion += change

    def _gaps_to_reading(self, today: Experience) -> Floats:
        users, docs, _ = today.clicks
        stances = self.stance.take(docs)
        if (answers := Answers.among(self.population.dynamics)) and answers.in_force:
            rows, own = answers.blend(today.searches, today.results.docs, self.stance.take(today.results.docs))
            users, stances = np.append(users, today.searches.users[rows]), np.append(stances, own)
        gaps = stances - self.opinion.take(users)
        near, size = abs(gaps) <= self.params.reach, len(self.opinion)
        return np.bincount(users, gaps * near, size) / np.maximum(np.bincount(users, near, size), 1)

    def _gaps_to_friends(self) -> Floats:
        users, reach = self.population, self.params.reach
        there = users.present & ~users.gone
        if users.friends is not None:
            voiced = np.where(there, self.opinion, np.nan)
            return _mean_gaps(users.friends.indptr, users.friends.indices, voiced, reach)
        order = np.flatnonzero(there)[np.argsort(self.opinion[there])]
        voiced, gaps = self.opinion[order], np.zeros(len(there))
        low, high = np.searchsorted(voiced, voiced - reach), np.searchsorted(voiced, voiced + reach, "right")
        sums = np.append(0, voiced.cumsum())
        gaps[order] = (sums[high] - sums[low]) / (high - low) - voiced
        return gaps


@kernel
def _mean_gaps(starts: Ints, friends: Ints, opinions: Floats, reach: float) -> Floats:
    """Return each user's mean gap to themselves and to their friends within `reach`. NaN is never within it."""
    means = np.empty(len(opinions))
    for user, own in enumerate(opinions):
        total, count = 0.0, 1
        for edge in range(np.uint32(starts[user]), np.uint32(starts[user + 1])):
            gap = opinions[np.uint32(friends[edge])] - own
            near = abs(gap) <= reach
            total, count = total + (gap if near else 0.0), count + near
        means[user] = total / count
    return means
