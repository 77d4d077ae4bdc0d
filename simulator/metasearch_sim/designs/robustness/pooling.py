"""A contrast's differences in many drawn worlds, summed up: a random-effects meta-analysis."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from metasearch_agents.core.compute import Bools, Floats
from metasearch_sim.study.analysis.figures import ReplicateValues
from metasearch_sim.study.analysis.statistics import LEVEL, Interval, interval, t_quantile

LEAST_WORLDS = 3
_MOST_LEVELS = 4
_SHUFFLES = 999


@dataclass(frozen=True)
class Pooled:
    """The mean difference over some worlds, and the 95% prediction interval for the true difference in another."""

    average: Interval
    predicted_low: float | None = None
    predicted_high: float | None = None

    @property
    def columns(self) -> dict[str, float | None]:
        """Its figures, by their names in the tables `verdicts` and `splits`."""
        mean = {"mean": self.average.mean, "mean_low": self.average.low, "mean_high": self.average.high}
        predicted = {"predicted_low": self.predicted_low, "predicted_high": self.predicted_high}
        return {"worlds": self.average.count} | mean | predicted


def pooled(worlds: Sequence[ReplicateValues]) -> Pooled:
    """Return the summary of W worlds, each with two replicates or more. A prediction needs three worlds.

    The variance between worlds, tau², is that of their means less the part that is the replicates' noise.
    The prediction interval is the mean ± t(W - 2)·sqrt(tau² + the mean's squared error).
    """
    means, influence = np.array([each.interval.mean for each in worlds]), [each.by_topic for each in worlds]
    if not influence or any(each is None for each in influence):
        average = interval(means)
    else:  # every world has the same topics, so their luck does not average out
        average = ReplicateValues(means, np.mean(np.array(influence), axis=1), worlds[0].asked).interval
    if len(worlds) < LEAST_WORLDS:
        return Pooled(average)
    between = max(0, means.var(ddof=1) - np.mean([interval(each.values).error ** 2 for each in worlds]))
    reach = t_quantile(min(len(worlds) - 2, average.freedom)) * np.sqrt(between + average.error**2)
    return Pooled(average, float(means.mean() - reach), float(means.mean() + reach))


@dataclass(frozen=True)
class Dependence:
    """How the worlds' differences depend on one assumption.

    Attributes:
        explained: The share of their variance that it explains, as the adjusted R².
        p: The chance that any of the assumptions would seem to matter so clearly, if none did.
        unexplained: Each world's part in the variance that is left.
    """

    assumption: str
    explained: float
    p: float
    unexplained: Floats


def dependences(differences: Floats, drawn: Mapping[str, Sequence[str]]) -> list[Dependence]:
    """Return the dependence on each assumption, from the clearest down, given its value in each world.

    Each has an F test: of a line for a range, and of equal means for listed values. To correct for their number,
    each p-value is set against the smallest of all when the worlds are shuffled (Westfall and Young's min-P test).
    """
    centred, count = differences - differences.mean(), len(differences)
    if not np.ptp(differences):
        return []
    shuffled = np.random.default_rng(0).permuted(np.tile(centred, (_SHUFFLES, 1)), axis=1)
    samples, tests = np.vstack([centred, shuffled]), {}
    for name, values in drawn.items():
        numbers = _numbers(values)
        terms = np.column_stack([*groups(values).values()] if numbers is None else [np.ones(count), numbers])
        if 0 < (freedom := count - terms.shape[1]) < count - 1:
            basis = np.linalg.qr(terms.astype(float)).Q
            squares = np.square(samples - samples @ basis @ basis.T)
            left = (squares.sum(axis=1) / (centred @ centred)).clip(max=1)
            tests[name] = betainc(freedom / 2, (terms.shape[1] - 1) / 2, left), squares[0] / freedom
    smallest = np.min([p for p, _ in tests.values()], axis=0, initial=1) * (1 - 1e-9)
    return [
        Dependence(name, max(0, 1 - float(rest.sum() / centred.var(ddof=1))), float(np.mean(smallest <= p[0])), rest)
        for name, (p, rest) in sorted(tests.items(), key=lambda test: test[1][0][0])
    ]


def matters_most(found: Sequence[Dependence]) -> Dependence | None:
    """Return the first of `dependences`, if it is significant and explains significantly more than any other that is.

    Those tests are one-sided, and paired by world.
    """
    if not (shown := [each for each in found if each.p <= LEVEL]):
        return None
    leads = [interval(other.unexplained - shown[0].unexplained) for other in shown[1:]]
    return shown[0] if all(lead.mean and lead.mean > 0 and (lead.p or 0) < 2 * LEVEL for lead in leads) else None


def groups(values: Sequence[str]) -> dict[str, Bools]:
    """Return, by label, which worlds have each of an assumption's listed values, or each half of its range."""
    if (numbers := _numbers(values)) is None:
        return {value: np.array(values) == value for value in sorted(set(values))}
    upper = numbers > min(np.median(numbers), np.unique(numbers)[-2])
    return {f"{numbers[half].min():.3g} to {numbers[half].max():.3g}": half for half in (~upper, upper)}


def _numbers(values: Sequence[str]) -> Floats | None:
    """Return the values as numbers, unless they are not, or are few enough to be taken one by one."""
    with suppress(ValueError):
        if len(set(values)) > _MOST_LEVELS:
            return np.array(values, float)
    return None
