"""What a study found, in words and tables. Every figure is read from its summary, never worked out again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from metasearch_sim.remote.recording import describe
from metasearch_sim.reporting.cautions import cautions
from metasearch_sim.reporting.panel import measure_label
from metasearch_sim.reporting.runs import Runs, in_words
from metasearch_sim.reporting.style import NEGLIGIBLE
from metasearch_sim.reporting.wording import counted, number, steps_in_words
from metasearch_sim.results.folder import Results

_MOST_SENTENCES = 4
_MOST_ROWS = 200
_ONE_REPLICATE = "With one replicate, there is no telling whether that is chance."

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Rows of text by column, and the columns that hold numbers."""

    rows: list[Row]
    numeric: list[str]
    caption: str


@dataclass(frozen=True)
class Findings:
    """The top of the report."""

    question: str
    setting: str
    warnings: list[str]
    sentences: list[str]
    tables: list[Table]


def findings(results: Results) -> Findings:
    """Return what there is to say about a study."""
    runs, summary = Runs(results), results.summary
    if "stress" in results:
        question = "Which merge stands up best to faults and attacks?"
        merges, attacks = (results["stress"][name].n_unique() for name in ("merge", "attack"))
        compared = [counted(merges, "merge"), counted(attacks - 1, "attack")]
        sentences, tables = _stress(results)
    else:
        contrasts, swept = summary.get("contrasts", []), list(runs.points[0])
        question = runs.scenario(0, runs.arms[0])["description"]
        compared = [counted(len(runs.arms), "arm"), *([counted(len(runs.points), "sweep point")] if swept else [])]
        known = [row for row in contrasts if row["difference"] is not None]
        if swept:
            sentences = [*islice(_across_sweep(known, swept), _MOST_SENTENCES), *_extremes(runs)]
        else:
            sentences = [*map(_contrast, known[:_MOST_SENTENCES]), *_course(runs)]
        tables = [_contrast_table(contrasts, swept)] if known else []
    return Findings(
        question, _setting(runs, compared), list(_warnings(results)), sentences + describe(results)[:_MOST_ROWS], tables
    )


def _setting(runs: Runs, compared: list[str]) -> str:
    scenarios = [runs.scenario(point, arm) for point in range(len(runs.points)) for arm in runs.arms]

    def span(counts: list[int], noun: str) -> str:
        return f"{min(counts):,} to " * (min(counts) < max(counts)) + counted(max(counts), noun)

    def users(scenario: Row) -> int:
        events = (each for each in scenario["events"].values() if each["kind"] == "add-users" and each["enabled"])
        added = [each for each in events if each["start"] <= scenario["steps"]]
        return sum(each["count"] for each in (*scenario["users"].values(), *added))

    parts = [
        span(list(map(users, scenarios)), "user"),
        span([each["steps"] for each in scenarios], "step"),
        *compared,
        counted(scenarios[0]["replicates"], "replicate"),
    ]
    return " · ".join([f"{scenarios[0]['world']['kind']} world", *parts])


def _warnings(results: Results) -> Iterator[str]:
    if not results.manifest["finished"]:
        statuses = results.runs["status"].to_list() if "runs" in results else []
        done, failed = statuses.count("finished"), statuses.count("failed")
        shown = "Only those are counted below" if done else "The figures show the steps done so far"
        yield (
            f"This study is unfinished: {done} of {counted(results.manifest['runs'], 'run')} reached the end"
            f"{f', and {failed} failed' if failed else ''}. {shown}. Run it again with --resume to do the rest."
        )
    yield from cautions(results)


def _contrast(row: Row) -> str:
    measure, when = measure_label(row["measure"]), f"Over {steps_in_words(row['first_step'], row['last_step'])}"
    if row["versus"] is None:
        whose = "" if row["cohort"] is None else f" for {_named(row['cohort'])}"
        subject = f"{measure}{whose}"
        sides = f"in {_named(row['arm'])}", f"in {_named(row['baseline'])}"
    else:
        subject = f"the effect of {_named(row['arm'])} on {measure}"
        sides = f"for {_named(row['cohort'])}", f"for {_named(row['versus'])}"
    gap = f"{number(abs(row['difference']))} {'higher' if row['difference'] > 0 else 'lower'}"
    claim = f"{gap} {sides[0]} than {sides[1]}" if row["difference"] else f"the same {sides[0]} as {sides[1]}"
    if row["p"] is None:
        return f"{when}, {subject} was {claim}. {_ONE_REPLICATE}"
    if row["significant"]:
        return f"{when}, {subject} was {claim} (95% interval {_limits(row)})."
    return (
        f"{when}, {subject} was not significantly different {sides[0]} than {sides[1]} "
        f"(95% interval {_limits(row)}; p = {row['p_holm']:.2g} after Holm's correction)."
    )


def _across_sweep(contrasts: list[Row], swept: list[str]) -> Iterator[str]:
    for name, rows in _by_name(contrasts).items():
        rows.sort(key=lambda row: row["difference"])
        low, high = (
            f"{number(row['difference'], '+')} ({in_words({key: row[key] for key in swept})})"
            for row in (rows[0], rows[-1])
        )
        signs = Counter("positive" if row["difference"] > 0 else "negative" for row in rows if row["significant"])
        found = " and ".join(f"significantly {sign} at {count}" for sign, count in signs.items())
        verdict = f"It was {found or 'significant at none'} of {counted(len(rows), 'point')}."
        yield (
            f"In {_named(name)}, the difference in {measure_label(rows[0]['measure'])} ran from {low} to {high}. "
            + (verdict if any(row["p"] is not None for row in rows) else _ONE_REPLICATE)
        )


def _extremes(runs: Runs) -> Iterator[str]:
    """Say where in a sweep the primary measure was lowest and highest."""
    summary, means = runs.results.summary, []
    for row in summary.get("figures", []):
        if row["cohort"] is None and (mean := row["measures"].get(summary["measure"], {}).get("mean")) is not None:
            means.append((mean, f"{_named(row['arm'])}, " * (len(runs.arms) > 1) + in_words(row["point"])))
    if means:
        low, high = (f"{number(mean)} ({place})" for mean, place in (min(means), max(means)))
        yield f"Across the sweep, {measure_label(summary['measure'])} ran from {low} to {high}."


def _course(runs: Runs) -> Iterator[str]:
    """Say how the last arm fared, and what the broker came to believe in it."""
    summary, arm = runs.results.summary, runs.arms[-1]
    figures, likes = ([row for row in summary.get(key, []) if row["arm"] == arm] for key in ("figures", "preferences"))
    measures: Row = next((row["measures"] for row in figures if row["cohort"] is None), {})
    if (own := measures.get(summary.get("measure", ""))) and None not in (own["start"], own["end"]):
        yield (
            f"{f'In {_named(arm)}' if len(runs.arms) > 1 else 'Over the run'}, {measure_label(summary['measure'])} "
            f"went from {number(own['start'])} at the first logged step to {number(own['end'])} at the last."
        )
        for row in likes[:_MOST_SENTENCES]:
            if len(row["learned"]) < 2 or _tied(row["learned"]) or _tied(row["true"]):
                continue
            (learned, believed), (true, share) = (next(iter(row[key].items())) for key in ("learned", "true"))
            truth = "which is right (truly" if learned == true else f"but the true one is {_named(true)} (at"
            yield (
                f"The top interest learned for {_named(row['cohort'])} was {_named(learned)} ({believed:.0%}), "
                f"{truth} {share:.0%})."
            )


def _tied(shares: dict[str, float]) -> bool:
    """Say whether the two largest are equal, as in an empty tree, so that neither is the top."""
    first, second, *_ = *shares.values(), 0
    return first - second < NEGLIGIBLE


def _by_name(contrasts: list[Row]) -> dict[str, list[Row]]:
    by_name = defaultdict(list)
    for row in contrasts:
        by_name[row["contrast"]].append(row)
    return by_name


def _contrast_table(contrasts: list[Row], swept: list[str]) -> Table:
    shown = list(islice(chain(*_by_name(contrasts).values()), _MOST_ROWS))
    rows = [
        {
            "Contrast": row["contrast"],
            **{key: row[key] for key in swept},
            "Difference": number(row["difference"], "+"),
            "95% interval": _limits(row),
            "p (Holm)": "-" if row["p"] is None else f"{row['p_holm']:.2g}{' *' * row['significant']}",
            "Measure": row["measure"],
            "Steps": f"{row['first_step']}–{row['last_step']}",
            "Arm": number(row["arm_mean"]),
            "Baseline": number(row["baseline_mean"]),
        }
        for row in shown
    ]
    notes = ["A difference is the arm minus the baseline, paired by replicate."]
    if any(row["versus"] is not None for row in shown):
        notes.append("Where two cohorts are compared, each side is the gap between them.")
    if overs := dict.fromkeys(row["over"] for row in shown if row["over"]):
        notes.append(f"Intervals are over {' or '.join(overs)}. Only p has Holm's correction; a star marks p < 0.05.")
    notes += [f"Note: {note}." for note in dict.fromkeys(row["note"] for row in shown) if note]
    if len(shown) < len(contrasts):
        notes.append(f"These are {len(shown)} of the {len(contrasts):,} rows of contrasts.csv.")
    return Table(rows, ["Difference", "95% interval", "p (Holm)", "Arm", "Baseline"], " ".join(notes))


def _named(name: str) -> str:
    """Quote a user's name for something. The isolates keep right-to-left script from reordering the sentence."""
    return f"“\u2068{name}\u2069”"


def _limits(row: Row) -> str:
    return "none" if row["p"] is None else f"{number(row['low'], '+')} to {number(row['high'], '+')}"


def _stress(results: Results) -> tuple[list[str], list[Table]]:
    rows = []
    for own in results["stress"].drop_nulls("ndcg").partition_by("merge"):
        worst = own.sort("ndcg", maintain_order=True).row(0, named=True)
        rows.append(
            {
                "Rank": worst["rank"],
                "Merge": worst["merge"],
                "Worst case": number(worst["ndcg"]),
                "Clean": number(dict(own.select("attack", "ndcg").rows()).get("clean")),
                "Kept": "-" if worst["retention"] is None else f"{worst['retention']:.0%}",
                "Worst attack": worst["attack"],
            }
        )
    if not rows:
        return [], []
    verdict = (
        "{Merge} has the best worst case: its nDCG@10 is {Worst case} under {Worst attack}, and {Clean} when clean."
    )
    caption = "nDCG@10, averaged over replicates. The ranking is by those means, and is not a test of significance."
    tables = [Table(rows, ["Rank", "Worst case", "Clean", "Kept"], caption)]
    if "breaking" in results and results["breaking"].height:
        columns = "merge", "attack", "parameter"
        points = [
            {name.title(): row[name] for name in columns}
            | {"Strength": "not reached" if row["strength"] is None else f"{row['strength']:.3g}"}
            for row in results["breaking"].head(_MOST_ROWS).iter_rows(named=True)
        ]
        tables.append(Table(points, ["Strength"], "The strength at which an attack costs a merge 10% of its nDCG."))
    return [verdict.format_map(rows[0])], tables
