"""The `Fit`, in which each part of fitting records what it finds, and the habits file that it writes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from metasearch_agents.users.habits import FORMAT
from metasearch_sim.formats.files import written_whole
from metasearch_sim.formats.overwriting import CHECKSUM, check_output, sealed, unedited
from metasearch_sim.reporting.tables import Table

Curves = list[tuple[Any, ...]]
"""Rows of `Fit.behaviour`."""

_ESTIMATES = {"parameter": str, "at": str, "value": float, "low": float, "high": float}
_BEHAVIOUR = {"statistic": str, "at": float, "real": float, "simulated": float}
_RESTS_ON = {"clicks": "clicks.pull", "again": "the gain of a click", "downloads": "the gain of a click"}
"""For a key that was fitted, the entry of `untold` that it may still rest on."""


@dataclass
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

    name: str = ""
    inputs: list[Path] = field(default_factory=list)
    habits: dict[str, Any] = field(default_factory=dict)
    estimates: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_ESTIMATES))
    untold: dict[str, str] = field(default_factory=dict)
    behaviour: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_BEHAVIOUR))
    notes: list[str] = field(default_factory=list)
    pages: dict[str, int] = field(default_factory=dict)
    model: str | None = None
    scores: pl.DataFrame = field(default_factory=pl.DataFrame)
    auc: float | None = None
    answer: list[str] = field(default_factory=list)
    history_auc: float | None = None
    replay: pl.DataFrame | None = None

    def put(self, key: str, estimate: ArrayLike, labels: list[str] | None = None) -> None:
        """Record a habit, such as `clicks.gamma`, given its value and its interval's ends. With `labels`, a list."""
        values, lows, highs = np.reshape(estimate, (3, -1)).round(4).tolist()
        self.estimates.extend(
            pl.DataFrame([[key] * len(values), labels or [""], values, lows, highs], _ESTIMATES, orient="col")
        )
        table, _, name = key.rpartition(".")
        (self.habits[table] if table else self.habits)[name] = values if labels else values[0]

    def lack(self, *keys: str, why: str, instead: str = "the preset web stands in") -> None:
        """Record why the log cannot tell some keys, and what stands in their place."""
        self.untold |= dict.fromkeys(keys, f"{why}; {instead}")

    def compare(self, curves: Curves) -> None:
        """Record some rows of `behaviour`."""
        self.behaviour.extend(pl.DataFrame(curves, _BEHAVIOUR, orient="row"))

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
            f"A classifier tells simulated from real clicks on held-out pages with an AUC of {self.auc:.3f}, "
            "where 0.5 is chance.",
            f"The click model is {self.model.upper()}. Five were fitted to {fitted} pages and scored on {held} others.",
            "Real people leave {:.0%} of those searches without a click, and simulated ones {:.0%}.".format(*none),
            "Real people make {:.2f} clicks a search there, and simulated ones {:.2f}. ".format(*clicks)
            + "Agreement is no test, as the simulated rate is set to match the whole log's.",
            f"The habits of clicking rest on {used} pages.",
        ]

    def gaps(self) -> list[str]:
        """Return a sentence for each reason that something could not be told."""
        keys: dict[str, list[str]] = {}
        for key, why in self.untold.items():
            keys.setdefault(why, []).append(key)
        return [f"{', '.join(own)}: {why}." for why, own in keys.items()]

    def tables(self, brief: bool = False) -> list[Table]:
        """Return those of the replay, the models' scores and the fitted numbers that there are.

        The many numbers that go by rank come last or, if it is to be `brief`, not at all.
        """
        tables = []
        if self.replay is not None:
            rows = [
                (method, f"{mrr:.3f}", f"{lead:+.3f} ({low:+.3f} to {high:+.3f})" if place else "")
                for place, (method, mrr, lead, low, high, _) in enumerate(self.replay.rows())
            ]
            header = "method", "mean reciprocal rank", "lead over popularity (95% interval)"
            caption = (
                f"How well each method predicts a person's next category, on {self.replay['predictions'][0]:,} "
                "real visits. 1 means that it always ranks that category first."
            )
            tables.append(Table(header, rows, caption, "Replay", "replay", numeric=header[1:]))

        rows = [(model.upper(), f"{own:.4f}", f"{perplexity:.4f}") for model, own, perplexity, *_ in self.scores.rows()]
        header = "model", "log-likelihood", "perplexity"
        caption = "Scores on held-out pages. A log-likelihood nearer 0 is better, and so is a perplexity nearer 1."
        tables.append(Table(header, rows, caption, "Click models", "scores", numeric=header[1:]))

        by_rank = pl.col("at").str.starts_with("rank")
        shown = self.estimates.filter(~by_rank) if brief else self.estimates.sort(by_rank, maintain_order=True)
        rows = [(f"{key} {at}", f"{own:.3f}", f"{low:.3f} to {high:.3f}") for key, at, own, low, high in shown.rows()]
        header, caption = ("habit", "value", "95% interval"), "The intervals assume that our model of users is right."
        tables.append(Table(header, rows, caption, "Fitted habits", "habits", numeric=header[1:]))
        return [table for table in tables if table.rows]

    def __repr__(self) -> str:
        said, gaps = "\n".join([*self.sentences(), *self.notes]), "\n  ".join(["The log could not tell:", *self.gaps()])
        return "\n\n".join(filter(None, [said, *(table.text() for table in self.tables(brief=True)), gaps]))


def gain_labels(knots: int) -> list[str]:
    """Return the names of some evenly spaced gains."""
    return [f"gain {gain:g}" for gain in np.linspace(0, 1, knots)] if knots > 1 else ["any gain"]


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
