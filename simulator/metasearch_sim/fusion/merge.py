"""What a merge is, how its scores split into terms, and how a plain function becomes one."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, ClassVar

import numpy as np
from pydantic import create_model

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Component, Spec
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool

REMAINDER = "remainder"
"""The name of whatever part of a score its merge does not account for."""

_ROUNDING = 1e-6  # a ranking keeps its scores as float32


@dataclass(frozen=True)
class Contributions:
    """The terms whose sum is a score. Each is an array with a value for every result.

    Attributes:
        engines: The term of each engine, by name.
        others: Terms that come from no one engine, such as `clicks`.
    """

    engines: Mapping[str, Floats] = field(default_factory=dict)
    others: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of_places(cls, pool: Pool, present: Floats, absent: Floats | float = 0.0) -> "Contributions":
        """Return the engines' terms, given what each list gives to its places and to the results that it lacks.

        `present` broadcasts to (engines, queries, depth), and `absent` to (engines, queries).
        """
        engines = len(pool.entries)
        terms = np.zeros((engines, len(pool.docs) + 1))  # the last column takes the padding
        if np.any(absent):
            terms[:, :-1] = np.where(pool.lengths > 0, absent, 0.0).take(pool.rows, axis=1)
        terms[np.arange(engines)[:, None, None], pool.entries] = present
        return cls(dict(zip(pool.lists.engines, terms[:, :-1], strict=True)))

    def times(self, factor: Floats | float) -> "Contributions":
        """Return every term multiplied by a factor, which may differ from result to result."""
        return Contributions(*({name: term * factor for name, term in own.items()} for own in self._groups))

    def plus(self, name: str, term: Floats) -> "Contributions":
        """Return these terms and another that comes from no engine. It joins any that has its name."""
        return Contributions(self.engines, {**self.others, name: self.others.get(name, 0) + term})

    def take(self, results: Ints | slice) -> "Contributions":
        """Return the terms of some of the results."""
        return Contributions(*({name: term[results] for name, term in own.items()} for own in self._groups))

    def completed(self, scores: Floats) -> "Contributions":
        """Return these terms and a remainder, so that they sum to `scores`."""
        rest = scores.astype(float) - sum(term for own in self._groups for term in own.values())
        return self.plus(REMAINDER, np.where(abs(rest) > _ROUNDING, rest, 0))

    @property
    def _groups(self) -> tuple[Mapping[str, Floats], ...]:
        return self.engines, self.others


def rounded(terms: Iterable[float], decimals: int) -> list[float]:
    """Return terms rounded so that their digits add up to their rounded sum. None is off by over one last digit."""
    totals = [round(total, decimals) for total in accumulate(terms, initial=0.0)]
    return [round(after - before, decimals) for before, after in pairwise(totals)]


Merged = Mapping[int, float] | Sequence[int]
"""One query's merged results: a score for each document, or the documents best first."""


class Stage(Component):
    """A part of the broker. Its state may change only in `learn`.

    Attributes:
        learns: Whether it has a use for clicks. Overriding `learn` sets it; set it yourself in a stage that
            only reads the context's counts or trees.
    """

    learns: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.learns = cls.learns or cls.learn is not Stage.learn

    def learn(self, feedback: Feedback) -> None:
        """Take in what users did during one step."""

    def engine_scores(self) -> Floats | None:
        """Return what the stage thinks of each engine, for the `engines` table; None if it has no opinion."""
        return None


class Merge(Stage):
    """Scores the union of the engines' lists. Higher is better, and ties go to the smaller document id.

    Override `merge` to work on one query at a time, or `scores` to work on all of them at once.

    Attributes:
        pure: Whether a query's scores depend only on its own lists. `fuse` then merges a few queries at a
            time, in threads, with numbers for queries and documents that hold only within one query.
    """

    pure: ClassVar[bool] = False

    def merge(self, query: int, lists: dict[str, list[int]]) -> Merged:
        """Merge one query's lists, given by engine name. Results that are left out go last."""
        raise InputError(f"the merge '{self.params.kind}' defines neither merge() nor scores().")

    def scores(self, pool: Pool) -> Floats:
        """Return a finite score for every entry of the pool."""
        scores = np.empty(len(pool.docs))
        answered = pool.lists.answered
        for row, query in enumerate(pool.lists.queries.tolist()):
            own = slice(pool.starts[row], pool.starts[row + 1])
            if own.start == own.stop:
                continue
            lists = {
                name: pool.docs[entries[entries >= 0]].tolist()
                for name, entries, heard in zip(pool.lists.engines, pool.entries[:, row], answered[:, row], strict=True)
                if heard
            }
            scores[own] = self._in_pool_order(self.merge(query, lists), pool.docs[own].tolist())
        return scores

    def checked_scores(self, pool: Pool) -> Floats:
        """Return `scores`, refusing any that would leave the order undefined."""
        scores = np.asarray(self.scores(pool), np.float64)
        if scores.shape != pool.docs.shape or not np.isfinite(scores).all():
            raise InputError(f"the merge '{self.params.kind}' must give one finite score to each result.")
        return scores

    def contributions(self, pool: Pool) -> Contributions:
        """Return the terms that `scores` adds up, for `search`, `serve` and `explain` to show.

        Whatever they leave of a score is shown as a remainder. A merge that is not a sum has no terms.
        """
        return Contributions()

    def scaled_contributions(self, pool: Pool) -> Contributions:
        """Return `contributions` on the scale of `pool.scaled`, on which each query's best result scores 1."""
        terms = self.contributions(pool)
        if not (terms.engines or terms.others):
            return terms
        if any(np.shape(term) != pool.docs.shape for term in (*terms.engines.values(), *terms.others.values())):
            raise InputError(f"each contribution of the merge '{self.params.kind}' must have a value for each result.")
        scores, starts = self.checked_scores(pool), pool.starts[:-1][pool.sizes > 0]
        spans = np.maximum.reduceat(scores, starts) - np.minimum(np.minimum.reduceat(scores, starts), 0)
        return terms.times((1 / np.where(spans > 0, spans, 1)).repeat(pool.sizes[pool.sizes > 0]))

    def for_new_queries(self) -> Mapping[str, Any]:
        """Return the table of a merge that does not learn, and ranks a query that nobody has asked as this one would.

        It is what `tune` saves of a merge that has learned from a click log.
        """
        raise InputError(
            f"'{self.params.kind}' learns nothing that carries over to new queries, so it cannot be tuned or saved. "
            "Leave out --method, or use it with fuse --clicks."
        )

    def _in_pool_order(self, merged: Merged, docs: list[int]) -> list[float]:
        if not isinstance(merged, Mapping):
            order = list(dict.fromkeys(merged))
            merged = {doc: len(order) - place for place, doc in enumerate(order)}
        if strays := merged.keys() - set(docs):
            raise InputError(f"the merge '{self.params.kind}' returned {strays.pop()!r}, which no engine did.")
        worst = min(merged.values(), default=1)
        left_out = 0 if worst > 0 else worst - 1
        return [merged.get(doc, left_out) for doc in docs]


def attribute(merge: Merge, pool: Pool, entries: Ints, scores: Floats) -> Contributions:
    """Return the terms that sum to `scores`, which are some entries' merged scores on the scale of `pool.scaled`.

    Only those entries' queries are merged again, so call this before the merge has learned anything more.
    """
    lists, rows = pool.lists, pool.starts.searchsorted(entries, side="right") - 1
    wanted = np.flatnonzero(np.bincount(rows))
    if max(len(wanted), 1) < len(lists.queries):
        # With no entries, any query that has results gives the terms' names.
        part = Pool(lists.take(wanted if len(wanted) else pool.sizes.argmax(0, keepdims=True)))
        pool, entries = part, entries - pool.starts[rows] + part.starts[wanted.searchsorted(rows)]
    return merge.scaled_contributions(pool).take(entries).completed(scores)


def from_function(function: Callable[..., Merged]) -> type[Merge]:
    """Make a merge of `function(lists, ...)`, whose further arguments become its parameters."""
    _, *arguments = inspect.signature(function, eval_str=True).parameters.values()
    fields: dict[str, Any] = {
        argument.name: (
            Any if argument.annotation is argument.empty else argument.annotation,
            ... if argument.default is argument.empty else argument.default,
        )
        for argument in arguments
    }

    class FunctionMerge(Merge):
        Params: ClassVar[type[Spec]] = create_model("Params", __base__=Spec, **fields)

        def merge(self, query: int, lists: dict[str, list[int]]) -> Merged:
            return function(lists, **{name: getattr(self.params, name) for name in fields})

    FunctionMerge.__doc__ = function.__doc__
    FunctionMerge.__module__, FunctionMerge.__qualname__ = function.__module__, function.__qualname__
    return FunctionMerge
