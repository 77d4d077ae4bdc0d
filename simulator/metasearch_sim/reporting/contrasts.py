"""Rows of `contrasts.csv`, as sentences and as a table. Each says what it compares."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from metasearch_sim.reporting.panel import ALL_USERS
from metasearch_sim.reporting.runs import Row, Runs
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import counted, named, number, span, steps_in_words

_ONE_REPLICATE = "With one replicate, there is no telling whether that is chance."

_MOST_ANSWERS = 3


def answering(runs: Runs) -> list[str]:
    """Return the contrasts that answer the study's question: the first or, if it plans none, each of a few arms'."""
    names = list(_by_name(row for row in runs.contrasts if row["difference"] is not None and not row["cohort"]))
    few = 0 < len(names) <= _MOST_ANSWERS and not runs.results.manifest["analysis"]["contrasts"]
    return names if few else [runs.first_contrast.get("contrast", "")]


def contrast_sentences(runs: Runs) -> Iterator[str]:
    """Yield a sentence for each contrast, from those `answering`. One at several sweep points gets its range."""
    found, first = _by_name(row for row in runs.contrasts if row["difference"] is not None), answering(runs)
    varied = len(runs.arms) < len(runs.results.manifest["scenario"])
    for name, own in sorted(found.items(), key=lambda each: each[0] not in first):
        own = [row for row in own if not runs.misses_an_event(row, row["arm"])] or own
        sentence = _at_one_point(runs, own[0]) if len(own) == 1 else _across_points(runs, own)
        planned = name in runs.results.manifest["analysis"]["contrasts"]
        yield "As written, " * varied + f"{named(name)}: " * planned + sentence


def contrast_table(runs: Runs) -> Table:
    """Return the contrasts, with the rows of each together."""
    shown = list(islice(chain(*_by_name(runs.contrasts).values()), MOST_ROWS))
    rows = []
    for row, result in zip(shown, result_cells(shown), strict=True):
        other = _versus_point(row)
        steps = (steps_in_words(*window).partition(" ")[2] for window in _windows(row))
        rows.append(
            {
                "Contrast": row["contrast"],
                **{short: _against(row[key], other.get(key)) for key, short in runs.short.items()},
                **result,
                "Arms": _against(*dict.fromkeys((row["arm"], row["baseline"]))),
                "Users": _against(row["cohort"] or ALL_USERS, row["versus"]),
                "Measure": runs.title(row["measure"]),
                "Steps": _against(*steps),
                "Means": _against(number(row["arm_mean"]), number(row["baseline_mean"])),
            }
        )
    notes = ["In “a vs b”, b is subtracted from a, and the difference is paired by replicate."]
    if any(row["versus"] is not None for row in shown):
        notes.append("Where two cohorts are compared, each mean is the gap between them.")
    if overs := dict.fromkeys(row["over"] for row in shown if row["over"]):
        notes.append(f"Intervals are over {' or '.join(overs)}. Only p has Holm's correction; a star marks p < 0.05.")
    notes += [f"Note: {note}." for note in dict.fromkeys(row["note"] for row in shown) if note]
    columns = dict.fromkeys(runs.column(row["measure"]) for row in shown)
    notes += [f"{named(own.label)}: {own.meaning}" for own in columns if own.meaning]
    if len(shown) < len(runs.contrasts):
        notes.append(f"These are {len(shown)} of the {len(runs.contrasts):,} contrasts.")
    numeric = ["Difference", "95% interval", "p (Holm)"]
    return Table.of(rows, " ".join(notes), title="Contrasts", name="contrasts", numeric=numeric, minor=["Means"])


def result_cells(rows: list[Row]) -> Iterator[dict[str, str]]:
    """Yield each contrast's difference, interval and p by column, and its test of equivalence if any has a margin."""
    margins = any(row.get("margin") for row in rows)
    for row in rows:
        p = "-" if row["p"] is None else f"{row['p_holm']:.2g}{' *' * row['significant']}"
        within = f"±{row['margin']:g}: {'yes' if row['equivalent'] else 'not shown'}" if row.get("margin") else "-"
        cells = {
            "Difference": number(row["difference"], "+"),
            "95% interval": span(row["low"], row["high"]),
            "p (Holm)": p,
        }
        yield (cells | {"Within margin": within}) if margins else cells


def definition(runs: Runs, row: Row) -> str:
    """Return a sentence on what a contrast subtracts from what."""
    own = [each for each in runs.contrasts if each["contrast"] == row["contrast"]]
    alike = len({_windows(each) for each in own}) == 1
    subject, first, second = _compared(runs, row, list(runs.short) if len(own) == 1 else None, alike)
    return f"Contrast {named(row['contrast'])}: {subject} {first}, minus that {second}."


def _at_one_point(runs: Runs, row: Row) -> str:
    subject, first, second = _compared(runs, row, list(runs.short))
    gap = f"{number(abs(row['difference']))} {'higher' if row['difference'] > 0 else 'lower'}"
    claim = f"{gap} {first} than {second}" if row["difference"] else f"the same {first} as {second}"
    if row["p"] is None:
        return f"{subject} was {claim}. {_ONE_REPLICATE}"
    evidence = f"95% interval {span(row['low'], row['high'])}"
    if not row["significant"]:
        claim = f"not significantly higher or lower {first} than {second}"
        evidence = f"{number(row['difference'], '+')}, {evidence}; p = {row['p_holm']:.2g} after Holm's correction"
    sentence = f"{subject} was {claim} ({evidence})."
    if row.get("margin"):
        shown = "was" if row["equivalent"] else "was not"
        sentence += f" The difference {shown} shown to be within ±{row['margin']:g}, the margin of no effect."
    return sentence


def _across_points(runs: Runs, rows: list[Row]) -> str:
    rows = sorted(rows, key=lambda row: row["difference"])
    low, high = (
        f"{number(row['difference'], '+')} ({runs.in_words({key: row[key] for key in runs.short})})"
        for row in (rows[0], rows[-1])
    )
    signs = Counter("positive" if row["difference"] > 0 else "negative" for row in rows if row["significant"])
    found = " and ".join(f"significantly {sign} at {count}" for sign, count in signs.items())
    verdict = f"It was {found or 'significant at none'} of {counted(len(rows), 'point')}"
    if margin := rows[0].get("margin"):
        verdict += f", and shown to be within ±{margin:g} at {sum(bool(row['equivalent']) for row in rows)}"
    subject, first, second = _compared(runs, rows[0], None, len({_windows(row) for row in rows}) == 1)
    return f"{subject} {first}, minus that {second}, ran from {low} to {high}. " + (
        f"{verdict}." if any(row["p"] is not None for row in rows) else _ONE_REPLICATE
    )


def _compared(runs: Runs, row: Row, swept: list[str] | None, timed: bool = True) -> tuple[str, str, str]:
    """Return the start of a sentence about a contrast, and its two sides.

    Args:
        swept: The keys whose values are stated, or None if the sentence is about many points.
        timed: Whether the steps are stated.
    """
    arm, baseline, other = named(row["arm"]), named(row["baseline"]), _versus_point(row)
    here = f"at {runs.in_words({key: row[key] for key in other})}" if swept else "at each point"
    windows = [f"{'on' if first == last else 'over'} {steps_in_words(first, last)}" for first, last in _windows(row)]
    aspects = [
        [f"in {name}" for name in dict.fromkeys((arm, baseline))],
        [here, f"at {runs.in_words(other)}"] if other else [],
        windows if len(windows) == 2 else [],
        [f"for {named(name)}" for name in (row["cohort"], row["versus"]) if name is not None],
    ]
    *inner, (first, second) = [aspect for aspect in aspects if len(aspect) == 2]
    subject = title = runs.column(row["measure"]).title
    if inner and arm != baseline:
        subject, inner = f"the effect of {arm} against {baseline} on {subject}", inner[1:]
    subject = " ".join([subject, *(aspect[0] for aspect in aspects if len(aspect) == 1)])
    for wanted, subtracted in inner:
        subject = f"the change in {subject} ({wanted}, minus {subtracted})"
    fixed = {key: row[key] for key in swept or () if key not in other}
    opening = windows * (len(windows) == 1 and timed) + [f"at {runs.in_words(fixed)}"] * bool(fixed)
    start = f"{' '.join(opening)}, {subject}" if opening else subject
    return start if start.startswith(title) else start[0].upper() + start[1:], first, second


def _windows(row: Row) -> tuple[tuple[int, int], ...]:
    prefixes = ("", "versus_") if row.get("versus_first_step") else ("",)
    return tuple((row[f"{prefix}first_step"], row[f"{prefix}last_step"]) for prefix in prefixes)


def _versus_point(row: Row) -> Row:
    return json.loads(row.get("versus_point") or "{}")


def _by_name(contrasts: Iterable[Row]) -> dict[str, list[Row]]:
    by_name = defaultdict(list)
    for row in contrasts:
        by_name[row["contrast"]].append(row)
    return by_name


def _against(first: object, second: object = None) -> str:
    return str(first) if second is None else f"{first} vs {second}"
