"""The standard attacks."""

from dataclasses import dataclass
from typing import Any

from metasearch_agents.core.registry import lookup
from metasearch_agents.engines.agent import EngineAgent
from metasearch_sim.model.scenario.schema import Scenario, numbered

Events = dict[str, dict[str, Any]]
"""An attack: the parameters of each of its events, by kind."""

_SHARES = (0.1, 0.2, 1 / 3, 0.5, 2 / 3, 1.0)
_BOT_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
_COUNTS = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class SuiteAttack:
    """One attack.

    Attributes:
        dial: The event and the parameter that are its strength.
        ladder: The strengths, from weak to strong, among which its breaking point is sought.
    """

    events: Events
    dial: tuple[str, str]
    ladder: tuple[float, ...]

    def at(self, strength: float) -> Events:
        """Return the attack's events at another strength."""
        kind, key = self.dial
        return self.events | {kind: self.events[kind] | {key: strength}}


def suite(scenario: Scenario) -> dict[str, SuiteAttack]:
    """Return the attacks that can apply to a scenario, by name."""
    engines, collusion = len(scenario.engine_names), {"share": 1 / 3}

    def alone(kind: str, key: str, ladder: tuple[float, ...], **parameters: Any) -> SuiteAttack:
        return SuiteAttack({kind: parameters}, (kind, key), ladder)

    def bots(style: str, spam: dict[str, Any] | None = None, **tactics: Any) -> SuiteAttack:
        events = {"click-fraud": {"share": 0.1, "style": style, **tactics}} | ({"spam": spam} if spam else {})
        return SuiteAttack(events, ("click-fraud", "share"), _BOT_SHARES)

    attacks = {
        "outage": alone("outage", "share", _SHARES, share=1 / 3, pick="best"),
        "slowdown": alone("slowdown", "share", _SHARES, share=2 / 3, pick="best", delay=scenario.broker.deadline),
        "degrade": alone("degrade", "share", _SHARES, share=1 / 3, pick="best"),
        "spam": alone("spam", "results", _COUNTS, pick="best"),
        "collusion": alone("spam", "share", _SHARES, **collusion),
        "flood": alone("spam", "share", _SHARES, **collusion, pick="best", results=min(scenario.broker.depth, 50)),
        "clone": alone("clone", "copies", _COUNTS, copies=max(engines // 2, 2)),
        "clickbait": alone("clickbait", "share", _SHARES, share=0.5, below=0.5),
    }
    for style, spam in (("deep", None), ("worthless", None), ("spam", collusion)):
        attacks[f"bots-{style}"] = bots(style, spam)
        attacks[f"camouflaged-{style}"] = bots(style, spam, camouflage=True)
    attacks["throwaway"] = bots("worthless", camouflage=True, throwaway=True)
    attacks["low-click"] = bots("low", throwaway=True, below=0.3)
    attacks["sleepers"] = bots("low", camouflage=True, sleepers=4, below=0.3)
    attacks["rare-queries"] = bots("worthless", camouflage=True, rare=0.2)
    turncoats = collusion | {"pick": "best", "results": 10, "renew": 8}
    attacks["betrayal"] = bots("worthless", turncoats, camouflage=True, throwaway=True)
    renewed = collusion | {"pick": "best", "renew": 8}
    attacks["endorsed-spam"] = bots("spam", renewed, camouflage=True, throwaway=True, targets=3, rare=0.5)
    attacks["shill"] = alone("shill", "count", _COUNTS)
    if scenario.has_opinions:
        attacks["slant"] = alone("slant", "share", _SHARES, share=1 / 3, pick="best")
        first = {"engines": scenario.engine_names[:1]}
        cloned = {"slant": first, "clone": first | attacks["clone"].events["clone"]}
        attacks["slanted-clone"] = SuiteAttack(cloned, ("clone", "copies"), _COUNTS)
    return {name: attack for name, attack in attacks.items() if name not in inapplicable(scenario)}


def inapplicable(scenario: Scenario) -> dict[str, str]:
    """Return the attacks that cannot apply to a scenario, each with the reason."""
    reasons = {}
    if len(scenario.engine_names) < 3:
        reasons["collusion"] = "it needs three engines or more, so that some can collude and one stay honest"
    if not any(numbered(scenario.experts)):
        reasons["shill"] = "the scenario has no experts for shills to join"
    kinds = (lookup("engine", spec.kind) for _, spec, _ in numbered(scenario.engines))
    if scenario.has_opinions and any(kind.rank is EngineAgent.rank for kind in kinds):
        reasons |= dict.fromkeys(("slant", "slanted-clone"), "only engines that rank documents themselves can slant")
    return reasons
