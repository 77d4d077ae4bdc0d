"""Running the attacks that a search tries, and remembering what each did."""

import hashlib
import json
import logging
import math
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from metasearch_agents.core.draws import key_of
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import lookup, resolve
from metasearch_sim.execution.runner import measure_runs
from metasearch_sim.results.destination import Destination
from metasearch_sim.results.folder import load
from metasearch_sim.results.locking import locked
from metasearch_sim.results.manifest import describe_study
from metasearch_sim.results.writer import open_writer
from metasearch_sim.scenario.schema import Logging, Scenario
from metasearch_sim.simulation.search_space import Budget
from metasearch_sim.stress_testing.plan import CLEAN, Cell, Plan, Search, attacked
from metasearch_sim.stress_testing.search import AttackSpace, in_words, plain, worst_attack
from metasearch_sim.stress_testing.suite import Events
from metasearch_sim.study.analysis import Analysis
from metasearch_sim.study.outside import code_hash
from metasearch_sim.study.servers import contacts

JOURNAL = ".search-trials.jsonl"
"""Holds the trials in the results folder until the table `trials` does, so that a stopped search carries on."""

_COLUMNS = {"merge": pl.String, "events": pl.String, "ndcg": pl.Float64, "fingerprint": pl.String}


def with_search(plan: Plan, budget: Budget, destination: Destination | None, **options: Any) -> Plan:
    """Return the plan with an arm for the worst attack found on each merge. `options` go to `measure_runs`."""
    if hosts := contacts(plan.study.arms.values()):
        raise InputError(
            f"--search does about a hundred runs a merge, and each would ask {', '.join(hosts)} again. "
            "Leave it out, or search a trec world made from those engines' runs."
        )
    spaces = {merge: AttackSpace(plan.study.arms[Cell(merge, CLEAN).arm], budget) for merge in plan.merges}
    if destination and not destination.resume:
        with open_writer(plan.study, destination, derived=True):
            pass  # a folder that the results could not go into is refused before the wait
    with locked(destination.folder) if destination else nullcontext():
        trials = _Trials(plan, destination, options)
        found = {merge: plain(worst_attack(space, partial(trials.score, merge))) for merge, space in spaces.items()}
    allowed = [cell for cell, own in plan.events.items() if cell.strength is None and spaces[cell.merge].allows(own)]
    table = pl.DataFrame(list(trials.rows.values()), _COLUMNS, orient="row")
    return plan.with_searched(found, Search(budget, allowed, table))


class _Trials:
    """Scores attacks on one replicate with a seed of its own, so that the scenario's replicates stay fresh."""

    def __init__(self, plan: Plan, destination: Destination | None, options: dict[str, Any]) -> None:
        self._plan, self._options = plan, options
        self._journal = destination and destination.folder / JOURNAL
        self._study = describe_study(plan.study, Path(), derived=True)["fingerprint"]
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
        return hashlib.sha256(json.dumps([self._study, merge, plain(events), code]).encode()).hexdigest()[:16]

    def _scenario(self, merge: str, events: Events) -> Scenario:
        clean, window = self._plan.study.arms[Cell(merge, CLEAN).arm], self._plan.window
        scenario = attacked(clean, plain(events), window)
        for spec in scenario.events.values():
            if spec.enabled:
                spec.check(scenario)
        lean = {"steps": window[-1], "measures": {"quality": resolve("measure", "quality")}, "log": Logging(sample=0)}
        apart = {"seed": key_of(clean.seed, "search"), "replicates": 1, "mask_accounts": True}
        return scenario.model_copy(update=lean | apart)

    def _run(self, waiting: dict[str, tuple[Events, Scenario]]) -> None:
        """Run some trials together. If one is past a limit of its event, the others are run without it."""
        if not waiting:
            return
        study = replace(self._plan.study, arms={key: each for key, (_, each) in waiting.items()}, analysis=Analysis())
        try:
            steps = measure_runs(study, **self._options).steps.filter(pl.col("step") >= self._plan.window.start)
            figures = dict(steps.group_by("arm").agg(pl.col("ndcg").mean().round(12)).rows())
        except InputError as error:
            if len(waiting) > 1:
                for key, each in waiting.items():
                    self._run({key: each})
                return
            ((key, (events, _)),) = waiting.items()
            if not events:
                raise
            logging.getLogger(__name__).warning(f"The search passes over {in_words(events)}. {error}")
            figures = {key: None}
        self._known |= figures
        if self._journal:
            with self._journal.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(figures)}")
