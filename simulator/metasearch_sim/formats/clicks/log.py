"""A click log that has been read, and the feedback that it gives to a broker."""

import logging
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_agents.messages.pages import Feedback, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_sim.formats.tables import per_value

NOT_TRUTH = "clicks follow position and appeal as well as relevance, so they cannot stand in for judgements"

_SIGNALS = ("dwell", "downloaded", "vote")


@dataclass(frozen=True)
class ClickLog:
    """The rows of a log, one for each result shown, in the order of their days, searches and ranks.

    Attributes:
        name: What messages call it.
        rows: `day` (from 1), `search` (a number), `user`, `query`, `doc`, `rank` (from 1) and `clicked`, with any
            of `time`, `session`, `turn`, `query_id`, `dwell`, `downloaded`, `vote`, `grade` and `gain` that the
            files have. Text is categorical. In our own table, `wording` is the text that stood for `query`.
        given: The columns that came from the files. A log without users or days has them made up.
        simulated: Whether this is one of our own `searches` tables, whose users are a scenario's.
        topics: The `id` and the text, `query`, of some queries.
    """

    name: str
    rows: pl.DataFrame
    given: frozenset[str]
    simulated: bool
    topics: pl.DataFrame | None = None

    def distinct(self, column: str) -> list[str]:
        """Return the sorted values of `user`, `query` or `doc`."""
        return self.rows[column].unique().cast(pl.String).sort().to_list()

    def numbered(self, column: str, names: Sequence[str]) -> Ints:
        """Return the place in `names` of each row's value, or -1."""
        places = per_value(self.rows[column], lambda text: text.cast(pl.Enum(names), strict=False).to_physical())
        return places.cast(pl.Int32).fill_null(-1).to_numpy()

    def named_as(self, queries: Sequence[str]) -> pl.Series:
        """Return each row's query as it is named among `queries`, or null.

        It is found by the log's `query` or `query_id`: as it is, in another letter case, or through the topics.
        """
        spellings = {_folded(query): query for query in queries}
        if self.topics is not None:
            for own, other in (*self.topics.rows(), *self.topics.select("query", "id").rows()):
                if (query := spellings.get(_folded(other))) is not None:
                    spellings.setdefault(_folded(own), query)
        exact = set(queries)

        def find(texts: pl.Series) -> pl.Series:
            found = [text if text in exact else spellings.get(_folded(text)) for text in texts]
            return pl.Series(found, dtype=pl.Categorical)

        columns = [per_value(self.rows[name], find) for name in ("query", "query_id") if name in self.rows]
        return min(columns, key=pl.Series.null_count).alias("query")

    def known(self, column: str, names: Sequence[str], otherwise: str = "unknown") -> "ClickLog":
        """Keep the rows whose `query` or `doc` is among `names`. Queries are renamed as in `named_as`."""
        found = self.named_as(names) if column == "query" else self.rows[column]
        renamed = replace(self, rows=self.rows.with_columns(found))
        kept = renamed.numbered(column, names) >= 0
        if not kept.any():
            hint = ", or give a topics file of their ids and text" if column == "query" and self.topics is None else ""
            raise InputError(
                f"{self.name}: no '{column}', such as {self.rows[column][0]!r}, is among those in use, "
                f"such as {next(iter(names), '')!r}. Name them in the same way{hint}."
            )
        example = self.rows[column][int(kept.argmin())]
        return renamed._keep(kept, f"their '{column}', such as {example!r}, is {otherwise}")

    def first_pages(self, page: int) -> "ClickLog":
        """Keep the rows down to rank `page`."""
        kept = self.rows["rank"].to_numpy() <= page
        if not kept.any():
            raise InputError(f"{self.name}: every rank is past {page}. A rank is a place on the page, from 1.")
        return self._keep(kept, f"they lie past rank {page}")

    def _keep(self, kept: Bools, why: str) -> "ClickLog":
        if not kept.all():
            note(f"{self.name}: {(~kept).sum():,} of {len(kept):,} rows are left out, as {why}.")
        return replace(self, rows=self.rows.filter(kept))

    def feedback(self, lists: Lists, accounts: Ints, queries: Ints, docs: Ints, page: int) -> Iterator[Feedback]:
        """Yield each day's feedback, as if the pages had been made from `lists`, which must hold every query.

        `accounts`, `queries` and `docs` number each row. A place for which there is no row holds `NO_DOC`.
        """
        given = (pl.col(name).fill_null(strategy="zero") for name in _SIGNALS if name in self.rows)
        rows = self.rows.select("day", "search", "rank", "clicked", *given, account=accounts, query=queries, doc=docs)
        for (step,), today in rows.group_by("day", maintain_order=True):
            today = today.sort("account", maintain_order=True).with_columns(pl.col("search").rle_id())
            own: dict[str, Any] = dict.fromkeys(_SIGNALS, 0) | {column.name: column.to_numpy() for column in today}
            heads, at = np.unique(own["search"], return_index=True)[1], (own["search"], own["rank"] - 1)
            signals = Signals.blank(np.full((len(heads), page), NO_DOC, np.int32))
            signals.docs[at], signals.clicks[at] = own["doc"], own["clicked"]
            signals.dwell[at], signals.downloads[at] = own["dwell"], own["downloaded"]
            signals.plus[at], signals.minus[at] = own["vote"] > 0, own["vote"] < 0
            asked, places = np.unique(own["query"][heads], return_inverse=True)
            yield Feedback(
                step=step,
                accounts=own["account"][heads],
                queries=own["query"][heads],
                offsets=np.zeros(len(heads), np.int32),
                results=signals,
                recommended=Signals.blank(np.empty((len(heads), 0), np.int32)),
                pool=Pool(replace(lists.take(np.searchsorted(lists.queries, asked)), step=step)),
                rows=places.astype(np.int32),
            )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


@lru_cache
def note(message: str) -> None:
    """Warn once, however many runs use the log."""
    logging.getLogger(__name__).warning(message)
