"""What files of runs and of judgements share: each record gives a query, a document and a number."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from types import NoneType
from typing import Any

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.delimited import LINE, first_rows
from metasearch_sim.formats.objects import parse_json
from metasearch_sim.formats.tables import JSON_START, Columns, Contents, Source, named, parse_table, refuse_rows, tidied

QUERY_NAMES = "query_id", "qid", "topic_id", "topic", "query", "query_text"
DOC_NAMES = "doc_id", "docno", "corpus_id", "document_id", "doc", "document", "pid", "passage_id", "id"
"""The names that ir_measures, ranx, PyTerrier, BEIR and Quepid use, the surest first."""

LineFields = Mapping[int, Sequence[str]]
"""The fields of a line in a file without a header, by how many it has."""

_NESTED_JSON = re.compile(r'\s*\{\s*("(?:[^"\\]|\\.)*"\s*:\s*[{\[]|\}\s*\Z)')
_LINES_SEARCHED_FOR_HEADER = 10


def parse_records(source: Source, contents: Contents, columns: Columns, fields: LineFields) -> pl.DataFrame:
    """Return `LINE`, `query_id` and the other columns of a source's records, as text."""
    if isinstance(contents, str) and _NESTED_JSON.match(contents):
        contents = _from_nested(source, parse_json(source, contents))
    if isinstance(contents, str) and not JSON_START.match(contents) and not _has_header(contents, columns):
        frame = _from_lines(source, contents, columns, fields)
    else:
        frame = parse_table(source, contents, columns)
    if frame.is_empty():
        raise InputError(f"{named(source)} is empty. Expected lines of: {' '.join(fields[max(fields)])}.")
    frame = frame.with_columns(tidied(pl.col("query_id")))
    refuse_rows(source, frame, pl.col("query_id").is_null(), "the query is empty. Fill it in or remove the row.")
    return frame


def _has_header(text: str, columns: Columns) -> bool:
    return any(len(columns.found(cells)) > 1 for _, _, cells in first_rows(text, _LINES_SEARCHED_FOR_HEADER))


def _from_nested(source: Source, nested: dict[str, Any]) -> pl.DataFrame:
    """Return ranx's and pytrec_eval's `{query: {doc: number}}` as a table, which calls the numbers `score`."""
    for query, docs in nested.items():
        if not isinstance(docs, dict) or not set(map(type, docs.values())) <= {str, NoneType}:
            raise InputError(f"{source}: the query {query!r} needs {{document: number}}, but has {docs!r:.60}.")
    queries = [query for query, docs in nested.items() for _ in docs]
    docs, scores = list(chain(*nested.values())), list(chain(*map(dict.values, nested.values())))
    return pl.DataFrame({"query_id": queries, "doc_id": docs, "score": scores})


def _from_lines(source: Source, text: str, columns: Columns, fields: LineFields) -> pl.DataFrame:
    """Cut lines at tabs, semicolons or commas if all then have one layout, and else at blanks, as trec_eval does."""
    line = pl.col("text")
    lines = pl.DataFrame({"text": text.split("\n")}).with_row_index(LINE, 1).with_columns(line.str.strip_chars())
    lines = lines.filter(line != "", ~line.str.starts_with("#"))
    if lines.is_empty():
        return lines
    cells = lines["text"].str.extract_all(r"[^ \t]+")
    for separator in "\t;,":
        counts = lines["text"].str.count_matches(separator, literal=True) + 1
        spaced = separator != "\t" and len(cells[0]) in fields
        mixed = len(cells[0]) > counts[0] and len(cells[0]) == max(fields) and cells[0][1] in ("0", "Q0")
        if counts[0] in fields and counts.n_unique() == 1 and not spaced and not mixed:
            cells = lines["text"].str.split(separator).list.eval(pl.element().str.strip_chars().replace("", None))
            break
    if '"' in text:
        cells = cells.list.eval(pl.element().str.replace(r'^"([^"]*)"$', "$1").replace("", None))
    if len(columns.found(cells[0].to_list())) > 2:
        header, lines, cells = cells[0].to_list(), lines[1:], cells[1:]
        found = {place: name for name, place in columns.places(source, header).items()}
        names = [found.get(place, title) for place, title in enumerate(header)]
    else:
        names = list(fields.get(len(cells[0]), fields[max(fields)]))
    count = cells.list.len()
    if names[-1] == "tag":  # which may be a few words, unless those could be a shifted score or a second line
        worded = cells.list.get(len(names) - 1, null_on_oob=True).str.contains(r"^[^\d.+-]") & (count < 11)
        count = count.set(worded.fill_null(False), len(names))
    message = f"there are {{count}} fields, not {len(names)}. Expected: {' '.join(names)}."
    hint = " Where ids hold spaces, part the fields with tabs."
    refuse_rows(source, lines.with_columns(count=count), count != len(names), message + hint)
    return lines.select(LINE, **{name: cells.list.get(place) for place, name in enumerate(names)})
