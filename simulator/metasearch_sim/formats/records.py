"""What files of runs and of judgements share: each record gives a query, a document and a number."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.delimited import LINE, first_rows
from metasearch_sim.formats.objects import parse_json
from metasearch_sim.formats.tables import (
    JSON_START,
    Columns,
    Contents,
    Source,
    named,
    parse_table,
    refuse_rows,
    tidied,
)

QUERY_NAMES = "query_id", "qid", "topic_id", "topic", "query", "query_text"
DOC_NAMES = "doc_id", "docno", "corpus_id", "document_id", "doc", "document", "pid", "passage_id", "id"
"""The names that ir_measures, ranx, PyTerrier, BEIR and Quepid use, the surest first."""

_NESTED_JSON = re.compile(r'\s*\{\s*("(?:[^"\\]|\\.)*"\s*:\s*[{\[]|\}\s*\Z)')
_LINES_SEARCHED_FOR_HEADER = 10


@dataclass(frozen=True)
class Layout:
    """How one kind of record is laid out.

    Attributes:
        columns: Those of a table with a header. The first two are the query and the document.
        fields: The fields of a line in a file without a header, by their number. TREC's come first.
        value: The column that the numbers of `{query: {doc: number}}` go in.
    """

    columns: Columns
    fields: Mapping[int, Sequence[str]]
    value: str


def parse_records(source: Source, contents: Contents, layout: Layout) -> pl.DataFrame:
    """Return `LINE`, `query_id`, `doc_id` and the layout's other columns as text, from a source's contents."""
    if isinstance(contents, str) and _NESTED_JSON.match(contents):
        frame = _from_nested(source, parse_json(source, contents), layout.value)
    elif isinstance(contents, str) and not JSON_START.match(contents) and not _has_header(contents, layout.columns):
        frame = _from_lines(source, contents, layout)
    else:
        frame = parse_table(source, contents, layout.columns)
    if frame.is_empty():
        expected = " ".join(next(iter(layout.fields.values())))
        raise InputError(f"{named(source)} is empty. Expected lines of: {expected}.")
    frame = frame.with_columns(tidied(pl.col("query_id")))
    refuse_rows(source, frame, pl.col("query_id").is_null(), "the query is empty. Fill it in or remove the row.")
    return frame


def _has_header(text: str, columns: Columns) -> bool:
    return any(len(columns.found(cells)) > 1 for _, _, cells in first_rows(text, _LINES_SEARCHED_FOR_HEADER))


def _from_nested(source: Source, nested: dict[str, object], value: str) -> pl.DataFrame:
    """Flatten ranx's and pytrec_eval's `{query: {doc: number}}`. `LINE` counts the documents."""
    rows = []
    for query, docs in nested.items():
        if not isinstance(docs, dict) or not all(isinstance(each, str | None) for each in docs.values()):
            raise InputError(f"{source}: the query {query!r} needs {{document: number}}, but has {docs!r:.60}.")
        rows += [(query, *item) for item in docs.items()]
    schema = dict.fromkeys(["query_id", "doc_id", value], pl.String)
    return pl.DataFrame(rows, schema, orient="row").with_row_index(LINE, 1)


def _from_lines(source: Source, text: str, layout: Layout) -> pl.DataFrame:
    """Cut lines at tabs, semicolons or commas if all then have one layout, and else at blanks, as trec_eval does."""
    line = pl.col("text")
    lines = pl.DataFrame({"text": text.split("\n")}).with_row_index(LINE, 1).with_columns(line.str.strip_chars())
    lines = lines.filter(line != "", ~line.str.starts_with("#"))
    if lines.is_empty():
        return lines
    cells = lines["text"].str.extract_all(r"[^ \t]+")
    for separator in "\t;,":
        counts = lines["text"].str.count_matches(separator, literal=True) + 1
        spaced = separator != "\t" and len(cells[0]) in layout.fields
        mixed = len(cells[0]) > counts[0] and len(cells[0]) == max(layout.fields) and cells[0][1] in ("0", "Q0")
        if counts[0] in layout.fields and counts.n_unique() == 1 and not spaced and not mixed:
            cells = lines["text"].str.split(separator).list.eval(pl.element().str.strip_chars().replace("", None))
            break
    if '"' in text:
        cells = cells.list.eval(pl.element().str.replace(r'^"([^"]*)"$', "$1").replace("", None))
    if len(layout.columns.found(cells[0].to_list())) > 2:
        header, lines, cells = cells[0].to_list(), lines[1:], cells[1:]
        fields = {place: name for name, place in layout.columns.places(source, header).items()}
        names = [fields.get(place, title) for place, title in enumerate(header)]
    else:
        names = list(layout.fields.get(len(cells[0]), next(iter(layout.fields.values()))))
    count = cells.list.len()
    if names[-1] == "tag":  # which may be a few words, unless those could be a shifted score or a second line
        worded = cells.list.get(len(names) - 1, null_on_oob=True).str.contains(r"^[^\d.+-]") & (count < 11)
        count = count.set(worded.fill_null(False), len(names))
    message = f"there are {{count}} fields, not {len(names)}. Expected: {' '.join(names)}."
    hint = " Where ids hold spaces, part the fields with tabs."
    refuse_rows(source, lines.with_columns(count=count), count != len(names), message + hint)
    return lines.select(LINE, **{name: cells.list.get(place) for place, name in enumerate(names)})
