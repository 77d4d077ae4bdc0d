"""Refit the habits `web` and `tasks` to public click logs, and rewrite their files.

    python benchmarks/presets.py DATA

DATA/clicks holds yandex-train, session-2013 and session-2014 (each .csv.xz), as benchmarks/fitting.md describes.
"""

import sys
from pathlib import Path

from scipy.optimize import brentq

import metasearch_sim
from metasearch_agents.users import presets
from metasearch_agents.users.habits import Habits
from metasearch_sim.formats.clicks import read_clicks
from metasearch_sim.offline.fitting.result import habits_toml

YANDEX, TREC_2013, TREC_2014 = "Yandex", "TREC Session track 2013", "TREC Session track 2014"
FILES = {YANDEX: "yandex-train", TREC_2013: "session-2013", TREC_2014: "session-2014"}
SOGOU_FRESH = 0.3
"""The share of searches whose query is seen once, in a Sogou log that is not in DATA. Yandex's has no rare queries."""

OURS = {"trust": 0.0, "downloads": 0.05, "votes": 0.03, "next_page": 0.15, "refind": 0.1, "favourites": 4}
THREE_LOGS = "Median of three logs: a travel site, a news portal and a forum"
INTERESTS = {
    "loyalty": (0.32, f"{THREE_LOGS}. Restated for four favourites"),
    "loyalty_spread": (0.5, THREE_LOGS),
    "passing": (0.42, THREE_LOGS),
    "passing_half_life": (1.5, THREE_LOGS),
    "activity_spread": (1.0, THREE_LOGS),
}
"""These logs are not in DATA. benchmarks/fitting.md gives the fit to each."""


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    return (
        [rounded(each) for each in value]
        if isinstance(value, list)
        else value
        if isinstance(value, str)
        else round(value, 3)
    )


def levelled(habits, clicks_per_search):
    """Return the pull of some habits, moved by the constant that gives so many clicks per search in `quickstart`."""
    cohorts = metasearch_sim.run("quickstart", {"steps": 1}).cohorts["cohort"].unique()

    def moved(shift):
        return [each + shift for each in habits["clicks"]["pull"]]

    def excess(shift):
        own = habits | {"clicks": habits["clicks"] | {"pull": moved(shift)}}
        changes = {f"users.{cohort}.{key}": value for cohort in cohorts for key, value in own.items()}
        steps = metasearch_sim.run("quickstart", changes).steps
        return steps.filter(steps["arm"] != "intent")["click_through"].mean() - clicks_per_search

    return moved(brentq(excess, -1.5, 0, xtol=0.01))


def refitted(data):
    """Return each preset's description, and each of its keys with the source of its value."""
    paths = {name: Path(data, "clicks", f"{file}.csv.xz") for name, file in FILES.items()}
    # The Session logs are small, so they get the model with the fewest parameters.
    habits = {
        name: metasearch_sim.fit(path, model="ubm" if name == YANDEX else "pbm").habits for name, path in paths.items()
    }

    def fitted(log, *keys):
        return {key: (habits[log][key], log) for key in keys}

    def ours(**keys):
        return {key: (value, "Ours") for key, value in keys.items()}

    rows = read_clicks(paths[YANDEX]).rows
    rate = rows["clicked"].sum() / rows["search"].n_unique()
    clicks = habits[YANDEX]["clicks"] | {"pull": habits[TREC_2013]["clicks"]["pull"]}
    source = f"Examination from {YANDEX}. Pull from the {TREC_2013}, less a constant that gives "
    source += f"quickstart {YANDEX}'s clicks per search"
    both = ours(**OURS) | INTERESTS | fitted(TREC_2013, "dwell_shape") | fitted(TREC_2014, "again")
    web = both | fitted(TREC_2013, "snippet") | ours(dwell=[15.0, 24.7, 40.8], reword=0.6)
    web |= {"clicks": (clicks, source), "fresh": (SOGOU_FRESH, "Sogou")}
    clicks["pull"] = levelled({key: value for key, (value, _) in web.items()}, rate)
    tasks = both | fitted(TREC_2014, "clicks", "snippet", "fresh") | fitted(TREC_2013, "dwell") | ours(reword=1.0)
    return {
        "web": ("People on the web: Yandex's examination, with the pull of snippets from the TREC Session track.", web),
        "tasks": ("People doing set tasks: few clicks, long sessions, and mostly new wordings.", tasks),
    }


if __name__ == "__main__":
    for name, (description, keys) in refitted(sys.argv[1]).items():
        values, sources = ({key: keys[key][side] for key in Habits.model_fields} for side in (0, 1))
        path = Path(presets.__file__).with_name(f"{name}.toml")
        path.write_text(habits_toml(f"{description}\n# Written by benchmarks/presets.py.", rounded(values), sources))
        print(f"wrote {path}")
