"""Writing a merged run, in TREC's format or as ranx's JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import format_suffix, read_start, write_chunks
from metasearch_sim.formats.runs import TrecRun
from metasearch_sim.formats.threads import map_ahead

_LINES_PER_BLOCK = 65_536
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
    scores = run.scores.clip(-1e38, 1e38)
    single = scores.astype(np.float32)
    scores = _untie(scores, single, single.view(np.int32), run.starts)
    run = replace(run, scores=np.where(_ranked(run)[run.owners], scores, run.scores) if run.unranked else scores)
    write_chunks(path, _json(run) if format_suffix(path) == ".json" else _trec(run, _TAG + "_".join(tag.split())))


def _ranked(run: TrecRun) -> Bools:
    return np.array([query not in run.unranked for query in run], bool)


def _json(run: TrecRun) -> Iterator[bytes]:
    yield _JSON_START.encode()
    for number, query in enumerate(run):
        yield (",\n" * bool(number) + f"{json.dumps(query)}: {json.dumps(run[query])}").encode()
    yield b"\n}\n"


def _trec(run: TrecRun, tag: str) -> Iterator[bytes]:
    """Return blocks of TREC lines, whose fields are parted by spaces, or by tabs if an id holds a space."""
    queries = pl.Series(run.queries, dtype=pl.String)
    ids = pl.concat([queries, run.docs]).to_frame("id").lazy()
    odd = ids.filter(pl.col("id").str.contains(r"[\x00- ]") | (pl.col("id").str.len_bytes() == 0)).collect(
        engine="streaming"
    )["id"]
    unfit = odd.filter(odd.str.contains(r"[\x00-\x1f]|^ | $|^$")).append(queries.filter(queries.str.starts_with("#")))
    if len(unfit):
        raise InputError(f"the id {unfit[0]!r} cannot go in a TREC file. Write a .json file.")
    blank = "\t" if len(odd) else " "
    heads, ranked = queries + f"{blank}Q0", _ranked(run)

    def lines(start: int) -> bytes:
        rows, text = np.arange(start, min(start + _LINES_PER_BLOCK, len(run.docs))), BytesIO()
        owners = np.repeat(np.arange(len(run)), np.diff(run.starts.clip(start, rows[-1] + 1)))
        own = slice(start, rows[-1] + 1)
        pl.DataFrame(
            {
                "query": heads.gather(owners),
                "doc": run.docs[own],
                "rank": 1 + (rows - run.starts[owners]) * ranked[owners],
                "score": run.scores[own],
            }
        ).write_csv(text, include_header=False, separator=blank, line_terminator=f"{blank}{tag}\n", quote_style="never")
        return text.getvalue()

    return map_ahead(lines, range(0, len(run.docs), _LINES_PER_BLOCK))


@kernel
def _untie(scores: Floats, single: Floats, bits: Ints, starts: Ints) -> Floats:
    """Return scores that fall strictly in single precision. `bits` is a view of `single`.

    Steps count the single-precision numbers from 0.
    """
    for query in range(len(starts) - 1):
        above = 0x7F800000  # infinity
        for i in range(starts[query], starts[query + 1]):
            steps = bits[i] if bits[i] >= 0 else -(bits[i] & 0x7FFFFFFF)
            if steps >= above:
                steps = above - 1
                bits[i] = steps if steps >= 0 else -steps - 2**31
                scores[i] = single[i]
            above = steps
    return scores
