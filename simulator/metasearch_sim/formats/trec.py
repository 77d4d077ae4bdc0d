"""Reading runs, as TREC, MS MARCO, ranx and tables have them."""

import os
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.formats.files import read_bytes, uncompressed
from metasearch_sim.formats.records import DOC_NAMES, QUERY_NAMES, parse_records
from metasearch_sim.formats.runs import NO_LABEL, SURE_STEPS, Given, TrecRun, in_threads, is_padding
from metasearch_sim.formats.tables import Columns, DataFrame, Source, load, named, refuse_rows, tidied
from metasearch_sim.formats.values import numbers

Order = Literal["descending", "ascending"]
"""How a run's scores go from its best result to its worst. Distances are ascending."""

COLUMNS = Columns(
    ("query_id", "doc_id"),
    ("score", "distance", "rank"),
    {"query_id": QUERY_NAMES, "doc_id": DOC_NAMES, "score": ("similarity",), "rank": ("position",)},
)
_FIELDS = {
    6: ("query_id", "Q0", "doc_id", "rank", "score", "tag"),
    5: ("query_id", "Q0", "doc_id", "rank", "score"),
    4: ("query_id", "doc_id", "rank", "score"),
    3: ("query_id", "doc_id", "rank_or_score"),
}
_NUMBERS = "score", "distance", "rank", "rank_or_score"
_SUFFIXES = ".txt", ".run", ".trec", ".dat", ".res", ".tsv", ".csv", ".json", ".jsonl", ".parquet", ".xlsx"
_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^[-.~]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.IGNORECASE)
"""What some file system or shell would not take for a plain part of a file's name."""
_NEGATED = re.compile(rb"[^\n]*[ \t]msim-search-(ascending|ranks)\r?\n")
"""The first line of a run whose engine's distances or ranks were negated, so that any tool reads it best first."""


def run_file(name: str) -> str:
    """Return a safe name for the file of an engine's run, from which `run_names` gets the engine's name back."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name) + ".run"


def run_names(paths: Sequence[Path]) -> dict[str, Path]:
    """Name each run after its file, without the usual suffixes, or by its path where names would clash."""
    for path, times in Counter(path.resolve() for path in paths).items():
        if times > 1:
            raise InputError(f"{path} is given {times} times. Give it once, and a weight if it counts for more.")
    names = [path.stem if path.suffix.lower() in _SUFFIXES else path.name for path in map(uncompressed, paths)]
    names = [unquote(name) if run_file(unquote(name)) == f"{name}.run" else name for name in names]
    if len(set(names)) < len(names):
        top = os.path.commonpath([path.absolute() for path in paths])
        names = [path.absolute().relative_to(top).as_posix() for path in paths]
    return dict(zip(names, paths, strict=True))


def read_runs(
    paths: Sequence[Path], order: Mapping[str, Order] | None = None, ascending: Collection[str] = ()
) -> list[TrecRun]:
    """Return the runs in several files, read in threads. `order` and `ascending` go by the names of `run_names`."""
    names = list(run_names(paths))
    return in_threads(read_run, paths, orders_of(names, order), [name in ascending for name in names])


def orders_of(names: Sequence[str], order: Mapping[str, Order] | None) -> list[Order | None]:
    """Return the order that was stated for each of some runs, if any."""
    if not isinstance(order, Mapping | None):
        raise InputError(f"order goes by the runs' names, as in {{{names[0]!r}: 'ascending'}}.")
    for name, direction in (order or {}).items():
        if name not in names:
            raise unknown("run", name, names)
        if direction not in ("descending", "ascending"):
            raise unknown("order", direction, ("descending", "ascending"))
    return [(order or {}).get(name) for name in names]


def read_run(source: Source, order: Order | None = None, expect_ascending: bool = False) -> TrecRun:
    """Return the run in a file or a data frame.

    Args:
        source: TREC's six columns, MS MARCO's three, ranx's JSON, or a table of queries, documents and scores,
            distances or ranks.
        order: How the scores go, where they disagree with the ranks. Ascending ones are negated.
        expect_ascending: Without an `order`, take the scores to ascend, and refuse a run in which they plainly do not.
    """
    data = b"" if isinstance(source, DataFrame) else read_bytes(Path(source))
    if (frame := _read_regular(data)) is None:
        frame = _with_numbers(source, parse_records(source, load(source, data), COLUMNS, _FIELDS))
    if "rank_or_score" in frame:
        are_ranks = _are_ranks(source, frame, order, expect_ascending)
        frame = frame.rename({"rank_or_score": "rank" if are_ranks else "score"})
    stretches, docs = frame["query_id"].rle().struct.unnest(), frame["doc_id"].rechunk()
    stretches = stretches.with_columns(tidied(pl.col("value")).fill_null(""))
    ranks = frame["rank"].to_numpy() if "rank" in frame else None
    column = next(name for name in _NUMBERS if name in frame)
    usual: Order = "ascending" if expect_ascending or column == "distance" else "descending"
    given: Given = "ranks" if column == "rank" else order or usual
    scores = frame[column].to_numpy() if given == "descending" else 0 - frame[column].to_numpy()
    if negated := _NEGATED.match(data):
        scores, given = frame[column].to_numpy(), order or ("ranks" if negated[1] == b"ranks" else "ascending")
    elif order is None and _are_backwards(stretches, docs, scores, ranks, given):
        fault = "rise with the rank, as distances do" if given == "descending" else "fall, but distances would rise"
        raise InputError(f"{named(source)}: the scores {fault}. {_how_to_order(source)}")
    return TrecRun.of(stretches["value"].to_list(), stretches["len"].to_numpy(), docs, scores, ranks, given)


def _read_regular(data: bytes) -> pl.DataFrame | None:
    """Return the records of a file as programs write it, with one blank between bare fields, or else None.

    `parse_records` gives the same, and names what is wrong, but takes many times as long.
    """
    separator, other = (b"\t", b" ") if b"\t" in data else (b" ", b"\t")
    fields = _FIELDS.get(data[: data.find(b"\n")].count(separator) + 1, ())
    is_ascii = data.isascii()
    if len(fields) not in (3, 6) or other in data or b'"' in data or (not is_ascii and BOM_UTF8 in data):
        return None
    schema = {name: pl.Float64 if name in _NUMBERS else pl.String for name in fields}
    lines = pl.scan_csv(
        data,
        has_header=False,
        schema=schema | ({"rank": pl.Int32} if "rank" in fields else {}),
        separator=separator.decode(),
        quote_char=None,
        comment_prefix="#" if b"#" in data else None,
    )
    # Every field is looked at, or polars would pass over a line that has too many.
    sound = pl.all_horizontal(pl.all().is_not_null()) & pl.all_horizontal(pl.selectors.float().is_finite())
    if not is_ascii:  # an id may be padded with a wide or a no-break space
        sound &= pl.col("doc_id") == pl.col("doc_id").str.strip_chars()
    try:
        frame = lines.select(pl.exclude("Q0", "tag"), sound=sound).collect(engine="streaming")
    except (pl.exceptions.PolarsError, OSError):
        return None
    return frame if len(frame) and frame["sound"].all() else None


def _with_numbers(source: Source, frame: pl.DataFrame) -> pl.DataFrame:
    """Return the records with their scores and ranks as numbers. Refuse any row that cannot be ranked."""
    columns = [name for name in _NUMBERS if name in frame]
    if not columns:
        raise InputError(f"{named(source)}: a column 'score', 'distance' or 'rank' is missing.")
    refuse_rows(source, frame, pl.col("doc_id").is_null(), "the document is empty. Fill it in or remove the row.")
    if len(frame.columns) == 5 and "Q0" not in frame and frame["doc_id"].is_in(["0", "Q0"]).all():
        raise InputError(f"{named(source)} looks like judgements, not a run. Give it as the qrels.")
    labelled = ~frame["doc_id"].is_in(NO_LABEL)
    frame = frame.drop(name for name in columns[1:] if not frame[name].count())
    for name in filter(frame.__contains__, columns):
        values = numbers(source, frame, name)
        bad, what = ~values.is_finite().fill_null(False) & labelled, f"the {name.replace('_', ' ')}"
        refuse_rows(source, frame, bad & frame[name].is_null(), f"{what} is missing. Fill it in or remove the row.")
        refuse_rows(source, frame, bad, f"{what} {{{name}!r:.40}} is not a finite number.")
        frame = frame.with_columns(values.fill_null(0).alias(name))
    if {"score", "rank"} <= set(frame.columns) and (frame["score"] % 1 == 0).all():
        message = "the rank {rank} is not whole, but every score is. Put the rank first, or name the columns."
        refuse_rows(source, frame, pl.col("rank") % 0.5 != 0, message)
    return frame


def _are_ranks(source: Source, frame: pl.DataFrame, order: Order | None, expect_ascending: bool) -> bool:
    """Tell whether the last of three columns holds ranks, as MS MARCO's does, and not scores."""
    value = pl.col("rank_or_score")
    if order or not frame.select((value % 1 == 0).all()).item():
        return False
    steps = value.diff().filter(pl.col("query_id") == pl.col("query_id").shift())
    if frame.select(value.min().is_between(0, 1) & (steps != 0).all() & (steps.is_empty() | (steps > 0).any())).item():
        return True
    if expect_ascending:
        return False
    raise InputError(f"{named(source)}: the third column may hold ranks or scores. {_how_to_order(source)}")


def _are_backwards(
    stretches: pl.DataFrame, docs: pl.Series, scores: np.ndarray, ranks: np.ndarray | None, given: Given
) -> bool:
    """Tell whether scores, which should fall, mostly rise with the ranks. Those unrelated to them are trusted.

    Distances without ranks are backwards only if every list is written from the farthest to the nearest.
    """
    if given == "ranks" or (ranks is None and given == "descending"):
        return False
    places = np.arange(len(scores)) if ranks is None else ranks
    owners = np.repeat(stretches["value"].rank("dense").to_numpy(), stretches["len"].to_numpy())
    usual = (places[1:] > places[:-1]) & (scores[1:] <= scores[:-1]) | (owners[1:] != owners[:-1])
    if usual.all() and stretches["value"].is_unique().all():
        return False
    rows = np.flatnonzero(~is_padding(docs, scores))
    rows = rows[np.argsort(owners[rows], kind="stable")]
    trends = (np.sign(np.diff(scores[rows] / 2)) * np.diff(places[rows]))[np.diff(owners[rows]) == 0]
    rises, falls = (trends > 0).sum(), (trends < 0).sum()
    return bool(rises >= SURE_STEPS and not falls if ranks is None else rises > 3 * falls)


def _how_to_order(source: Source) -> str:
    name = "RUN" if isinstance(source, DataFrame) else next(iter(run_names([Path(source)])))
    return (
        f'If the smallest is the best, give --order {name}=ascending, or order = {{"{name}" = "ascending"}} in a '
        "scenario's world (a dict in Python). If the largest is the best, say descending."
    )
