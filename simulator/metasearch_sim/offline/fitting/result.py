"""What a fit finds: numbers with their uncertainty, the `Fit` that reports them, and the habits file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from metasearch_agents.core.compute import Floats
from metasearch_agents.users.habits import FORMAT
from metasearch_sim.formats.files import written_whole
from metasearch_sim.formats.overwriting import CHECKSUM, check_output, sealed, unedited
from metasearch_sim.reporting.tables import Table

_Z = 1.96


@dataclass
class FittedHabits:
    """The habits that a fit has found so far.

    Attributes:
        habits: The keys of a habits file.
        untold: For each key that the log could not settle, why not and what stands in its place.
    """

    habits: dict[str, Any] = field(default_factory=dict)
    untold: dict[str, str] = field(default_factory=dict)
    _rows: list[tuple[Any, ...]] = field(default_factory=list)

    def add(
        self, key: str, values: ArrayLike, errors: ArrayLike, labels: list[str] | None = None, within: Any = (0, 1)
    ) -> Any:
        """Record a number, or a list of them with `labels`, and return it rounded as in a habits file."""
        ends = np.round(around(values, errors, within), 4).tolist()
        rows = [(key, *row) for row in zip(labels or [""], *ends, strict=True)]
        self._rows += rows
        return [row[2] for row in rows] if labels else rows[0][2]

    def put(self, key: str, *estimate: Any, **options: Any) -> None:
        """Record a key of the habits file, as `add` does."""
        self.habits[key] = self.add(key, *estimate, **options)

    def put_between(self, key: str, value: float, low: float, high: float) -> None:
        """Record a key of the habits file whose interval is given by its ends."""
        self._rows.append((key, "", *np.round([value, low, high], 4).tolist()))
        self.habits[key] = self._rows[-1][2]

    def lack(self, *keys: str, why: str, instead: str = "as in web") -> None:
        """Record why the log cannot tell some keys, and what stands in their place."""
        self.untold |= dict.fromkeys(keys, f"{why}; {instead}")

    def extend(self, other: "FittedHabits") -> None:
        """Record all that another has."""
        self.habits |= other.habits
        self.untold |= other.untold
        self._rows += other._rows

    def table(self) -> pl.DataFrame:
        """Return a row for each number: its `parameter`, what it is `at`, its `value` and 95% interval."""
        return pl.DataFrame(self._rows, ["parameter", "at", "value", "low", "high"], orient="row")


def around(values: ArrayLike, errors: ArrayLike, within: tuple[float, float] = (0, 1)) -> Floats:
    """Return three rows: some values, and the low and the high ends of their 95% intervals, all `within` bounds.

    The error of a chance shrinks as its estimate nears 0 or 1, so one that came out too near would look certain. Its
    interval therefore also covers Wilson's, for the number of trials that would give that error.
    """
    value, error = np.atleast_1d(values), np.atleast_1d(errors)
    low, high = value - _Z * error, value + _Z * error
    if within == (0, 1):
        chance = value.clip(0, 1)
        variance = chance * (1 - chance)
        weight = (_Z * error) ** 2 / np.maximum(variance, error)  # with no success, the error is that of one
        middle, reach = chance + weight / 2, np.sqrt(weight * variance + weight**2 / 4)
        low, high = np.minimum(low, (middle - reach) / (1 + weight)), np.maximum(high, (middle + reach) / (1 + weight))
    return np.clip([value, low, high], *within)


def gain_labels(knots: int) -> list[str]:
    """Return the names of some evenly spaced gains."""
    return [f"gain {gain:g}" for gain in np.linspace(0, 1, knots)] if knots > 1 else ["any gain"]


def ratio(totals: ArrayLike, counts: ArrayLike = 1.0) -> tuple[float, float]:
    """Return the ratio of two sums over independent rows, and its standard error, which is never quite 0."""
    totals, counts = np.broadcast_arrays(np.asarray(totals, float), np.asarray(counts, float))
    value = totals.sum() / counts.sum()
    return value, np.sqrt(((totals - value * counts) ** 2).sum() + 1) / counts.sum()


_RESTS_ON = {"clicks": "clicks.pull", "again": "the gain of a click", "downloads": "the gain of a click"}
"""For a key that was fitted, the entry of `untold` that it may still rest on."""


@dataclass(frozen=True)
class Fit:
    """The habits of the people in a log. If it has no pages of results, the fields about clicks are empty.

    Attributes:
        name: The log's files.
        pages: How many pages the click models were `fitted` to, were `held out`, and gave the clicking `habits`.
        model: The click model that was chosen.
        scores: A row for each `model`: its held-out `log_likelihood` per result and its `perplexity`, how far it
            is `behind` the best log-likelihood, and the standard `error` of that.
        habits: The keys of the habits file, which may also be given to a cohort.
        estimates: A row for each fitted number: `parameter`, `at`, `value`, and a 95% interval from `low` to `high`.
        untold: What the log could not tell: why not, and what stands in its place.
        behaviour: A row for each `statistic` and what it is `at`, with its `real` and its `simulated` value.
        auc: How well a classifier tells real from simulated patterns of clicks. 0.5 is not at all.
        notes: What was done to the log that its owner might not expect.
        inputs: The files that were read, which `save` never replaces.
        answer: Whether simulated histories of categories can be told from real ones, in sentences.
        history_auc: How well a classifier does that. 0.5 is not at all.
        replay: A row for each `method` that predicts a person's next category: its mean reciprocal rank, `mrr`, and
            its `lead` over popularity, with a 95% interval from `low` to `high`.
    """

    name: str
    habits: dict[str, Any]
    estimates: pl.DataFrame
    untold: dict[str, str]
    behaviour: pl.DataFrame
    notes: list[str]
    inputs: list[Path]
    pages: dict[str, int] = field(default_factory=dict)
    model: str | None = None
    scores: pl.DataFrame = field(default_factory=pl.DataFrame)
    auc: float | None = None
    answer: list[str] = field(default_factory=list)
    history_auc: float | None = None
    replay: pl.DataFrame | None = None

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write the habits file. Without `force`, it replaces only a file that is still as `fit` wrote it."""
        check_output(path := Path(path).expanduser(), unedited, inputs=self.inputs, force=force)
        comment = f"Habits fitted to a click log by metasearch-sim ({CHECKSUM})."
        with written_whole(path) as draft:
            draft.write_bytes(
                sealed(habits_toml(comment, self.habits, {key: self._source(key) for key in self.habits}))
            )

    def _source(self, key: str) -> str:
        """Return what the habits file credits a key to: the log, or the reason that it was not fitted."""
        if key in self.untold:
            return f"Not fitted: {self.untold[key]}"
        part = _RESTS_ON.get(key)
        return f"{self.name}, but {part} is not fitted: {self.untold[part]}" if part in self.untold else self.name

    def sentences(self) -> list[str]:
        """Return the main findings."""
        if self.model is None:
            return self.answer
        fitted, held, used = (f"{count:,}" for count in self.pages.values())
        (_, _, *clicks), (_, _, *none) = self.behaviour.rows()[:2]
        return [
            *self.answer,
            f"The click model is {self.model.upper()}. Five were fitted to {fitted} pages and scored on {held} others.",
            f"A classifier tells simulated from real clicks on held-out pages with an AUC of {self.auc:.3f}, "
            "where 0.5 is chance.",
            "Real people leave {:.0%} of those searches without a click, and simulated ones {:.0%}.".format(*none),
            "Real people make {:.2f} clicks a search there, and simulated ones {:.2f}. ".format(*clicks)
            + "Agreement is no test, as the simulated rate is set to match the whole log's.",
            f"The habits of clicking rest on {used} pages.",
        ]

    def replay_table(self) -> Table | None:
        """Return the replay for people to read."""
        if self.replay is None:
            return None
        rows = [
            (method, f"{mrr:.3f}", f"{lead:+.3f} ({low:+.3f} to {high:+.3f})" if place else "")
            for place, (method, mrr, lead, low, high, _) in enumerate(self.replay.rows())
        ]
        header = "method", "mean reciprocal rank", "lead over popularity (95% interval)"
        caption = (
            f"Replay: how well each method predicts a person's next category, on {self.replay['predictions'][0]:,} "
            "real visits. 1 means that it always ranks that category first."
        )
        return Table(header, rows, caption, name="replay", numeric=header[1:])

    def gaps(self) -> list[str]:
        """Return a sentence for each reason that something could not be told."""
        keys: dict[str, list[str]] = {}
        for key, why in self.untold.items():
            keys.setdefault(why, []).append(key)
        return [f"{', '.join(own)}: {why}." for why, own in keys.items()]

    def __repr__(self) -> str:
        scores = [f"  {row[0]:6}{row[1]:14.4f}{row[2]:12.4f}" for row in self.scores.rows()]
        brief = self.estimates.filter(~pl.col("at").str.starts_with("rank")).rows()
        numbers = [
            f"  {f'{key} {at}':42}{value:9.3f}  ({low:.3f} to {high:.3f})" for key, at, value, low, high in brief
        ]
        parts = [
            [*self.sentences(), *self.notes],
            [table.text()] if (table := self.replay_table()) else [],
            ["  model log-likelihood  perplexity", *scores] if scores else [],
            ["Fitted, with 95% intervals:", *numbers] if numbers else [],
            ["The log could not tell:", *(f"  {gap}" for gap in self.gaps())],
        ]
        return "\n\n".join("\n".join(part) for part in parts if part)


def habits_toml(comment: str, habits: Mapping[str, Any], sources: Mapping[str, str]) -> str:
    """Return the text of a habits file."""

    def line(key: str, value: Any) -> str:
        if isinstance(value, list) and isinstance(value[0], list):
            return f"{key} = [\n" + "".join(f"    {json.dumps(row)},\n" for row in value) + "]"
        printable = "".join(filter(str.isprintable, value)) if isinstance(value, str) else value
        return f"{key} = {json.dumps(printable, ensure_ascii=False)}"

    plain = {"format": FORMAT} | {key: value for key, value in habits.items() if key != "clicks"}
    tables = {f"# {comment}": plain, "[clicks]": habits["clicks"], "[sources]": sources}
    return "\n".join("\n".join([head, *map(line, keys, keys.values()), ""]) for head, keys in tables.items())
