"""Fitting any merge, built in or a plug-in, by trials of its parameters and weights."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, get_args, get_origin

import numpy as np
from pydantic.fields import FieldInfo

from metasearch_agents.core.compute import Bools, Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Spec, lookup
from metasearch_sim.offline.batch.merging import find_merge
from metasearch_sim.offline.tuning.objective import Block, Objective

SHARPNESS = 2.5
"""A trial that is one standard error behind the best counts e^-2.5 times as much."""

LEAST_WEIGHT = 1e-4
"""No engine gets less, so that its list keeps its order when the engines that outweigh it are missing."""

_CONCENTRATIONS = (0.15, 0.4, 1.0, 3.0)


def most_trials(queries: int) -> int:
    """Return how many sets of weights to try on a weighted sum: 1,000, falling to 200 for very many queries."""
    return min(max(2_000_000 // queries, 200), 1_000)


def trial_weights(engines: int, most: int) -> Floats:
    """Return rows of weights that sum to 1: equal ones, each engine alone, and random ones from lopsided to even."""
    random, count = np.random.default_rng(0), max(min(20 * engines**2, most) - engines - 1, 0)
    concentrations = random.choice(_CONCENTRATIONS, (count, 1)) * min(1, 2 / engines**0.5)
    weights = np.vstack(
        [np.ones(engines), np.eye(engines), random.gamma(concentrations, size=(count, engines)) + 1e-99]
    )
    weights = weights / weights.sum(axis=1, keepdims=True) + LEAST_WEIGHT
    return weights / weights.sum(axis=1, keepdims=True)


def readable(shares: Floats) -> list[float]:
    """Return weights rounded to four places, none of them to 0."""
    return np.maximum(shares.round(4), LEAST_WEIGHT).tolist()


class TrialValues:
    """Each trial's value on each query. It is worked out once, and every fold reads its own queries from it.

    The best trial on a few dozen queries owes much to luck. So a fit averages all trials by their `support`.
    """

    def __init__(self, values: Floats) -> None:
        self._deviations = values - values.mean(axis=0)
        self._squares = np.square(self._deviations).mean(axis=0, dtype=float)

    def totals(self, training: Bools) -> Floats:
        """Return each trial's total on the training queries, less that of the average trial."""
        return self._deviations.sum(axis=1, where=training, dtype=float)

    def error(self, training: Bools) -> float:
        """Return the standard error of a typical trial's total."""
        variance = self._squares[training].sum() - np.square(self.totals(training)).mean() / training.sum()
        return float(np.sqrt(max(variance, 1e-12)))

    def support(self, training: Bools) -> Floats:
        """Return each trial's weight in the average: a softmax of its total, in standard errors."""
        return support(self.totals(training), self.error(training) / SHARPNESS)


def support(totals: Floats, scale: float) -> Floats:
    """Return shares that sum to 1, and fall by a factor of e for every `scale` that a total is behind the best."""
    shares = np.exp((totals - totals.max()) / scale)
    return shares / shares.sum()


MOST_SETTINGS = 64
"""The most combinations of parameters that are tried. Of more, a sample is."""

_MOST_MERGES = 400
"""About how many trials a merge gets if it must be run for each, because it is not a weighted sum."""
_FACTORS = (1 / 32, 1 / 8, 1 / 4, 1 / 2, 2, 4)


class ParameterTuner:
    """Chooses the parameters whose trials do best on the training queries, and averages those trials' weights.

    Args:
        objective: What to maximise.
        given: The merge's `kind`, and any parameters that are fixed, or lists of the values to try for them.
    """

    def __init__(self, objective: Objective, given: Mapping[str, Any]) -> None:
        self._objective, engines = objective, len(objective.engines)
        self._settings = [each for number, each in enumerate(settings(given)) if not number or self._works(each)]
        weighted = "weights" not in given and _is_valid(self._weighed(self._settings[0], [1.0] * engines))
        self._weights: Floats | None = None
        self._total = 1
        if not weighted:
            values = [objective.of_merge(setting) for setting in self._settings]
        elif all(map(self._is_weighted_sum, self._settings)):
            self._weights = weights = trial_weights(engines, most_trials(len(objective.queries)))
            contenders = (objective.contenders(partial(self._terms, setting)) for setting in self._settings)
            values = [objective.of_weights(*each, weights) for each in contenders]
        else:
            self._total = engines  # the scale of the weights may matter, so equal ones are 1 as by default
            self._weights = weights = trial_weights(engines, max(_MOST_MERGES // len(self._settings), 4 * engines))
            values = [objective.of_merge(self._table(setting, row)) for setting in self._settings for row in weights]
        self._trials = TrialValues(np.vstack(values))

    def fit(self, training: Bools) -> dict[str, Any]:
        """Return the merge's table."""
        support = self._trials.support(training).reshape(len(self._settings), -1)
        best = int(support.sum(axis=1).round(9).argmax())
        if self._weights is None:
            return self._settings[best]
        return self._table(self._settings[best], support[best] @ self._weights / support[best].sum())

    def _table(self, setting: Mapping[str, Any], shares: Floats) -> dict[str, Any]:
        return self._weighed(setting, readable(shares * self._total))

    def _weighed(self, setting: Mapping[str, Any], weights: Sequence[float]) -> dict[str, Any]:
        return {**setting, "weights": dict(zip(self._objective.engines, weights, strict=True))}

    def _terms(self, setting: Mapping[str, Any], block: Block) -> Floats:
        """Return (entries, engines): the scores when each engine alone has a weight."""
        alone = np.eye(len(self._objective.engines)).tolist()
        return np.stack([block.scores(self._weighed(setting, row)) for row in alone], axis=1)

    def _is_weighted_sum(self, setting: Mapping[str, Any]) -> bool:
        """Tell whether the scores under uneven weights are the sum of the weights times `_terms`."""
        block, weights = self._objective.blocks[-1], np.sqrt(np.arange(2.0, len(self._objective.engines) + 2))
        weights /= weights.sum()
        scores = block.scores(self._weighed(setting, weights.tolist()))
        try:
            return np.allclose(scores, self._terms(setting, block) @ weights, 1e-9, 0)
        except (ArithmeticError, ValueError):
            return False

    def _works(self, setting: Mapping[str, Any]) -> bool:
        """Tell whether a merge can use these values. A plug-in may have limits that it does not declare."""
        try:
            self._objective.blocks[-1].scores(setting)
        except (ArithmeticError, ValueError):
            return False
        return True


def settings(given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return tables of a merge, one for each combination of its parameters' values, with the defaults first."""
    fields = lookup("merge", given["kind"]).Params.model_fields
    listed = {
        key: list(value)
        for key, value in given.items()
        if isinstance(value, list | tuple) and value and key in fields and not _takes_a_list(fields[key])
    }
    first = {**given, **{key: values[0] for key, values in listed.items()}}
    for key, values in listed.items():
        for value in values:
            find_merge(first | {key: value})
    usual = find_merge(first)
    choices = listed | {
        key: [value for value in values if _is_valid(first | {key: value})]
        for key, field in fields.items()
        if key not in {*given, *Spec.model_fields} and (values := _choices(field, getattr(usual, key)))
    }
    shape = [len(values) for values in choices.values()]
    if math.prod(shape) <= MOST_SETTINGS:
        picks = list(np.ndindex(*shape))
    else:
        drawn = np.random.default_rng(0).integers(shape, size=(MOST_SETTINGS - 1, len(shape))).tolist()
        picks = list(dict.fromkeys([(0,) * len(shape), *map(tuple, drawn)]))
    tables = (first | {key: choices[key][at] for key, at in zip(choices, pick, strict=True)} for pick in picks)
    return list(filter(_is_valid, tables))


def _choices(field: FieldInfo, default: Any) -> list[Any]:
    """Return the values to try for a parameter: its examples, its options, or numbers across its range."""
    if field.examples:
        values = list(field.examples)
    elif get_origin(field.annotation) is Literal:
        values = list(get_args(field.annotation))
    elif isinstance(default, bool):
        values = [not default]
    elif isinstance(default, int | float):
        limits = {getattr(each, name, None) for each in field.metadata for name in ("le", "lt")} - {None}
        if isinstance(default, float) and (1 in limits or (not limits and 0 < default < 1)):
            values = [0.0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0]
        else:
            values = [(default or 1) * factor for factor in _FACTORS]
            values = [round(value) or 1 for value in values] if isinstance(default, int) else values
    else:
        return []
    return [default, *dict.fromkeys(value for value in values if value != default)]


def _takes_a_list(field: FieldInfo) -> bool:
    return (get_origin(field.annotation) or field.annotation) in (list, tuple) or isinstance(
        field.default, list | tuple
    )


def _is_valid(table: Mapping[str, Any]) -> bool:
    try:
        find_merge(table)
    except InputError:
        return False
    return True
