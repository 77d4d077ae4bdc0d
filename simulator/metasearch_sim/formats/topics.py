"""Files of queries, which TREC calls topics."""

import re
from collections.abc import Collection, Sequence
from html import unescape
from pathlib import Path

import polars as pl

from metasearch_sim.formats.files import format_suffix
from metasearch_sim.formats.tables import JSON_START, LINE, Columns, Source, load, parse_table, refuse_rows, tidied

_ALIASES = {
    "query": ("text", "query_text", "title", "question"),
    "id": ("query_id", "qid", "topic_id", "num", "number"),
}
_TOPIC = re.compile(
    r"""(?:<num>\s*(?:Number:)?\s*|<topic\s+number=["']|<id>)([^\s<"']+).*?<(?:title|query)>\s*(?:Topic:)?([^<]*)""",
    re.DOTALL | re.IGNORECASE,
)


def read_topics(source: Source, optional: Sequence[str] = (), needed: Collection[str] | None = None) -> pl.DataFrame:
    """Return `LINE`, `query` (the text), and `id` and the `optional` columns if the source has them.

    It is a table or a data frame (so BEIR's `queries.jsonl`), MS MARCO's two columns without a header, TREC's
    tagged topics, or a `.txt` file with a query a line. If the ids that are `needed` are given, other rows may
    have no text.
    """
    contents = load(source)
    text = contents if isinstance(contents, str) and not JSON_START.match(contents) else ""
    if text.lstrip().startswith("<") and (topics := _TOPIC.findall(text)):
        ids, queries = zip(*topics, strict=True)
        frame = pl.DataFrame({"id": ids, "query": list(map(unescape, queries))}).with_row_index(LINE, 1)
    elif text and format_suffix(Path(str(source))) == ".txt" and "\t" not in text.strip().partition("\n")[0]:
        frame = pl.DataFrame({"query": text.split("\n")}).with_row_index(LINE, 1)
        frame = frame.filter(pl.col("query").str.contains(r"\S"))
        header = (pl.col(LINE) == 1) & pl.col("query").str.contains(r"(?i)^query\s*$")
        refuse_rows(source, frame, header, "a .txt file has one query a line and no header. Name a table .csv or .tsv.")
    else:
        frame = parse_table(source, contents, Columns(["query"], ["id", *optional], _ALIASES, ("id", "query")))
    frame = frame.with_columns(tidied(pl.col("query")))
    empty = pl.col("query").is_null()
    if needed is not None:
        empty &= pl.col("id").is_in(list(needed)) if "id" in frame else False
    refuse_rows(source, frame, empty, "the query is empty. Fill it in or remove the row.")
    return frame
