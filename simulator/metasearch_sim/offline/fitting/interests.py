"""The habits that a log's visits can tell, and how its histories compare with simulated ones."""

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.users.presets import preset
from metasearch_sim.formats.clicks import Visits
from metasearch_sim.offline.fitting import histories
from metasearch_sim.offline.fitting.activity import FEWEST_DAYS, fit_activity
from metasearch_sim.offline.fitting.replay import FIRST_SCORED, replay
from metasearch_sim.offline.fitting.result import Fit
from metasearch_sim.offline.fitting.traits import fit_traits

TRAITS = histories.Traits._fields[:-1]
KEYS = (*TRAITS, "activity_spread")
LEAST_PEOPLE = 20
_LONGEST = 20
_PERCENTILES = (10, 25, 50, 75, 90, 95)
_MOST_COMPARED, _SIMULATED_FOR_CURVES = 2_000, 10_000


def fit_interests(visits: Visits | None, test: Visits | None, found: Fit) -> None:
    """Add to `found` the habits that some visits can tell, and the comparison, which is on `test` if given."""
    if visits is None:
        found.lack(*KEYS, why="the log lacks users, times or categories")
        return
    sizes, days = np.bincount(visits.users), len(np.unique(visits.days))
    if len(sizes) >= LEAST_PEOPLE and days >= FIRST_SCORED and sizes.max() > 1:
        _fit_activity(sizes, days, found)
    else:
        found.lack("activity_spread", why=f"the log needs {FIRST_SCORED} days, and {LEAST_PEOPLE} people who return")
    real = histories.real_histories(visits, _length(sizes))
    if len(real) < LEAST_PEOPLE:
        found.lack(*TRAITS, why=f"under {LEAST_PEOPLE} people were active on {FIRST_SCORED} days")
    elif histories.shares(real).max() > 0.99:
        found.lack(*TRAITS, why="all but a few visits are to one category")
    else:
        _fit_histories(real, test, found)
        try:
            found.replay = replay(visits)
        except InputError as error:
            found.notes.append(f"The log was not replayed: {error}")
        else:
            ahead = ", ".join(found.replay.filter(pl.col("low") > 0)["method"]) or "none"
            found.answer.append(
                f"Methods that predict a person's next category clearly better than popularity: {ahead}."
            )


def _length(sizes: Ints) -> int:
    """Return the length of history that gives the most pairs of days, among those that enough people have."""
    lengths = np.arange(FIRST_SCORED, _LONGEST + 1)
    people = np.array([np.count_nonzero(sizes >= each) for each in lengths]).clip(max=histories.MOST_PEOPLE)
    return int(lengths[np.argmax(people * lengths**2 * (people >= LEAST_PEOPLE))])


def _fit_activity(sizes: Ints, days: int, found: Fit) -> None:
    spreads, median, shares = fit_activity(sizes, days)
    found.put("activity_spread", spreads)
    fitted = 1 + np.searchsorted(shares.cumsum(), np.divide(_PERCENTILES, 100))
    real = np.percentile(sizes, _PERCENTILES, method="inverted_cdf")
    found.compare([("activity", *row) for row in zip(_PERCENTILES, real.tolist(), fitted.tolist(), strict=True)])
    found.notes.append(
        f"The median person is seen on about {median:.1%} of days. That is no habit: a cohort sets it with activity."
        if median * days > 1.01 * FEWEST_DAYS
        else "Most people are seen so seldom that their activity may be more spread than activity_spread says."
    )


def _fit_histories(real: Ints, test: Visits | None, found: Fit) -> None:
    draws, length = Draws.root(0).stream("interests"), real.shape[1]
    refind = found.habits["refind"] if "refind" in found.habits else _refind(real, found)
    best, posterior = fit_traits(real, refind, draws)
    for key in TRAITS:
        found.put(key, [getattr(best, key), *np.quantile(getattr(posterior, key), [0.025, 0.975], method="nearest")])
    found.habits["favourites"] = int(best.favourites)

    others = real[:0] if test is None else histories.real_histories(test, length)
    unseen = len(others) >= LEAST_PEOPLE and histories.shares(others).max() < 1
    shown, demand = (others, histories.shares(others)) if unseen else (real, histories.shares(real))
    shown = shown[:_MOST_COMPARED]
    simulated = histories.simulated_histories(best, refind, demand, (_SIMULATED_FOR_CURVES, length), draws)
    found.history_auc = histories.history_auc(shown, simulated[: len(shown)])
    compared = f"those of {len(shown):,} in the test log" if unseen else f"{len(shown):,} of those same people"
    found.answer = [
        _answer(found.history_auc, len(shown)),
        f"A history is the first category of each of a person's first {length} active days. The habits were fitted to "
        f"those of {len(real):,} people, and compared with {compared}. "
        "The simulated users share the log's demand for each category, which a scenario sets with world.demand.",
        "A log cannot show whether reading changes interests, since people who change for other reasons leave the "
        "same log. So drift stays an assumption.",
    ]
    similar = (histories.similarities(each, demand).mean(axis=0) for each in (shown, simulated))
    kinds = (np.rint((1 / histories.repeats(each)).sum(axis=1)).astype(int) for each in (shown, simulated))
    variety = (np.bincount(each, minlength=length + 1)[1:] / len(each) for each in kinds)
    for statistic, curves in (("similarity", similar), ("variety", variety)):
        found.compare([(statistic, at, *pair) for at, pair in enumerate(zip(*curves, strict=True), 1)])


def _refind(real: Ints, found: Fit) -> float:
    """Return `web`'s refinding or, where a day repeats the last too seldom for that, record and return less."""
    similar = histories.similarities(real, histories.shares(real))
    later, usual = similar[:, similar.shape[1] // 2 :].mean(axis=1), preset("web")["refind"]
    excess = (similar[:, 0] - later) / max(1 - later.mean(), 1e-9) / histories.REFOUND
    if excess.mean() + 2 * excess.std() / np.sqrt(len(real)) >= usual:
        return float(usual)
    found.habits["refind"] = most = round(max(float(excess.mean()), 0.0), 4)
    found.lack("refind", why="it needs queries", instead=f"it is {most:.2f}, the most that the categories allow")
    return most


def _answer(auc: float, people: int) -> str:
    """Return whether histories can be told apart. The margin is two standard errors of an AUC that is chance."""
    margin = 2 / np.sqrt(6 * people)
    figure = f"a classifier's AUC is {auc:.2f} ± {margin:.2f}, where 0.5 is chance and 1 is always."
    if auc - margin <= 0.5 and margin > 0.1:
        return f"There are too few people to say whether simulated histories can be told from real ones: {figure}"
    word = (
        "could not" if auc - margin <= 0.5 else "can barely" if auc < 0.6 else "can sometimes" if auc < 0.7 else "can"
    )
    return f"Simulated histories {word} be told from real ones: {figure}"
