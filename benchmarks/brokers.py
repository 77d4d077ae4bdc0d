"""Write the measured tables of benchmarks/brokers.md.

    python benchmarks/brokers.py FOLDER [sizes] [tipping] ["false positives"] [speed]

FOLDER holds runs/ and qrels.txt of CLEF eHealth 2015 task 2, which only `sizes` reads.
"""

import math
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
from evidence import table, write_section

from metasearch_sim import build
from metasearch_sim.model.measures.brokers import ByBroker, Difference
from metasearch_sim.study.analysis.online_power import days_needed

PAGE = "brokers.md"
TESTS = "split", "interleave"


def lived(scenario, steps, seed=0):
    """Return a model after some steps, with no measure but the brokers'."""
    model = build({"steps": steps, "log": {"every": steps, "sample": 0}, **scenario}, seed=seed)
    model.measures = [each for each in model.measures if isinstance(each, ByBroker)]
    for _ in range(steps):
        model.step()
    model.close()
    return model


def small_tests(model, users):
    """Cut a run's users into groups, and return the outcome of a test in each."""
    totals, homes = model.measures[0].totals, model.brokers.routing.homes
    groups = (slice(start, start + users) for start in range(0, len(homes) - users + 1, users))
    return [Difference.by_user(*totals[:, group], homes[group], 1) for group in groups]


def speed():
    """Return the CPU time of a step at 100,000 users, over that with `[broker]`."""
    scenario = {"users": {"everyone": {"count": 100_000}}, "broker": {"personalise": {"interest-tree": {}}}}
    two = {kind: {"brokers": {"a": {}, "b": {}}, "routing.kind": kind} for kind in ("choice", *TESTS)}
    models = {name: build(scenario, own) for name, own in {"": {}, "one named": {"brokers.a": {}}, **two}.items()}
    times = {name: [] for name in models}
    for _ in range(7):
        for name, model in models.items():
            start = time.process_time()
            model.step()
            times[name].append(time.process_time() - start)
    plain, *others = (median(own[2:]) for own in times.values())
    return table(list(models)[1:], [[f"{each / plain:.2f}" for each in others]])


def false_positives():
    """Return how often a winner is found between equal brokers. They explore, or a team draft would credit nobody."""
    cells = []
    for kind in TESTS:
        broker = {"merge": "rrf", "personalise": {"explore": {}}}
        scenario = {"users": {"everyone": {"count": 60_000}}, "broker": broker, "brokers": {"a": {}, "b": {}}}
        found = small_tests(lived(scenario | {"routing": kind}, 6), 60)
        cells.append(f"{np.mean([each.p < 0.05 for each in found]):.1%} of {len(found):,}")
    return table(TESTS, [cells])


def sizes(folder, tests=400):
    """Return, for some pairs of merges, each test's size from a pilot and its success with new users."""
    world = {"kind": "trec", "runs": str(folder / "runs"), "qrels": str(folder / "qrels.txt")}
    first_run = {"engines": build({"world": world}).config.engine_names[:1]}
    rows = []
    for name, old in {"the first run": first_run, "`best-engine`": {"merge": "best-engine"}}.items():
        for kind in TESTS:
            scenario = {"world": world, "broker": {"merge": "rrf"}, "brokers": {"a": old, "b": {}}, "routing": kind}
            pilot = lived(scenario | {"users": {"pilot": {"count": 500}}}, 300).log.tables()["tests"].row(0, named=True)
            if math.isinf(days := days_needed(pilot)):
                rows.append([name, kind, "unknown", "", ""])
                continue
            steps, searches = math.ceil(days), days * pilot["searches"] / pilot["days"]
            users = round(500 * days / steps)
            count = min(tests, int(1_500_000 / searches))
            found = small_tests(lived(scenario | {"users": {"new": {"count": users * count}}}, steps), users)
            right = np.mean([each.p < 0.05 and each.mean * pilot["difference"] > 0 for each in found])
            rows.append([name, kind, f"{searches:,.0f}", f"{days:.2f}", f"{right:.0%} of {count}"])
    return table(["`rrf` against", "Test", "Searches", "Days", "Found"], rows)


def tipping(seeds=3):
    """Return the last share of the larger of two `adaptive` brokers, which start at 70 to 30, for each seed."""
    rows = []
    for sensitivity, shared in ((10, False), (100, False), (100, True)):
        routing = {"kind": "choice", "shares": {"a": 0.7, "b": 0.3}, "informed": True, "attention": 0.1}
        scenario = {
            "world": {"documents": 3000, "queries": 150},
            "users": {"everyone": {"count": 2000}},
            "broker": {"merge": "adaptive"},
            "brokers": {"a": {}, "b": {}},
            "routing": routing | {"sensitivity": sensitivity, "shared_logs": shared},
        }
        shares = [lived(scenario, 50, seed).log.latest["share:a"] for seed in range(seeds)]
        rows.append([str(sensitivity), "shared" if shared else "own", ", ".join(f"{each:.0%}" for each in shares)])
    return table(["Sensitivity", "Logs", "Leader's share on day 50"], rows)


if __name__ == "__main__":
    sections = {"sizes": lambda: sizes(Path(sys.argv[1])), "tipping": tipping}
    sections |= {"false positives": false_positives, "speed": speed}
    for name in sys.argv[2:] or sections:
        write_section(PAGE, name, sections[name]())
