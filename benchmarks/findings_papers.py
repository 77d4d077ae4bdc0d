"""Write every table of docs/evidence/findings.md and docs/evidence/papers.md. It takes about an hour of one core.

python benchmarks/findings.py DATA [SECTION...] [--cache FOLDER] [--workers N]

DATA holds `arxiv` and `clef2015`. A SECTION is a name between `<!--` and `-->` on either page. With `--cache`, a study
is run again only if its scenario has changed, so empty that folder after a change to the simulator.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import yoda_accuracy
from evidence import write_section
from findings_claims import DOWN, FINDINGS, NONE, PAPERS, UP
from findings_runs import RERUNS, WORLDS, Studies, scenario

from metasearch_sim.study.analysis.statistics import interval

BOTH = ("web", "textbook")
LEAST_SEARCHES = 50
NOT_RERUN = ("not rerun", "", "")
MORE_USERS = {"feedback-loop": ("textbook, perfect clicks",), "niche-trap": ("textbook, perfect clicks",)}


def table(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def number(value, sign=""):
    return f"{value:{sign},.{3 if abs(value) < 1 else 2 if abs(value) < 100 else 0}f}"


def estimate(mean, low, high):
    return f"{number(mean, '+')} ({number(low, '+')}, {number(high, '+')})"


def over_replicates(values):
    found = interval(np.asarray(values))
    return estimate(found.mean, found.low, found.high)


def tested(found):
    """Return a contrast's estimate, with a star if it is significant and an equals sign if it is within its margin."""
    marks = " \\*" * bool(found["significant"]) + " =" * bool(found.get("equivalent"))
    return estimate(found["difference"], found["low"], found["high"]) + marks


def rows_of(frame, row):
    return frame.filter(contrast=row.contrast, **{key: value for key, value in row.point if key in frame.columns})


def contrast(studies, name, users, row):
    return rows_of(studies.run(name, users)["contrasts"], row).row(0, named=True)


def robustness(studies, name, row):
    """Return the verdict of `robust`, its range of estimates, and the world that reverses it or moves it most."""
    if name not in RERUNS:
        return NOT_RERUN
    results = studies.robust(name)
    verdicts, worlds = rows_of(results["verdicts"], row), rows_of(results["robust"], row)
    if verdicts.is_empty() or ("users.*.clicks.eta", 0) in row.point:
        return NOT_RERUN
    found, alone = verdicts.row(0, named=True), worlds.filter(pl.col("assumption") != "all together")
    moved = (pl.col("difference") - found["difference"]).abs()
    world = alone.sort("reversed", moved).row(-1, named=True)
    key = world["assumption"].rpartition(".")[2]
    span = f"{number(found['least'], '+')} to {number(found['most'], '+')}"
    verdict = found["verdict"]
    if verdict in ("holds", "weakens") and row.claim in (NONE, DOWN if found["difference"] > 0 else UP):
        verdict = f"{'an effect' if row.claim == NONE else 'the opposite'} {verdict}"
    return verdict, span, f"`{key}` {world['value']}: {number(world['difference'], '+')}"


def contrasts(name, rows, studies):
    """Return a scenario's design, and its contrasts for each kind of user and under `robust`."""
    kinds, lines = (*BOTH, *MORE_USERS.get(name, ())), []
    for row in rows:
        found = [contrast(studies, name, users, row) for users in kinds]
        first, last = found[0]["first_step"], found[0]["last_step"]
        days = f"day {last}" if first == last else f"days {first}-{last}"
        margin = f", margin {found[0]['margin']}" if found[0].get("margin") else ""
        measure = f"`{found[0]['measure']}`, {days}{margin}"
        lines.append([row.text, measure, *map(tested, found), *robustness(studies, name, row)])
    design = f"`metasearch-sim run {name}` has {scenario(name)['replicates']} replicates."
    if rerun := RERUNS.get(name):
        design += f" `robust` drew {WORLDS} worlds, and had {rerun.replicates} replicates in each."
        if varied := [f"`{key}`" for key, values in rerun.changes.get("assumptions", {}).items() if values]:
            design += f" It varied only {', '.join(varied)}."
    header = ["Contrast", "Measure", *(each.capitalize() for each in kinds), "`robust`", "Range", "Telling case"]
    return f"{design}\n\n{table(header, lines)}"


def reproduced(found, claim):
    if claim == NONE:
        beyond = max(found["low"], -found["high"]) > found["margin"]
        return "yes" if found["equivalent"] else "no" if beyond else "not shown"
    if not found["significant"]:
        return "not shown"
    return "yes" if claim == (UP if found["difference"] > 0 else DOWN) else "the opposite"


def summary(studies):
    lines = []
    for (name, source), rows in FINDINGS.items():
        if name == "ambiguity":
            lines.append([source, *click_entropy_claim(studies)])
        for place, row in enumerate(row for row in rows if row.claim):
            answers = [reproduced(contrast(studies, name, users, row), row.claim) for users in BOTH]
            lines.append(["" if place else source, row.text, *answers, *robustness(studies, name, row)[:2]])
    return table(["Source", "Claim", "Web", "Textbook", "`robust`", "Range"], lines)


def levels(name, measures, studies, last=1, point=True):
    """Return each arm's own means over its last logged steps."""
    lines = []
    for users in BOTH:
        steps = studies.run(name, users)["steps"].filter(point)
        steps = steps.filter(pl.col("step").rank("dense", descending=True) <= last)
        for arm, *means in steps.group_by("arm", maintain_order=True).agg(pl.col(measures).mean()).rows():
            lines.append([users.capitalize(), f"`{arm}`", *map(number, means)])
    return table(["Users", "Arm", *(f"`{each}`" for each in measures)], lines)


def gains_by_click_entropy(studies, users):
    """Return (replicates, 4): the gain from personalisation in each quarter of the queries, by plain click entropy."""
    queries = studies.run("ambiguity", users, {"users.aimless.count": 0, "analysis.enabled": False})["queries"]
    queries = queries.filter(pl.col("searches") >= LEAST_SEARCHES)
    both = queries.filter(arm="plain").join(queries.filter(arm="personal"), on=["replicate", "query"])
    quarter = (4 * (pl.col("click_entropy").rank("ordinal") - 1) // pl.len()).over("replicate")
    means = both.group_by("replicate", quarter=quarter).agg(gain=(pl.col("ndcg_right") - pl.col("ndcg")).mean())
    return means.sort("replicate", "quarter")["gain"].to_numpy().reshape(-1, 4)


def click_entropy(studies):
    lines = []
    for users in (*BOTH, "textbook, dbn clicks"):
        gains = gains_by_click_entropy(studies, users)
        rise = over_replicates(gains[:, 3] - gains[:, 0])
        lines.append([users.capitalize(), *(number(each, "+") for each in gains.mean(axis=0)), rise])
    header = ["Users", "Lowest quarter", "Second", "Third", "Highest", "Highest less lowest"]
    return f"Queries with at least {LEAST_SEARCHES} searches count.\n\n{table(header, lines)}"


def click_entropy_claim(studies):
    """Return the summary's row for Dou et al., whose criterion is no contrast of the scenario."""
    answers = []
    for users in BOTH:
        gains = gains_by_click_entropy(studies, users)
        rise = interval(gains[:, 3] - gains[:, 0])
        answers.append(reproduced({"significant": rise.p < 0.05, "difference": rise.mean}, UP))
    return ["Personalisation gains less at low click entropy than at high", *answers, *NOT_RERUN[:2]]


def minority_share(studies):
    """Return the minority's share of those who are present, over the last quarter of the run."""
    own, lines = scenario("minority"), []
    counts = {name: cohort["count"] for name, cohort in own["users"].items()}
    present = pl.col("retention") * pl.col("cohort").cast(str).replace_strict(counts)
    for users in BOTH:
        rows = studies.run("minority", users)["cohorts"].filter(pl.col("step") > 0.75 * own["steps"])
        share = present.filter(pl.col("cohort") == "minority").sum() / present.sum()
        shares = dict(rows.group_by("arm").agg(share).rows())
        start = counts["minority"] / sum(counts.values())
        lines.append([users.capitalize(), *(f"{each:.1%}" for each in (start, *map(shares.get, own["arms"])))])
    return table(["Users", "At the start", *(f"`{arm}`" for arm in own["arms"])], lines)


def frontier(studies):
    """Return each mitigation's ndcg_initial, less that of the plain alpha that leaves niche interests as broad."""
    alpha = "broker.personalise.interest-tree.alpha"
    alphas = {f"alpha {value}": {alpha: value} for value in (0.6, 0.45, 0.3, 0.2, 0.1, 0)}
    mitigations = {
        f"`{key.split('.')[0]}` {strength} on alpha {value}": {alpha: value, f"broker.personalise.{key}": strength}
        for key in ("explore.rate", "diversify.weight", "calibrate.weight")
        for value in (0.3, 0.6)
        for strength in (0.1, 0.3)
    }
    own = scenario("niche-trap") | {"steps": 60, "arms": alphas | mitigations, "analysis": {}}
    lines = {arm: [arm] for arm in mitigations}
    for users in BOTH:
        rows = studies.run(own, users)["cohorts"].filter(cohort="niche", step=own["steps"]).sort("replicate")
        figures = {arm: rows.filter(arm=arm)["interest_entropy", "ndcg_initial"].to_numpy() for arm in own["arms"]}
        curves = np.stack([figures[arm] for arm in alphas], axis=2)
        for arm, line in lines.items():
            pairs = zip(figures[arm], curves, strict=True)
            gaps = [ndcg - np.interp(bits, *curve[:, curve[0].argsort()]) for (bits, ndcg), curve in pairs]
            line.append(over_replicates(gaps))
    return table(["Mitigation", *map(str.capitalize, BOTH)], lines.values())


def own_category(studies, last=10):
    """Return how many items of each category are on the first pages of each of P-Search's three users."""
    own, lines = scenario("p-search"), []
    followed = {name: next(iter(cohort["interests"])) for name, cohort in own["users"].items()}
    labels = [category.rpartition("/")[2] for category in followed.values()]
    for users in BOTH:
        rows = studies.run("p-search", users)["searches"]
        rows = rows.filter(pl.col("step") > own["steps"] - last, arm="personal", turn=1)
        for cohort, label in zip(followed, labels, strict=True):
            shown = rows.filter(cohort=cohort)["category"]
            counts = [(shown == category).sum() / (last * own["replicates"]) for category in followed.values()]
            lines.append([users.capitalize(), label, *(f"{count:.1f}" for count in counts)])
    return f"These are means over the last {last} days.\n\n{table(['Users', 'Follows', *labels], lines)}"


def trusted(studies):
    """Return the share of wish-list items that each kind of expert supplies on the last day."""
    lines, kinds = [], list(scenario("yoda")["experts"])
    for users in BOTH:
        trust = studies.run("yoda", users)["trust"].filter(pl.col("step") == pl.col("step").max())
        for (arm, cohort), rows in trust.group_by("arm", "cohort", maintain_order=True):
            shares = [rows.filter(pl.col("expert").str.starts_with(kind))["share"].sum() for kind in kinds]
            lines.append([users.capitalize(), f"`{arm}`", f"`{cohort}`", *(f"{s / sum(shares):.0%}" for s in shares)])
    return table(["Users", "Arm", "Cohort", *(f"`{kind}`" for kind in kinds)], lines)


def accuracy(_, users=50, marks=(0, 10, 25, 50, 100)):
    lines = []
    for noise in yoda_accuracy.NOISE:
        problem = yoda_accuracy.Problem.draw(users, noise)
        profiles = [*map(problem.evolved, marks), problem.guessed(marks[-1])]
        lines.append([noise, *(f"{problem.accuracy(each).mean():.2f}" for each in profiles)])
    design = (
        f"There are {yoda_accuracy.EXPERTS} experts, {yoda_accuracy.ITEMS:,} items and {users} users. A true list has "
        f"{yoda_accuracy.TOP} items, and the population is {yoda_accuracy.POPULATION}."
    )
    return f"{design}\n\n{table(['Noise', f'Generation {marks[0]}', *marks[1:], 'Random search'], lines)}"


def on_real_data(own, labels, studies):
    found = [studies.run(own, users)["contrasts"] for users in BOTH]
    lines = [[text, *(tested(each.filter(contrast=key).row(0, named=True)) for each in found)] for key, text in labels]
    return f"There are {own['replicates']} replicates.\n\n{table(['Change in `ndcg`', 'Web', 'Textbook'], lines)}"


def selection_on_clef(data, studies):
    world = {"kind": "trec", "runs": str(data / "clef2015/runs/*"), "qrels": str(data / "clef2015/qrels.txt")}
    own = scenario("engine-selection") | {"steps": 40, "replicates": 5, "world": world, "broker": {"depth": 50}}
    del own["engines"]
    own["analysis"]["contrasts"] = {row.contrast: own["analysis"]["contrasts"][row.contrast] for row in _SELECTION}
    return on_real_data(own, [row[:2] for row in _SELECTION], studies)


def everything_on_arxiv(data, studies):
    files = {"documents": str(data / "arxiv/papers.jsonl.xz"), "taxonomy": str(data / "arxiv/taxonomy.csv")}
    own = scenario("everything") | {"world": {"kind": "corpus", **files, "fields": {"text": "abstract"}}}
    return on_real_data(own | {"replicates": 3}, [row[:2] for row in PAPERS["everything"]], studies)


_SELECTION = PAPERS["engine-selection"][:2]


def sections(data):
    """Return, by page and name, what makes each section from the studies."""
    findings = {name: partial(contrasts, name, rows) for (name, _), rows in FINDINGS.items()} | {
        "summary": summary,
        "homogenisation-levels": partial(
            levels, "homogenisation", ["homogenisation"], point=pl.col("users.*.drift") == 0
        ),
        "feedback-loop-levels": partial(levels, "feedback-loop", ["interest_drift", "interest_entropy"]),
        "minority-share": minority_share,
        "fair-exposure-levels": partial(levels, "fair-exposure", ["exposure_disparity"]),
        "blind-clicks-levels": partial(levels, "blind-clicks", ["profile_error", "click_through"]),
        "click-entropy": click_entropy,
        "frontier": frontier,
    }
    papers = {name: partial(contrasts, name, rows) for name, rows in PAPERS.items()} | {
        "engine-selection-levels": partial(levels, "engine-selection", ["ndcg", "engine_calls"], last=15),
        "own-category": own_category,
        "topsis-levels": partial(levels, "topsis", ["order_tau", "ndcg", "bait_rank"], last=2),
        "trusted": trusted,
        "accuracy": accuracy,
        "clef": partial(selection_on_clef, data),
        "arxiv": partial(everything_on_arxiv, data),
    }
    return {"findings.md": findings, "papers.md": papers}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--cache")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    pages = sections(given.data.resolve())
    if unknown := set(given.sections).difference(*pages.values()):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    with TemporaryDirectory() as scratch:
        studies = Studies(given.cache or scratch, given.workers)
        for page, own in pages.items():
            for name, make in own.items():
                if name in (given.sections or own):
                    write_section(page, name, make(studies))


if __name__ == "__main__":
    main()
