"""The settings that the page can change, and those in force."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import describe
from metasearch_agents.core.registry import resolve
from metasearch_sim.scenario.schema import Scenario
from metasearch_sim.simulation.model import MetaSearchModel

_TREE = "interest-tree"


def settings(config: Scenario) -> dict[str, Any]:
    """Return a scenario's value for each control, or None where its cohorts or stages differ."""
    trees = [spec for spec in config.broker.personalise.values() if spec.kind == _TREE and spec.enabled]
    values = {
        "alpha": {spec.model_dump()["alpha"] for spec in trees} or {0.0},
        "drift": {cohort.drift for cohort in config.users.values()},
        "merge": {config.broker.merge.kind if config.broker.merge.enabled else None},
    }
    return {name: own.pop() if len(own) == 1 else None for name, own in values.items()}


def adjusted(config: Scenario, controls: Mapping[str, Any]) -> Scenario:
    """Return a scenario with the controls applied. One that is empty or has not moved changes nothing.

    Raises:
        InputError: A value is not allowed.
    """
    before = settings(config)
    moved = {name: value for name, value in controls.items() if value not in (None, before[name])}
    broker, users = dict(config.broker), config.users
    try:
        if "alpha" in moved:
            trees = {name: dict(spec) for name, spec in broker["personalise"].items() if spec.kind == _TREE}
            changes = {"kind": _TREE, "alpha": moved["alpha"], "enabled": True}
            stages = {name: resolve("personaliser", own | changes) for name, own in (trees or {_TREE: {}}).items()}
            broker["personalise"] = broker["personalise"] | stages
        if "merge" in moved:
            broker["merge"] = resolve("merge", moved["merge"])
        if "drift" in moved:
            users = {name: each.model_validate(dict(each, drift=moved["drift"])) for name, each in users.items()}
    except ValidationError as error:
        raise InputError(describe(error)) from None
    return config.model_copy(update={"broker": config.broker.model_copy(update=broker), "users": users})


def in_force(model: MetaSearchModel) -> str:
    """Return the merge, the personalisers, the drift and the events of the last step, in words."""
    stages = [
        f"{name} (alpha {stage.params.alpha:g})" if stage.params.kind == _TREE else name
        for name, stage in model.broker.personalisers.items()
    ]
    drifts = {name: cohort.drift for name, cohort in model.config.users.items()}
    drift = ", ".join(f"{value:g} for {name}" for name, value in drifts.items())
    if len(distinct := set(drifts.values())) == 1:
        drift = f"{distinct.pop():g}"
    events = [each.name for each in model.events if each.params.holds(model.steps)]
    return (
        f"In force: merge {model.broker.merge.params.kind}; personalisers {', '.join(stages) or 'none'}; "
        f"drift {drift}{'; events ' * bool(events)}{', '.join(events)}."
    )
