"""The intents file: the category of each intent that the judgements name."""

from pathlib import Path

import polars as pl

from metasearch_sim.formats.records import QUERY_NAMES
from metasearch_sim.formats.tables import read_table, refuse_rows

_ALIASES = {"intent": ("intent_id", "subtopic", "subtopic_id"), "query_id": QUERY_NAMES}


def read_intents(path: Path) -> pl.DataFrame:
    """Return `LINE`, `intent` and `category`, and `query` if the file says whose intent each one is."""
    frame = read_table(path, ["intent", "category"], ["query_id"], aliases=_ALIASES, first_of=["category"])
    frame = frame.rename({"query_id": "query"}, strict=False)
    key = [name for name in ("query", "intent") if name in frame]
    for name in (*key, "category"):
        refuse_rows(path, frame, pl.col(name).is_null(), f"the {name} is empty. Fill it in or remove the row.")
    message = "the intent '{intent}' has another category on an earlier row. Keep one, or add a column of query ids."
    refuse_rows(path, frame, pl.col("category") != pl.col("category").first().over(key), message)
    return frame.unique(key, keep="first", maintain_order=True)
