"""Finding the attack that harms one merge most, by trial runs that change one thing at a time."""

import hashlib
import json
import logging
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from metasearch_agents.core.draws import key_of
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import REGISTRY, lookup, resolve
from metasearch_sim.designs.stress.plan import CLEAN, SEARCHED, AttackPlan, Cell, attacked
from metasearch_sim.designs.stress.suite import Events, suite
from metasearch_sim.model.event import Budget, SearchSpace
from metasearch_sim.model.events.faults import engines_in
from metasearch_sim.model.scenario.schema import Logging, Scenario
from metasearch_sim.study.analysis_plan import Analysis
from metasearch_sim.study.document import blaming
from metasearch_sim.study.execution.runner import Runner
from metasearch_sim.study.parts import code_hash
from metasearch_sim.study.results.destination import locked
from metasearch_sim.study.results.folder import load
from metasearch_sim.study.results.manifest import describe_study
from metasearch_sim.study.results.writer import open_writer
from metasearch_sim.study.servers import contacts
from metasearch_sim.study.study import Study

Score = Callable[[Sequence[Events]], list[float]]
"""Gives the nDCG under each of some attacks, and infinity for one that cannot be run."""

_LEAST_HARM = 0.001
"""The nDCG that an event must take away to earn its place. A change of a parameter must take half as much."""
_MOST_PASSES = 2

JOURNAL = ".search-trials.jsonl"
"""Holds the trials in the results folder until the test has finished, so that a stopped search carries on."""


class AttackSpace:
    """The attacks on a scenario that a budget allows, made of every registered event that declares a search space."""

    def __init__(self, scenario: Scenario, budget: Budget) -> None:
        self._budget, self._suite = budget, suite(scenario)
        self._declared: dict[str, SearchSpace] = {}
        for kind, cls in sorted(REGISTRY["event"].items()):
            with blaming(f"the search space of the event '{kind}'"):
                if space := cls.search_space(budget, scenario):
                    self._declared[kind] = space
                    self._check(kind, space)
        self.spaces = {kind: space for kind, space in self._declared.items() if space.open_to(budget)}
        if not self.spaces:
            raise InputError("--bots and --engines are both 0, which leaves nothing to search. Raise one of them.")

    def allows(self, events: Events) -> bool:
        """Return whether an attack is within the budget. An event with no search space uses none of it."""
        spaces = [(self._declared[kind], own) for kind, own in events.items() if kind in self._declared]
        return all(
            space.open_to(self._budget) and all(own.get(key, 0) <= most for key, most in space.strength.items())
            for space, own in spaces
        )

    def starts(self) -> list[Events]:
        """Return the suite's attacks, and each event by itself, all at the strength of the budget."""
        known: list[Events] = [attack.events for attack in self._suite.values()]
        known += [{kind: {}} for kind in self.spaces]
        return [
            {kind: self._at_budget(kind, own) for kind, own in events.items() if kind in self.spaces}
            for events in known
        ]

    def kinds(self) -> list[str]:
        """Return the events that may be tried, with those that spend engines first, as bots may click their spam."""
        return sorted(self.spaces, key=lambda kind: self.spaces[kind].spends != "engines")

    def with_event(self, events: Events, kind: str) -> list[Events]:
        """Return an attack with each starting form of an event, in place of any that spends the same."""
        rest = {other: own for other, own in events.items() if self._part(other) != self._part(kind)}
        return [rest | {kind: start[kind]} for start in self.starts() if kind in start]

    def _part(self, kind: str) -> str:
        return self.spaces[kind].spends or f"the event {kind}"

    def _at_budget(self, kind: str, own: dict[str, Any]) -> dict[str, Any]:
        space = self.spaces[kind]
        return {**space.strength} | {key: values[0] for key, values in space.choices.items()} | own | {**space.strength}

    @staticmethod
    def _check(kind: str, space: SearchSpace) -> None:
        """Refuse a key or a value that the event does not take, which the search would otherwise pass over."""
        first = {"kind": kind, **space.strength} | {key: values[0] for key, values in space.choices.items()}
        if timing := {"start", "stop"} & first.keys():
            raise InputError(f"the stress test sets {min(timing)} itself. Leave it out.")
        for change in [{}, *({key: value} for key, values in space.choices.items() for value in values)]:
            resolve("event", first | change)


def worst_attack(space: AttackSpace, score: Score) -> Events:
    """Return the most harmful attack found, starting from the most harmful of the suite.

    Each event in turn is put into the attack, and tuned by trying each value of each parameter. The events that
    stay are then tuned twice more. Last, any event that adds no harm is dropped.
    """

    def worst(*attacks: Events) -> Events:
        """Keep the first, unless another is clearly worse or is as bad with fewer events."""
        costs = [ndcg + _LEAST_HARM * len(each) for ndcg, each in zip(score(attacks), attacks, strict=True)]
        costs[0] -= _LEAST_HARM / 2
        return attacks[costs.index(min(costs))]

    def tuned(events: Events, kinds: Iterable[str]) -> Events:
        for kind in kinds:
            for key, values in space.spaces[kind].choices.items():
                events = worst(events, *(events | {kind: events[kind] | {key: value}} for value in values))
        return events

    found = worst({}, *space.starts())
    for kind in space.kinds():
        found = worst(found, tuned(worst(*space.with_event(found, kind)), [kind]))
    for _ in range(_MOST_PASSES):
        found = tuned(found, list(found))  # a pass that changes nothing makes the later ones cost no run
    return worst(found, *({kind: found[kind] for kind in found if kind != dropped} for dropped in found))


def plain(events: Events) -> Events:
    """Return an attack in its one spelling: the events by name, without the parameters that are at their defaults."""
    specs = {kind: resolve("event", {"kind": kind, **events[kind]}) for kind in sorted(events)}
    return {kind: spec.model_dump(mode="json", exclude_defaults=True, exclude={"kind"}) for kind, spec in specs.items()}


def in_words(events: Events) -> str:
    """Return an attack on one line, such as `spam (share = 0.34, results = 20)`."""
    said = []
    for kind, own in plain(events).items():
        values = (
            f"{key} = {f'{each:.3g}' if isinstance(each, float) else json.dumps(each)}" for key, each in own.items()
        )
        said.append(f"{kind} ({', '.join(values)})" if own else kind)
    return " and ".join(said) or "nothing"


def with_search(study: Study, plan: AttackPlan, budget: Budget, runner: Runner) -> Study:
    """Return the study of a plan, with an arm for the worst attack found on each merge.

    Its notes hold the `budget`, the `trials`, the `candidates` for the worst attack by arm, and what is `searched`
    by merge. The candidates are the attack that was found, and those of the suite that are within the budget.
    """
    destination = runner.execution.destination
    if runner.execution.replay is None and (hosts := contacts(plan.clean.values())):
        raise InputError(
            f"--search does about a hundred runs a merge, and each would ask {', '.join(hosts)} again. "
            "Leave it out, --replay a recording of every query, or search a trec world made from those engines' runs."
        )
    spaces = {merge: AttackSpace(scenario, budget) for merge, scenario in plan.clean.items()}
    unsearched, hint = plan.study(study), ""
    if destination:
        again = "--force" if destination.force else "--resume"
        hint = f" If the search is stopped, --out {destination.folder} {again} carries on from its trials."
        if not destination.resume:
            with open_writer(unsearched, destination):
                pass  # a folder that the results could not go into is refused before the wait
    runner.execution.on_stage(f"Searching.{hint}", None)
    with locked(destination.folder) if destination else nullcontext():
        trials = _Trials(unsearched, plan, runner)
        found = {
            Cell(merge, SEARCHED): plain(worst_attack(space, partial(trials.score, merge)))
            for merge, space in spaces.items()
        }
    within = {cell: own for cell, own in plan.events.items() if not cell.strength and spaces[cell.merge].allows(own)}
    files = _file_names(plan.clean) if destination else {}
    searched = {
        merge: {
            "scenario": files.get(merge),
            "trials": sum(row[0] == merge for row in trials.rows.values()),
            "bots": float(budget.bots),
            "engines": engines_in(budget.engines, len(scenario.engine_names)),
            "of_engines": len(scenario.engine_names),
        }
        for merge, scenario in plan.clean.items()
    }
    candidates = {cell.arm: {"events": own, "words": in_words(own)} for cell, own in (found | within).items()}
    return replace(plan, events=plan.events | found).study(
        study, budget=budget, trials=list(trials.rows.values()), candidates=candidates, searched=searched
    )


def _file_names(merges: Iterable[str]) -> dict[str, str]:
    """Return the name of each merge's scenario in the results folder."""
    stems: dict[str, str] = {}
    for merge in merges:
        stem = re.sub("[^a-z0-9]+", "-", merge.lower()).strip("-")[-60:]
        while stem in stems.values():
            stem += "_"
        stems[merge] = stem
    return {merge: f"searched-{stem}.toml" for merge, stem in stems.items()}


class _Trials:
    """Scores attacks on one replicate with a seed of its own, so that the scenario's replicates stay fresh."""

    def __init__(self, study: Study, plan: AttackPlan, runner: Runner) -> None:
        self._study, self._plan, self._runner = study, plan, runner
        destination = runner.execution.destination
        self._journal = destination and destination.folder / JOURNAL
        self._fingerprint = describe_study(study, Path())["fingerprint"]
        self._known: dict[str, float | None] = {}
        self.rows: dict[str, tuple[str, str, float | None, str]] = {}
        if destination and destination.resume:
            with suppress(InputError, KeyError):
                self._known |= dict(load(destination.folder)["trials"].select("fingerprint", "ndcg").rows())
        if self._journal and self._journal.is_file():
            for line in self._journal.read_bytes().splitlines():
                with suppress(ValueError):  # a line that was cut short
                    self._known |= json.loads(line)

    def score(self, merge: str, attacks: Sequence[Events]) -> list[float]:
        """Return the nDCG under each attack, and infinity for one whose events do not go together."""
        keys: list[str | None] = []
        waiting: dict[str, tuple[Events, Scenario]] = {}
        for events in attacks:
            try:
                waiting[key := self._key(merge, events)] = events, self._scenario(merge, events)
            except ValueError:
                keys.append(None)
            else:
                keys.append(key)
        self._run({key: each for key, each in waiting.items() if key not in self._known})
        for key, (events, _) in waiting.items():
            self.rows[key] = merge, in_words(events), self._known[key], key
        figures = (self._known[key] if key else None for key in keys)
        return [math.inf if each is None else each for each in figures]

    def _key(self, merge: str, events: Events) -> str:
        code = [code_hash(lookup("event", kind)) for kind in sorted(events)]
        return hashlib.sha256(json.dumps([self._fingerprint, merge, plain(events), code]).encode()).hexdigest()[:16]

    def _scenario(self, merge: str, events: Events) -> Scenario:
        clean, window = self._plan.clean[merge], self._plan.window
        scenario = attacked(clean, plain(events), window)
        for spec in scenario.events.values():
            if spec.enabled:
                spec.check(scenario)
        lean = {"steps": window[-1], "measures": {"quality": resolve("measure", "quality")}, "log": Logging(sample=0)}
        apart = {"seed": key_of(clean.seed, "search"), "replicates": 1, "mask_accounts": True}
        return scenario.model_copy(update=lean | apart)

    def _run(self, waiting: dict[str, tuple[Events, Scenario]]) -> None:
        """Run some trials together. An attack that is past a limit of its event cannot be built, and has no figure."""
        if not waiting:
            return
        arms = {key: scenario for key, (_, scenario) in waiting.items()}
        labels = {key: {"variant_of": CLEAN} for key, (events, _) in waiting.items() if events}
        # A recording answers only its own world's queries, so there the trials differ in all but their world.
        world_seed = None if self._runner.execution.replay is None else next(iter(self._plan.clean.values())).seed
        results = self._runner.measure(replace(self._study.with_arms(arms, labels), analysis=Analysis()), world_seed)
        figures: dict[str, float | None] = dict.fromkeys(waiting)
        if "steps" in results:
            during = results.steps.filter(pl.col("step") >= self._plan.window.start)
            figures.update(during.group_by("arm").agg(pl.col("ndcg").mean().round(12)).rows())
        for key, error in results.runs.filter(status="left out").select("arm", "error").rows():
            logging.getLogger(__name__).warning(f"The search passes over {in_words(waiting[key][0])}. {error}")
        self._known |= figures
        if self._journal:
            with self._journal.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(figures)}")
