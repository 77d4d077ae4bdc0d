"""The summary of a contrast over the plausible worlds, in words."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from metasearch_sim.designs.robustness.pooling import Dependence, matters_most
from metasearch_sim.reporting.runs import Row
from metasearch_sim.reporting.wording import listed, number, span
from metasearch_sim.study.analysis.statistics import LEVEL
from metasearch_sim.study.analysis_plan import Comparison

_DESCRIBED = 3
"""How many of a world's assumptions describe it."""
_PLAINER = {
    "ambiguous": "share of ambiguous queries",
    "below": "need for exposure",
    "clicks": "click model",
    "drift": "rate of drift",
    "fresh": "share of new wordings",
    "passing": "share of passing topics",
    "reword": "chance of searching again",
    "shared": "share of common noise",
    "snippet": "error in judging snippets",
    "stray": "share of stray sessions",
    "trust": "trust in high ranks",
}


def overall(comparison: Comparison, label: str, row: Row) -> str:
    """Return the mean and the prediction interval of a row of `verdicts`, whose measure has this `label`."""
    side, other = ("higher", "lower") if row["mean"] > 0 else ("lower", "higher")
    subject = _subject(comparison, label)
    if row["mean_low"] * row["mean_high"] <= 0:
        answer = f"No difference in {subject} is shown on average"
    else:
        doubt = f", but may be {other} in some worlds" * (row["predicted_low"] * row["predicted_high"] <= 0)
        answer = f"On average {subject} is {side}{doubt}"
    reach = max(-row["predicted_low"], row["predicted_high"])
    slight = f", which is within the margin of {comparison.margin:g}" if reach < (comparison.margin or 0) else ""
    return (
        f"{answer}. Over {row['worlds']} plausible worlds it is {number(row['arm_mean'])} against "
        f"{number(row['baseline_mean'])}, a difference of {number(row['mean'], '+')} "
        f"(95% interval {span(row['mean_low'], row['mean_high'])}). In another world, {_expect(row)}{slight}."
    )


def _subject(comparison: Comparison, label: str) -> str:
    """Return what each side of a contrast is the mean of."""
    if comparison.versus is not None:
        label = f"the gap in {label} between {comparison.cohort} and {comparison.versus}"
    elif comparison.cohort is not None:
        label = f"{label} for {comparison.cohort}"
    pairs = comparison.arm != comparison.baseline, comparison.versus_point, comparison.versus_window
    return f"the change in {label}" if sum(map(bool, pairs)) > 1 else label


def _expect(row: Row) -> str:
    return f"expect {span(row['predicted_low'], row['predicted_high'])}"


def dependence(found: Sequence[Dependence], splits: Sequence[Row]) -> str:
    """Return the assumptions that are shown to matter, and the contrast split by the first of them."""
    if not (shown := [each for each in found if each.p <= LEVEL]):
        return "No one assumption is shown to matter."
    first, *others = (f"{plainly(each.assumption)} ({each.explained:.0%} of the variance)" for each in shown)
    if matters_most(found):
        opening = f"It depends most on {first}" + (f", and also on {listed(others)}" if others else "")
    else:
        opening = f"It depends on {listed([first, *others])}, and which matters most is not shown"
    own = sorted((row for row in splits if row["assumption"] == shown[0].assumption), key=lambda row: row["mean"])
    parts = [
        f"{number(row['mean'], '+')} with {row['value']}" + f" ({_expect(row)})" * (row["predicted_low"] is not None)
        for row in (own if len(own) <= _DESCRIBED else (own[0], own[-1]))
    ]
    joined = f"is {listed(parts)}" if len(own) == len(parts) else f"runs from {' to '.join(parts)}"
    return f"{opening}. Split by {plainly(shown[0].assumption)}, it {joined}."


def worst(row: Row, values: Mapping[str, str], found: Sequence[Dependence]) -> str:
    """Return the worst world, with its values of the assumptions on which the contrast seems most to depend."""
    names = [each.assumption for each in found] or list(values)
    assumed = "; ".join(f"{plainly(name)}: {values[name]}" for name in names[:_DESCRIBED])
    which = "worst world for this finding" if row["mean_low"] * row["mean_high"] > 0 else "world furthest from zero"
    return f"The {which} is number {row['worst_world']}, at {number(row['worst'], '+')} ({assumed})."


def plainly(key: str) -> str:
    """Write `users.*.drift_rule` as `the users' drift rule`."""
    table, *names = (_PLAINER.get(name, name).replace("_", " ") for name in key.split(".") if name != "*")
    return f"the {table}'{'' if table.endswith('s') else 's'} {' '.join(names)}" if names else f"the {table}"


def briefly(setting: str) -> str:
    """Write `users.*.clicks = dbn` as `click model = dbn`."""
    key, equals, value = setting.partition(" = ")
    return plainly(key.rpartition(".")[2]).removeprefix("the ") + equals + value


def held_fixed(verdicts: Sequence[Row]) -> Iterator[str]:
    """Yield what was held fixed for all the contrasts, and then what is particular to each."""
    fixed = {row["contrast"]: row.get("held_fixed", "").split(", ") for row in verdicts}
    common = [key for key in next(iter(fixed.values()), []) if key and all(key in own for own in fixed.values())]
    if common:
        yield f"Held fixed: the form of the model, and {_by_table(common)}."
    for contrast, by_design in {row["contrast"]: row["left_alone"] for row in verdicts}.items():
        also = _by_table([key for key in fixed[contrast] if key not in common])
        parts = [f"Also held fixed: {also}."] * bool(also) + [f"Left alone by design: {by_design}."] * bool(by_design)
        if parts:
            yield " ".join([f"{contrast}:", *parts])


def _by_table(keys: Sequence[str]) -> str:
    """Write `a.b`, `a.c` and `d` as `a: b, c; d`."""
    parts = sorted((key.rpartition(".") for key in keys), key=lambda part: part[0])
    tables = groupby(parts, key=lambda part: part[0])
    return "; ".join(f"{table}: " * bool(table) + ", ".join(name for *_, name in own) for table, own in tables)
