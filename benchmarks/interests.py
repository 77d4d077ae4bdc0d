"""Write the tables on interests in benchmarks/fitting.md.

python benchmarks/interests.py noise             how far clicks stray from interests in the default world
python benchmarks/interests.py realism DATA      AUC and replay, on DATA/travel and on a made-up news portal
python benchmarks/interests.py coverage [LOGS]   whether the intervals hold known habits (left out: 40 logs)
python benchmarks/interests.py size              from a file of 3 million visits to habits
"""

import io
import logging
import lzma
import os
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from evidence import write_section
from fitting import header, row

import metasearch_sim
from metasearch_agents.users.habits import STEADY
from metasearch_sim.formats.clicks import read_log
from metasearch_sim.offline.fitting.histories import history_auc, real_histories, shares, similarities
from metasearch_sim.offline.fitting.interests import KEYS
from metasearch_sim.offline.fitting.replay import replay


def simulated_log(users, steps, seed=0, **world):
    """Return the category of every click of a cohort in a whole simulation."""
    model = metasearch_sim.build({"seed": seed, "steps": steps, "world": world, "users": {"a": users}})
    model.measures.clear()
    names, days = np.array(model.world.taxonomy.names), []
    for step in range(steps):
        model.step()
        clicks = model.day.results
        categories = names[model.world.documents.categories[clicks.clicked_docs]]
        day = pl.DataFrame({"user": model.day.searches.users[clicks.clicked[0]], "category": categories})
        days.append(day.with_columns(time=1_700_006_400 + 86_400 * step + pl.int_range(pl.len()).over("user")))
    return pl.concat(days)


def portal_log(people, days=40, activity=0.068):
    """Return short, weakly loyal histories, with the figures of a news portal. It shares no code with the product."""
    random = np.random.default_rng(0)
    demand = np.arange(1, 25) ** -0.75
    demand /= demand.sum()
    loyalty, weight = random.beta(0.13, 0.87, people), random.random(people)
    favourites, chance = random.choice(24, (2, people), p=demand), activity * random.lognormal(0, 0.94, people)

    def wanted():
        favourite = np.where(random.random(people) < weight, *favourites)
        return np.where(random.random(people) < loyalty, favourite, random.choice(24, people, p=demand))

    topic, rows = wanted(), []
    for day in range(days):
        active = random.random(people) < chance
        topic = np.where(active & (random.random(people) < 0.75), wanted(), topic)
        read = np.where(random.random(people) < 0.42, topic, wanted())
        seconds = 1_700_006_400 + 86_400 * day + random.integers(86_400, size=people)
        rows.append(pl.DataFrame({"user": np.arange(people), "time": seconds, "category": read}).filter(active))
    return pl.concat(rows)


def histories_of(log, length):
    return real_histories(read_log(log)[1], length)


def noise():
    """Loyal users with four favourites would match on 2/5 of their days, and users without any only by refinding."""
    figures = []
    for seed in range(12):
        loyal, aimless = (simulated_log({"count": 2000, **STEADY, "loyalty": each}, 16, seed) for each in (1, 0))
        kept, refound = (
            similarities(each, shares(each)).mean(axis=0)
            for each in (histories_of(log, 10) for log in (loyal, aimless))
        )
        figures.append((np.sqrt(kept[3:].mean() / 0.4), len(read_log(loyal)[1].users) / 2000 / 16, refound[0] / 0.1))
    header("", "Fidelity", "Sessions with a click", "Refinding that shows")
    row("Mean of 12 worlds", *np.mean(figures, axis=0).round(3))
    row("Standard deviation", *np.std(figures, axis=0, ddof=1).round(3))


def realism(data):
    travel = pl.read_csv(lzma.decompress(Path(data, "travel", "visits.csv.xz").read_bytes()))
    logs = {"Travel": (travel, 20), "A made-up portal": (portal_log(30_000), 10)}
    steady, usual = (simulated_log({"count": 2500, **own}, 40) for own in (STEADY, {}))
    leaves = usual["category"].unique().sort()
    header("Log", "People", "Steady users", "`web`", "Fitted", "Fitted, with the log's demand", "As `fit` reports")
    for name, (log, length) in logs.items():
        half, other = (log.filter(pl.col("user") % 2 == side) for side in (0, 1))
        fit, real = metasearch_sim.fit(half, test=other), histories_of(other, length)
        users = {"count": 2500, **fit.habits, "activity_spread": 0}
        demand = dict(zip(leaves, shares(histories_of(half, length)).tolist(), strict=False))
        rivals = steady, usual, simulated_log(users, 36), simulated_log(users, 36, demand=demand)
        size, areas = min(len(real), 1000), []
        for rival in rivals:
            made = histories_of(rival, length)
            areas.append(
                np.mean(
                    [
                        history_auc(real[:size], made[at : at + size])
                        for at in range(0, min(len(made) - size + 1, 4 * size), size)
                    ]
                )
            )
        row(name, f"{size:,}", *(f"{each:.2f}" for each in (*areas, fit.history_auc)))
    print()
    replays = {"Steady users": steady, "`web`": usual} | {name: log for name, (log, _) in logs.items()}
    tables = {name: replay(read_log(log)[1]) for name, log in replays.items()}
    header("Replayed log", *(method.capitalize() for method in tables["Travel"]["method"]))
    for name, table in tables.items():
        row(name, *(f"{each:.3f}" for each in table["mrr"]))


def coverage(logs=40):
    """Each log has a world and habits of its own, and 300 to 3,000 users over 30 days."""
    tables = []
    for seed in range(int(logs)):
        random = np.random.default_rng(seed)
        ranges = {"loyalty": (0.1, 0.9), "loyalty_spread": (0.2, 0.8), "passing": (0, 0.6)}
        ranges |= {"passing_half_life": (0.5, 4), "activity_spread": (0.3, 1.5), "activity": (0.3, 1)}
        truth = {key: random.uniform(*ends) for key, ends in ranges.items()} | {
            "favourites": int(random.integers(1, 7))
        }
        fit = metasearch_sim.fit(simulated_log({"count": int(300 * 10 ** random.random()), **truth}, 30, 100 + seed))
        tables.append(fit.estimates.with_columns(true=pl.col("parameter").replace_strict(truth, return_dtype=float)))
    header("Habit", "Intervals that hold it", "Their median width", "Mean error")
    for key in KEYS:
        own = pl.concat(tables).filter(parameter=key)
        holds, width = own["true"].is_between(own["low"], own["high"]), (own["high"] - own["low"]).median()
        row(f"`{key}`", f"{holds.sum()} of {len(own)}", f"{width:.2f}", f"{(own['value'] - own['true']).mean():+.2f}")


def size():
    header("Visits", "People", "CPU time", "Peak memory")
    with TemporaryDirectory() as folder:
        (log := portal_log(250_000, activity=0.21)).write_csv(path := Path(folder, "log.csv"))
        command = [sys.executable, "-m", "metasearch_sim", "fit", path, "--out", Path(folder, "habits.toml")]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit("fit failed")
    cost = f"{used.ru_utime + used.ru_stime:.1f} s", f"{used.ru_maxrss / 1e6:.2f} GB"
    row(f"{len(log):,}", f"{log['user'].n_unique():,}", *cost)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with redirect_stdout(io.StringIO()) as table:
        {"noise": noise, "realism": realism, "coverage": coverage, "size": size}[sys.argv[1]](*sys.argv[2:])
    print(table.getvalue())
    write_section("fitting.md", sys.argv[1], table.getvalue())
