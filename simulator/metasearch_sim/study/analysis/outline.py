"""A study, read back from its manifest."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from metasearch_agents.users.cohort import Cohort
from metasearch_sim.model.event import Event
from metasearch_sim.model.scenario.schema import Logging, Scenario
from metasearch_sim.study.analysis_plan import Analysis
from metasearch_sim.study.study import Study
from metasearch_sim.study.sweep import Point


def outline(manifest: Mapping[str, Any]) -> Study:
    """Return as much of a study as its analysis reads. This needs none of its input files or plug-ins."""
    points = [Point(point["values"], _arms(point["scenario"])) for point in manifest["points"]]
    analysis = Analysis.model_validate(manifest["analysis"])
    return Study(manifest["name"], _arms(manifest["scenario"]), [], analysis=analysis, sweep=points)


def _arms(scenarios: Mapping[str, Any]) -> dict[str, Scenario]:
    arms = {}
    for arm, scenario in scenarios.items():
        users = {
            name: _unchecked(Cohort, count=each["count"], activity=each["activity"])
            for name, each in scenario["users"].items()
        }
        events = {
            name: _unchecked(Event.Params, **{key: each[key] for key in Event.Params.model_fields})
            for name, each in scenario["events"].items()
        }
        # A cohort that arrives can be named in a contrast, but is in none of the usual ones.
        users |= {name: _unchecked(Cohort, count=0, activity=0) for name in events if events[name].kind == "add-users"}
        lengths = {key: scenario[key] for key in ("steps", "replicates")}
        arms[arm] = _unchecked(Scenario, **lengths, users=users, events=events, log=Logging(**scenario["log"]))
    return arms


def _unchecked(model: type[BaseModel], **fields: Any) -> Any:
    """Make a model with only some fields. The others are None, since their defaults may need the registry."""
    return model.model_construct(**dict.fromkeys(model.model_fields) | fields)
