"""A laboratory for meta-search. Each name here is imported when it is first used."""

import importlib
from typing import Any

_HOMES = {
    "run": "metasearch_sim.study.api",
    "build": "metasearch_sim.study.api",
    "batch_model": "metasearch_sim.study.api",
    "load": "metasearch_sim.study.results.folder",
    "tune": "metasearch_sim.offline.tuning.api",
    "load_merge": "metasearch_sim.offline.tuning.loading",
    "robust": "metasearch_sim.designs.robustness.design",
    "fuse": "metasearch_sim.offline.batch.api",
    "report": "metasearch_sim.reporting.api",
    "fit": "metasearch_sim.offline.fitting.api",
    "figure": "metasearch_sim.reporting.api",
    "explain": "metasearch_sim.reporting.explanation",
    "stress": "metasearch_sim.designs.stress.design",
    "StressFailed": "metasearch_sim.designs.stress.design",
    "SearchSpace": "metasearch_sim.model.event",
    "Design": "metasearch_sim.reporting.design",
    "power": "metasearch_sim.designs.power",
    "Plausible": "metasearch_agents.core.assumptions",
    "read_run": "metasearch_sim.formats.trec",
    "check_merge": "metasearch_sim.offline.testing",
    "register": "metasearch_sim.broker.plugins",
    "InputError": "metasearch_agents.core.errors",
    "RunFailed": "metasearch_sim.study.execution.runner",
    "Spec": "metasearch_agents.core.registry",
    "Feedback": "metasearch_agents.messages.pages",
    "Pool": "metasearch_agents.messages.pool",
    "PairTable": "metasearch_agents.core.pairs",
    "Merge": "metasearch_sim.fusion.merge",
    "Contributions": "metasearch_sim.fusion.merge",
    "Personaliser": "metasearch_sim.broker.stages",
    "Selector": "metasearch_sim.broker.stages",
    "ClickModel": "metasearch_agents.users.clicks",
    "UserAgent": "metasearch_agents.users.agent",
    "Dynamics": "metasearch_agents.users.dynamics.part",
    "DriftRule": "metasearch_agents.users.dynamics.drift",
    "EngineAgent": "metasearch_agents.engines.agent",
    "ExpertAgent": "metasearch_agents.experts.agent",
    "PublisherAgent": "metasearch_agents.publishers.market",
    "WorldSource": "metasearch_sim.model.sources.source",
    "World": "metasearch_agents.world.world",
    "Documents": "metasearch_agents.world.world",
    "Queries": "metasearch_agents.world.world",
    "Needs": "metasearch_agents.world.world",
    "Relevance": "metasearch_agents.world.world",
    "Taxonomy": "metasearch_agents.core.taxonomy",
    "Routing": "metasearch_sim.model.routing.part",
    "Event": "metasearch_sim.model.event",
    "Fault": "metasearch_sim.model.events.faults",
    "Measure": "metasearch_sim.model.measure",
    "Column": "metasearch_sim.model.measure",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("metasearch-sim")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
