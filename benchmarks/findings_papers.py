"""Write the tables of benchmarks/papers.md, in about ten minutes of one core.

The sections `clef` and `arxiv` read `clef2015` and `arxiv` from the folder that the variable DATA names.
"""

import os
from functools import partial
from pathlib import Path

import polars as pl
import yoda_accuracy
from evidence import table
from findings_runs import estimate, measured, number, scenario, write

from metasearch_agents.users.habits import STEADY

USERS = {"Web": {"users.*.habits": "web", "users.*": STEADY}, "Textbook": {"users.*.habits": "textbook"}}
CONTRASTS = {
    "rank-value": {
        "rank-secount": "`rank-secount`, against RRF",
        "click-counting": "Click counting at the same `b`, against RRF",
        "against-counting": "`rank-secount`, against click counting",
        "direct": "Direct alone, against RRF",
        "indirect": "Adding Indirect",
        "indirect-unseen": "Adding Indirect, on keywords that nobody has asked",
    },
    "engine-selection": {
        "against-all": "`engine-rank`, against asking all",
        "against-random": "`engine-rank`, against asking as many at random",
        "unseen-against-all": "Against all, on keywords that nobody has asked",
        "unseen-against-random": "Against random, on keywords that nobody has asked",
        "calls": "Against all, in calls a day",
    },
    "p-search": {"personal vs plain": "The interest tree, against none"},
    "topsis": {
        "order": "`topsis`, against the engine's order",
        "order-against-counting": "`topsis`, against click counting",
        "bait-sinks": "`topsis`, against the engine's order",
        "bait-rises": "Click counting, against the engine's order",
    },
    "yoda": {
        "learned vs fixed": "Learned confidence, against fixed",
        "with-clusters vs fixed": "Learned confidence with cluster experts too, against fixed",
    },
    "everything": {
        "no-collaborative vs everything": "Without collaborative meta-search",
        "no-selection vs everything": "Without its engine selection alone",
        "no-p-search vs everything": "Without P-Search",
        "no-topsis vs everything": "Without TOPSIS",
        "no-yoda vs everything": "Without Yoda",
        "nothing vs everything": "Without all four",
    },
}


def tested(contrasts, name):
    """Return a contrast's estimate, with a star if it is significant."""
    row = contrasts.filter(contrast=name).row(0, named=True)
    return estimate(row["difference"], row["low"], row["high"]) + " \\*" * row["significant"]


def contrasts(name, run):
    found = [run(scenario(name), changes)["contrasts"] for changes in USERS.values()]
    lines = [
        [text, measured(found[0].filter(contrast=key).row(0, named=True)), *(tested(each, key) for each in found)]
        for key, text in CONTRASTS[name].items()
    ]
    design = f"`metasearch-sim run {name}` has {scenario(name)['replicates']} replicates."
    return f"{design}\n\n{table(['Contrast', 'Measure', *USERS], lines)}"


def levels(name, measures, run, last=1):
    """Return each arm's own means over its last logged steps."""
    lines = []
    for users, changes in USERS.items():
        steps = run(scenario(name), changes)["steps"]
        steps = steps.filter(pl.col("step").rank("dense", descending=True) <= last)
        for arm, *means in steps.group_by("arm", maintain_order=True).agg(pl.col(measures).mean()).rows():
            lines.append([users, f"`{arm}`", *map(number, means)])
    return table(["Users", "Arm", *(f"`{each}`" for each in measures)], lines)


def own_category(run, last=10):
    """Return how many items of each category are on the first pages of each of P-Search's three users."""
    own, lines = scenario("p-search"), []
    followed = {name: next(iter(cohort["interests"])) for name, cohort in own["users"].items()}
    labels = [category.rpartition("/")[2] for category in followed.values()]
    for users, changes in USERS.items():
        rows = run(own, changes)["searches"]
        rows = rows.filter(pl.col("step") > own["steps"] - last, arm="personal", turn=1)
        for cohort, label in zip(followed, labels, strict=True):
            shown = rows.filter(cohort=cohort)["category"]
            counts = [(shown == category).sum() / (last * own["replicates"]) for category in followed.values()]
            lines.append([users, label, *(f"{count:.1f}" for count in counts)])
    return f"These are means over the last {last} days.\n\n{table(['Users', 'Follows', *labels], lines)}"


def trusted(run):
    """Return the share of wish-list items that each kind of expert supplies on the last day."""
    lines, kinds = [], list(scenario("yoda")["experts"])
    for users, changes in USERS.items():
        trust = run(scenario("yoda"), changes)["trust"].filter(pl.col("step") == pl.col("step").max())
        for (arm, cohort), rows in trust.group_by("arm", "cohort", maintain_order=True):
            shares = [rows.filter(pl.col("expert").str.starts_with(kind))["share"].sum() for kind in kinds]
            lines.append([users, f"`{arm}`", f"`{cohort}`", *(f"{s / sum(shares):.0%}" for s in shares)])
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


def on_real_data(own, labels, run):
    found = [run(own, changes)["contrasts"] for changes in USERS.values()]
    lines = [[text, *(tested(each, key) for each in found)] for key, text in labels.items()]
    return f"There are {own['replicates']} replicates.\n\n{table(['Change in `ndcg`', *USERS], lines)}"


def selection_on_clef(run):
    data, labels = Path(os.environ["DATA"], "clef2015"), dict([*CONTRASTS["engine-selection"].items()][:2])
    world = {"kind": "trec", "runs": str(data / "runs/*"), "qrels": str(data / "qrels.txt")}
    own = scenario("engine-selection") | {"steps": 40, "replicates": 5, "world": world, "broker": {"depth": 50}}
    del own["engines"]
    own["analysis"]["contrasts"] = {key: own["analysis"]["contrasts"][key] for key in labels}
    return on_real_data(own, labels, run)


def everything_on_arxiv(run):
    data = Path(os.environ["DATA"], "arxiv")
    files = {"documents": str(data / "papers.jsonl.xz"), "taxonomy": str(data / "taxonomy.csv")}
    own = scenario("everything") | {"world": {"kind": "corpus", **files, "fields": {"text": "abstract"}}}
    return on_real_data(own | {"replicates": 3}, CONTRASTS["everything"], run)


if __name__ == "__main__":
    sections = {name: partial(contrasts, name) for name in CONTRASTS} | {
        "engine-selection-levels": partial(levels, "engine-selection", ["ndcg", "engine_calls"], last=15),
        "own-category": own_category,
        "topsis-levels": partial(levels, "topsis", ["order_tau", "ndcg", "bait_rank"], last=2),
        "trusted": trusted,
        "accuracy": accuracy,
        "clef": selection_on_clef,
        "arxiv": everything_on_arxiv,
    }
    write("papers.md", sections, __doc__)
