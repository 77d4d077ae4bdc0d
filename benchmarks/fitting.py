"""Write the tables of benchmarks/fitting.md.

python benchmarks/fitting.py scores DATA        each model's held-out score on the public logs in DATA/clicks
python benchmarks/fitting.py recovery [SEEDS]   whether the intervals hold known habits (left out: 10 seeds)
python benchmarks/fitting.py rare [LOGS]        whether they hold UBM's small chances of examination (left out: 50 logs)
python benchmarks/fitting.py time               UBM alone, and from a file to habits at three sizes
"""

import io
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from evidence import write_section
from scipy.special import expit

import metasearch_sim
from metasearch_agents.core.draws import Draws
from metasearch_agents.users.habits import read_habits
from metasearch_sim.formats.clicks import read_clicks
from metasearch_sim.offline.fitting.clicking import draw_clicks
from metasearch_sim.offline.fitting.em import fit_ubm
from metasearch_sim.offline.fitting.evidence import LoggedPages, gather
from metasearch_sim.offline.fitting.intervals import around
from metasearch_sim.offline.fitting.population import fit_population

PULL = [-2.0, -0.5, 1.0]
KNOWN = {
    "pbm": {"kind": "pbm", "examination": [0.9, 0.7, 0.55, 0.45, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1], "pull": PULL},
    "ubm": read_habits("web")[0]["clicks"],
    "dcm": {"kind": "dcm", "persistence": [0.7, 0.6, 0.5, 0.4, 0.3, 0.3, 0.3, 0.3, 0.3], "pull": PULL},
    "sdbn": {"kind": "dbn", "gamma": 1.0, "satisfaction": [0.2, 0.5, 0.8], "pull": PULL},
    "dbn": {"kind": "dbn", "gamma": 0.85, "satisfaction": [0.2, 0.5, 0.8], "pull": PULL},
}


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def scores(data):
    logs = {
        "Yandex": ("yandex-train", "yandex-test"),
        "Session 2013": ["session-2013"],
        "Session 2014": ["session-2014"],
    }
    header("Log", "PBM", "DCM", "SDBN", "DBN", "UBM", "Chosen", "AUC")
    for name, files in logs.items():
        train, *test = (Path(data, "clicks", f"{file}.csv.xz") for file in files)
        fit = metasearch_sim.fit(train, test=test or None)
        cells = (f"{likelihood:.4f} ({perplexity:.4f})" for _, likelihood, perplexity, *_ in fit.scores.rows())
        row(name, *cells, fit.model.upper(), f"{fit.auc:.3f}")


def recovery(seeds=10):
    """Fit the `searches` table of 1,000 users over 10 days. All but their click model and `again` is as in `web`."""
    header("True model", "Chosen", "Intervals of clicking that hold", "Other intervals that hold", "Snippet effect")
    for kind, clicks in KNOWN.items():
        own = {"clicks": clicks, "reword": 1.0, "again": [0.4, 0.5]}
        truth = read_habits("web")[0] | own | {f"clicks.{key}": value for key, value in clicks.items()}
        chosen, tables = [], []
        for seed in range(int(seeds)):
            scenario = {"seed": seed, "steps": 10, "replicates": 1, "users": {"a": own}, "log": {"sample": "all"}}
            searches = metasearch_sim.run(scenario).searches.drop("category")
            chosen.append((fit := metasearch_sim.fit(searches)).model)
            fit = fit if fit.model == kind else metasearch_sim.fit(searches, model=kind)
            for (key,), rows in fit.estimates.group_by("parameter"):
                tables.append(
                    rows.with_columns(true=np.hstack(np.atleast_1d(np.array(truth[key], object))).astype(float))
                )
        table = pl.concat(tables).with_columns(holds=pl.col("true").is_between("low", "high"))
        clicking = pl.col("parameter").str.contains("clicks|snippet")
        shares = (table.filter(which)["holds"] for which in (clicking, ~clicking))
        snippet = table.filter(parameter="snippet")["value"]
        row(
            kind.upper(),
            ", ".join(f"{each.upper()} {chosen.count(each)}" for each in dict.fromkeys(chosen)),
            *(f"{each.mean():.0%} of {len(each)}" for each in shares),
            f"{snippet.mean():.2f} for {truth['snippet']:.2f}",
        )


def rare(logs=50):
    """Fit UBM to clicks with `web`'s examination, on 150 queries of 20 graded documents each."""
    header("Searches", "True chance", "Intervals", "Hold it", "Wholly below it", "Wholly below it, if normal")
    true = np.hstack(KNOWN["ubm"]["examination"])
    for size in (500, 1_500, 4_600):
        values, errors = np.empty((2, int(logs), len(true)))
        for seed in range(int(logs)):
            random = np.random.default_rng(seed)
            queries = (150 ** random.random(size)).astype(int)
            order = np.argsort(np.arange(20) + 3 * random.normal(size=(size, 20)), axis=1)
            pairs = 20 * queries[:, None] + order[:, :10]
            gains, snippets = random.integers(0, 3, 3_000)[pairs] / 2, random.normal(size=3_000)[pairs]
            clicks = draw_clicks(KNOWN["ubm"], gains, expit(-2 + 2.5 * gains + snippets), Draws.root(seed))
            model = fit_population("ubm", LoggedPages(queries, pairs, clicks, gains), 3)
            values[seed], errors[seed] = model.values["examination"], model.errors["examination"]
        _, low, high = around(values, errors)
        outcomes = (low <= true) & (true <= high), high < true, values + 1.96 * errors < true
        for name, cells in {"Under 0.1": true < 0.1, "0.1 or more": true >= 0.1}.items():
            row(f"{size:,}", name, f"{low[:, cells].size:,}", *(f"{each[:, cells].mean():.1%}" for each in outcomes))


def synthetic_log(pages):
    """Return a row for each result of `web` users' pages. Queries have a long tail, and each has 20 documents."""
    random = np.random.default_rng(0)
    queries = (pages ** random.random(pages)).astype(np.int64)
    docs = 20 * queries[:, None] + np.argsort(np.arange(20) + 3 * random.normal(size=(pages, 20)), axis=1)[:, :10]
    attraction = random.beta(1, 2, docs.max() + 1)[docs]
    clicks = draw_clicks(KNOWN["ubm"], attraction, attraction, Draws.root(0))
    by_page = {"search": np.arange(pages), "session": np.cumsum(random.random(pages) < 0.6), "query": queries}
    columns = {name: values.repeat(10) for name, values in by_page.items()}
    return pl.DataFrame(
        columns | {"doc": docs.ravel(), "rank": np.tile(np.arange(1, 11), pages), "clicked": clicks.ravel() * 1}
    )


def timings():
    pages = gather([read_clicks(synthetic_log(35_000))], None).pages
    grades, times = pages.pair_grades(), []
    for _ in range(6):
        start = time.perf_counter()
        fit_ubm(pages, grades)
        times.append(time.perf_counter() - start)
    print(f"UBM alone on 35,000 pages: {np.median(times[1:]):.3f} s\n")
    header("Pages", "CSV file", "File to habits", "CPU time", "Peak memory")
    with TemporaryDirectory() as folder:
        for warm, size in enumerate((1_000, 35_000, 100_000, 1_000_000)):
            synthetic_log(size).write_csv(log := Path(folder, "log.csv"))
            start = time.perf_counter()
            command = [sys.executable, "-m", "metasearch_sim", "fit", log, "--out", Path(folder, "habits.toml")]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                _, status, used = os.wait4(process.pid, 0)
            if status:
                sys.exit("fit failed")
            if warm:
                seconds = f"{time.perf_counter() - start:.1f} s", f"{used.ru_utime + used.ru_stime:.1f} s"
                row(f"{size:,}", f"{log.stat().st_size / 1e6:.0f} MB", *seconds, f"{used.ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    with redirect_stdout(io.StringIO()) as table:
        {"scores": scores, "recovery": recovery, "rare": rare, "time": timings}[sys.argv[1]](*sys.argv[2:])
    print(table.getvalue())
    write_section("fitting.md", sys.argv[1], table.getvalue())
