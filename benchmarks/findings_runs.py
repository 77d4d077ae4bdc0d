"""The studies behind docs/evidence/findings.md and papers.md. `findings.py` turns them into tables."""

import sys
import time
import tomllib
from dataclasses import dataclass, field

import joblib
import polars as pl

import metasearch_sim
from metasearch_sim.study import bundled
from metasearch_sim.study.api import prepare

USERS = {
    "web": {"users.*.habits": "web"},
    "textbook": {"users.*.habits": "textbook"},
    "textbook, perfect clicks": {"users.*.habits": "textbook", "users.*.clicks": "perfect"},
    "textbook, dbn clicks": {"users.*.habits": "textbook", "users.*.clicks": "dbn"},
}
WORLDS = 10
SHORTLIST = {
    "assumptions": {"*": False, "users.*.habits": ["web", "tasks", "textbook"], "users.*.clicks": ["dbn", "perfect"]}
    | {"users.*.snippet": {"low": 0, "high": 2}, "broker.categories": ["true", "guessed"]}
}
"""All that is varied in the costliest scenarios."""


@dataclass
class Rerun:
    """How much of a scenario goes through `robust`, whose every arm costs some forty times what it does in `run`.

    Attributes:
        arms: Only the contrasts among these are rerun. Left out, all are.
        changes: Keys that replace the scenario's, as to pick some points of its sweep.
    """

    replicates: int = 4
    arms: tuple[str, ...] = ()
    changes: dict = field(default_factory=dict)


RERUNS = {
    "minority": Rerun(),
    "withdrawal": Rerun(),
    "imitation": Rerun(),
    "fair-exposure": Rerun(),
    "blind-clicks": Rerun(3),
    "feedback-loop": Rerun(6, ("random", "greedy")),
    "position-bias": Rerun(
        changes={"sweep": {"users.*.count": [50, 500]}, "users": {"everyone": {"clicks": "position"}}, "steps": 11}
    ),
    "homogenisation": Rerun(3, changes={"sweep": {"users.*.drift": [0]}}),
    "new-documents": Rerun(3, ("engines", "popular", "only-popular")),
    "niche-trap": Rerun(arms=("plain", "personal")),
    "ambiguity": Rerun(3),
    "topsis": Rerun(8, ("engine", "click-counting", "topsis")),
    "p-search": Rerun(8),
    "rank-value": Rerun(3, ("click-counting", "rank-secount", "direct", "rank-value"), SHORTLIST),
    "engine-selection": Rerun(3, changes=SHORTLIST),
    "yoda": Rerun(3, ("fixed", "learned"), SHORTLIST),
    "everything": Rerun(3, ("everything", "nothing"), SHORTLIST),
}


def _more_clicks(arm, baseline):
    points = {"point": {"users.*.count": 500}, "versus_point": {"users.*.count": 50}}
    return {"arm": arm, "baseline": baseline, **points}


def _most_clicks(arm):
    return {"arm": arm, "baseline": arm, "point": {"users.*.count": 5000}, "versus_point": {"users.*.count": 500}}


# These name points of a sweep. In the scenario's file they would stop anyone from replacing that sweep.
BETWEEN_POINTS = {
    "position-bias": {
        "gap-grows": _more_clicks("weighted", "naive"),
        "weighted-improves": _most_clicks("weighted"),
        "naive-improves": _most_clicks("naive") | {"margin": 0.02},
    }
}


class Studies:
    """Runs a study when it is first asked for, and keeps its tables in a folder under its scenario and settings."""

    def __init__(self, cache, workers=None):
        self._tables = joblib.Memory(cache, verbose=0).cache(_tables, ignore=["workers"])
        self._workers = workers

    def run(self, study, users, changes=None):
        """Return the tables of a scenario, which is a bundled name or a dict, with one of the `USERS`."""
        own = scenario(study) if isinstance(study, str) else study
        return self._tables("run", own, USERS[users] | (changes or {}), self._workers)

    def robust(self, name):
        """Return the tables of `robust` for a bundled scenario, with the users that it states."""
        rerun, study = RERUNS[name], prepare(scenario(name))
        steps, first = rerun.changes.get("steps", sys.maxsize), next(iter(study.arms))
        contrasts = {
            key: each.model_dump(exclude_defaults=True)
            for key, each in study.analysis.planned(study.arms).items()
            if {each.arm, each.baseline or first} <= set(rerun.arms or study.arms)
            and not (isinstance(each.window, tuple) and each.window[1] > steps)
            and all(value in rerun.changes["sweep"][key] for key, value in each.point.items())
        }
        own = scenario(name) | rerun.changes | {"replicates": rerun.replicates}
        own["analysis"] = own.get("analysis", {}) | {"contrasts": contrasts}
        return self._tables("robust", own, {}, self._workers)


def scenario(name):
    """Return a bundled scenario as a dict, with any contrasts between its sweep points."""
    found = tomllib.loads(bundled.locate(name).read_text(encoding="utf-8"))
    if name in BETWEEN_POINTS:
        found["analysis"]["contrasts"] |= BETWEEN_POINTS[name]
    return found


def _tables(command, scenario, changes, workers) -> dict[str, pl.DataFrame]:
    start = time.process_time()
    if command == "robust":
        results = metasearch_sim.robust(scenario, changes, worlds=WORLDS, workers=workers)
        names = ["verdicts", "robust"]
    else:
        results = metasearch_sim.run(scenario, changes, workers=workers)
        names = ["contrasts", "steps", "cohorts", "queries", "searches", "trust"]
    print(f"{command} {time.process_time() - start:.0f} s: {scenario['description']}", file=sys.stderr, flush=True)
    return {name: results[name] for name in names if name in results}
