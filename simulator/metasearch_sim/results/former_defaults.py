"""The defaults under which an earlier release made a recording."""

from pathlib import Path
from typing import Any

from metasearch_agents.users.cohort import Cohort
from metasearch_sim.results.folder import load
from metasearch_sim.scenario.overrides import leaves
from metasearch_sim.study.origin import Origin

_BEFORE_THE_KEY = {"habits": "textbook"}
"""For each key that cohorts have gained: the value at which users behave as they did without it."""


def former_defaults(origin: Origin, recording: Path) -> dict[str, Any]:
    """Return the changes that make a scenario's users ask what they asked when it was recorded.

    They cover the keys that the recording's release lacked, and that the scenario does not give.
    """
    arms = load(recording).manifest["scenario"].values()
    known = {key for arm in arms for cohort in arm["users"].values() for key in cohort}
    given = [key for key, _ in leaves(origin.tables)]
    named = {part.rpartition(".")[2] for key in (*given, *origin.settings) for part in key}
    lacking = Cohort.model_fields.keys() - known - named
    return {f"users.*.{key}": value for key, value in _BEFORE_THE_KEY.items() if key in lacking}
