"""What `tune` returns."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.broker.methods.saved import SUFFIX, write_saved
from metasearch_sim.formats.overwriting import check_output, unedited
from metasearch_sim.formats.runs import TrecRun
from metasearch_sim.offline.evaluation.scoreboard import Scoreboard
from metasearch_sim.study.analysis.statistics import LEVEL

TUNED = "tuned"
"""The name of the row that estimates how the saved merge will do on new queries."""

_ALIKE = "cannot be told from"


@dataclass(frozen=True, repr=False)
class Tuned:
    """A merge fitted to all the queries, and how fits like it did on queries that they had not seen.

    Attributes:
        merge: Its `kind` and parameters, as in a scenario.
        engines: The names of the runs, in the order given.
        window: How many results of each run it merges, or None for all.
        run: Every query, merged by a fit that never saw it.
        folds: The fold in which each judged query was held out, from 1.
        pipeline: With `for_`, the search pipeline to give the server.
        notes: What else the reader should know about the inputs.
        tuned_on: The `scores` and `queries` of its file.
    """

    merge: Mapping[str, Any]
    engines: Sequence[str]
    window: int | None
    run: TrecRun
    folds: Mapping[str, int]
    scoreboard: Scoreboard
    pipeline: Mapping[str, Any] | None
    notes: Sequence[str]
    tuned_on: Mapping[str, Any]

    @property
    def scores(self) -> pl.DataFrame:
        """A row for each `run`, with its `kind` and the mean of each measure. The row `tuned` is cross-validated."""
        return self.scoreboard.scores

    @property
    def tests(self) -> pl.DataFrame:
        """A row for each `measure`, `merge` and `against`: the `difference`, its interval `low` to `high`, and `p`."""
        return self.scoreboard.tests

    def table(self, style: str = "text") -> str:
        """Return the scores and the tests as `text`, `markdown` or `latex`."""
        return self.scoreboard.render(style)

    def verdict(self) -> str:
        """Say what the tests show of the first measure."""
        tests = self.tests.filter(merge=TUNED, measure=self.tests["measure"][0]).to_dicts()
        rrf, best, *logged = map(_outcome, tests)
        measure = "click rate" if logged else tests[0]["measure"]
        start = "No gain is shown: on" if {rrf, best, *logged} == {_ALIKE} else "On"
        found = f"the tuned merge's {measure} {rrf} RRF's, and {best} that of the best run, {tests[1]['against']}"
        return f"{start} held-out queries, {found}." + "".join(f" It {each} the logged pages'." for each in logged)

    def summary(self) -> str:
        """Return the verdict, the merge's weights and parameters, and the notes."""
        weights, rest = self.merge.get("weights") or {}, self.merge.keys() - {"kind", "weights", "mix"}
        settings = "".join(f", {key} = {json.dumps(value)}" for key, value in self.merge.items() if key in rest)
        lines = [self.verdict(), f"Fitted to all {len(self.folds):,} queries: {self.merge['kind']}{settings}"]
        lines[-1] += ", with the weights" if weights else "."
        lines += [f"  {weights[name]:7.4f}  {name}" for name in sorted(weights, key=weights.__getitem__, reverse=True)]
        return "\n".join([*lines, *self.notes])

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write the merge to a JSON file. Only `force` replaces a file that is not an unedited saved merge."""
        check_destination(Path(path), force)
        held_out = self.scores.filter(run=TUNED, kind="merge").drop("run", "kind").row(0, named=True)
        about = {
            "queries": len(self.folds),
            "held_out": {measure: round(mean, 4) for measure, mean in held_out.items()},
            "method": self.scoreboard.note,
            "verdict": self.verdict(),
        }
        write_saved(Path(path), self.merge, self.engines, self.window, about, **self.tuned_on)

    def __repr__(self) -> str:
        return f"{self.table()}\n\n{self.summary()}"


def check_destination(path: Path, force: bool, inputs: Iterable[Any] = ()) -> None:
    """Refuse a name by which a saved merge would not be known, and a file that would be lost."""
    if path.suffix.lower() != SUFFIX:
        raise InputError(f"{path}: the name of a saved merge must end in {SUFFIX}.")
    check_output(path, unedited, inputs=inputs, force=force)


def _outcome(test: Mapping[str, Any]) -> str:
    """Return the words for a row of the tests. Bounds have no p, and decide only if they exclude zero."""
    decided = not test["low"] <= 0 <= test["high"] if test["p"] is None else test["p"] < LEVEL
    return _ALIKE if not decided else "is better than" if test["low"] > 0 else "is worse than"
