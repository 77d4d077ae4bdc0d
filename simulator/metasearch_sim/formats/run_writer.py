"""Writing a merged run, in TREC's format or as ranx's JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import format_suffix, read_start, write_chunks
from metasearch_sim.formats.runs import TrecRun

_LINES_PER_BLOCK = 131_072
_TAG, _JSON_START = "msim-", "{\t\n"
_OURS = re.compile(rf"\Z|{re.escape(_JSON_START)}|.*[ \t]{_TAG}\S+\n".encode())
"""How a file starts if it is empty or one of ours. JSON has no tag, so its mark is a tab that no reader minds."""


def is_our_run(path: Path) -> bool:
    """Tell whether `write_run` wrote a file."""
    return bool(_OURS.match(read_start(path)))


def write_run(run: TrecRun, path: Path, tag: str) -> None:
    """Write a run, whole or not at all: as `{query: {doc: score}}` if the name ends in `.json`, or else as TREC's.

    trec_eval 9 holds scores in single precision, and sorts equal ones by id. So some scores are lowered, by as
    little as keeps their order there. An unranked list keeps its equal scores, and has the rank 1 throughout.
    """
    blocks = np.array_split(np.array(run.queries, object), len(run.docs) // _LINES_PER_BLOCK + 1)
    parts = (_untied(run.select(queries.tolist())) for queries in blocks)
    if format_suffix(path) == ".json":
        write_chunks(path, _json(parts))
    else:
        blank = _separator(run)
        write_chunks(path, (_lines(part, blank, _TAG + "_".join(tag.split())) for part in parts))


def _ranked(run: TrecRun) -> np.ndarray:
    """Tell which results are in lists whose order means something."""
    return np.repeat(np.array([query not in run.unranked for query in run], bool), np.diff(run.starts))


def _untied(run: TrecRun) -> TrecRun:
    """Return the run with scores that fall strictly in single precision. Steps count such numbers from 0."""
    scores = run.scores.clip(-1e38, 1e38)
    bits = scores.astype(np.float32).view(np.int32)
    steps = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    # Each must be a step under the one above. The second term starts each list below all those before it.
    slope = np.arange(len(steps)) - (run.owners << 33)
    falling = np.minimum.accumulate(steps + slope) - slope
    tied = np.flatnonzero(falling < steps)
    scores[tied] = np.copysign(abs(falling[tied]).astype(np.int32).view(np.float32), falling[tied])
    return replace(run, scores=np.where(_ranked(run), scores, run.scores))


def _json(parts: Iterable[TrecRun]) -> Iterator[bytes]:
    yield _JSON_START.encode()
    for number, (query, docs) in enumerate(item for part in parts for item in part.to_dict().items()):
        yield (",\n" * bool(number) + f"{json.dumps(query)}: {json.dumps(docs)}").encode()
    yield b"\n}\n"


def _separator(run: TrecRun) -> str:
    """Return what can part the fields of a run's lines: a space, or a tab if an id holds a space."""
    queries = pl.Series(run.queries, dtype=pl.String)
    ids, is_odd = pl.concat([queries, run.docs]), pl.first().str.contains(r"[\x00- ]") | (pl.first() == "")
    odd = ids.to_frame().lazy().filter(is_odd).collect(engine="streaming").to_series()
    unfit = odd.filter(odd.str.contains(r"[\x00-\x1f]|^ | $|^$")).append(queries.filter(queries.str.starts_with("#")))
    if len(unfit):
        raise InputError(f"the id {unfit[0]!r} cannot go in a TREC file. Write a .json file.")
    return "\t" if len(odd) else " "


def _lines(run: TrecRun, blank: str, tag: str) -> bytes:
    heads, text = (pl.Series(run.queries, dtype=pl.String) + f"{blank}Q0").gather(run.owners), BytesIO()
    ranks = np.where(_ranked(run), run.ranks, 1)
    lines = pl.DataFrame({"query": heads, "doc": run.docs, "rank": ranks, "score": run.scores})
    lines.write_csv(text, include_header=False, separator=blank, line_terminator=f"{blank}{tag}\n", quote_style="never")
    return text.getvalue()
