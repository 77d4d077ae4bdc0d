"""TREC run files and judgements, read as trec_eval reads them.

Fields are parted by any blanks, ids stay text, a line that starts with `#` is a comment, and a run's order
comes from its scores alone.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import read_bytes, write_chunks
from metasearch_sim.formats.ids import Ids, pack, unpack
from metasearch_sim.formats.judgements import Qrels as Qrels
from metasearch_sim.formats.judgements import read_qrels as read_qrels
from metasearch_sim.formats.runs import Results, Run, starts_of
from metasearch_sim.formats.threads import map_ahead
from metasearch_sim.formats.trec_lines import BLANK, join, split

MAX_GRADE = 1_000
MAX_LINE = 1_000_000

_SUFFIXES = (".gz", ".xz"), (".txt", ".run", ".trec", ".dat", ".res", ".tsv")
_LINES_PER_BLOCK = 65_536
_END = b"\n"


@dataclass(frozen=True)
class _Layout:
    fields: tuple[str, ...]
    value: int


class _Records(NamedTuple):
    """Some stretches of lines, each with one query and a size. The other fields have an item for every line."""

    queries: list[str]
    sizes: Ints
    ids: Ints
    values: Floats
    lines: Ints

    def rows(self) -> Iterator[tuple[str, str, float, int]]:
        queries = np.repeat(np.array(self.queries, object), self.sizes)
        return zip(queries, unpack(self.ids), self.values.tolist(), self.lines, strict=True)


_RUN = _Layout(("query", "Q0", "document", "rank", "score", "tag"), 4)
_QRELS = _Layout(("query", "0", "document", "grade"), 3)


def run_names(paths: Sequence[Path]) -> dict[str, Path]:
    """Name each run after its file, without the usual suffixes, or by its path where names would clash."""
    for path, times in Counter(path.resolve() for path in paths).items():
        if times > 1:
            raise InputError(f"{path} is given {times} times. Give it once, and a weight if it counts for more.")
    names = []
    for name in paths:
        for suffixes in _SUFFIXES:
            name = name.with_suffix("") if name.suffix.lower() in suffixes else name
        names.append(name.name)
    if len(set(names)) < len(names):
        top = os.path.commonpath([path.absolute() for path in paths])
        names = [path.absolute().relative_to(top).as_posix() for path in paths]
    return dict(zip(names, paths, strict=True))


def read_runs(paths: Sequence[Path]) -> list[Run]:
    """Read several run files, in threads."""
    return list(map_ahead(read_run, paths))


def read_run(path: str | Path) -> Run:
    """Read lines of `query Q0 document rank score tag`."""
    parts: dict[str, list[Results]] = {}
    for each in _read(Path(path), _RUN):
        for query, results in Run.of(each.queries, starts_of(each.sizes), each.ids, each.values).items():
            parts.setdefault(query, []).append(results)
    return Run(zip(parts, map(Results.joined, parts.values()), strict=True))


def write_run(run: Run, path: Path, tag: str) -> None:
    """Write a run whose lists are best first, whole or not at all, with scores from `_untied`."""
    items = list(run.items())
    lines = sum(len(results.scores) for results in run.values())
    block = max(_LINES_PER_BLOCK * len(items) // max(lines, 1), 1)
    blocks = (items[start : start + block] for start in range(0, len(items), block))
    write_chunks(path, map_ahead(lambda some: _lines(some, "_".join(tag.split())), blocks))


def _untied(scores: Floats, starts: Ints) -> Floats:
    """Lower some scores of lists that are best first, by as little as keeps their order in trec_eval.

    It holds scores in single precision, and sorts equal ones by id.
    """
    scores = scores.clip(-1e38, 1e38)
    single = scores.astype(np.float32)
    return _untie(scores, single, single.view(np.int32), starts)


def _read(path: Path, layout: _Layout) -> Iterator[_Records]:
    """Yield a file's records, a few thousand at a time, so that the work stays in the processor's cache."""
    line, rest, empty = 1, b"", True
    for chunk in chain([read_bytes(path)], [b"\n"]):
        contents, ended, rest = (rest + chunk).rpartition(b"\n")
        if len(rest) > MAX_LINE:
            line += (contents + ended).count(b"\n")
            raise InputError(f"{path}, line {line}: this is longer than the limit of {MAX_LINE:,} bytes.")
        if ended:
            records, line = _parse(path, contents, line, layout)
            if len(records.values):
                empty = False
                yield records
    if empty:
        raise InputError(f"{path}, line 1: the file is empty. Expected lines of: {' '.join(layout.fields)}.")


def _parse(path: Path, contents: bytes, line: int, layout: _Layout) -> tuple[_Records, int]:
    """Return the records in some whole lines, of which the first is number `line`, and the next line's number."""
    if not contents.isascii():
        try:
            contents = contents.decode().replace("\N{BYTE ORDER MARK}", "").encode()
        except UnicodeDecodeError as error:
            line += contents.count(b"\n", 0, error.start)
            raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    fields, done = split(contents, len(layout.fields), layout.value)
    values = fields.values.copy()
    if len(fields.left):
        values[np.isnan(values)] = _numbers(fields.left.tobytes())
    finite = np.isfinite(values)
    if done < 0 or not finite.all():
        bad = ~done if finite.all() else int(fields.lines[finite.argmin()])
        raise InputError(f"{path}, line {line + bad}: {_fault(contents.split(_END)[bad], layout)}")
    queries, sizes = fields.queries.tobytes().decode().split("\0")[:-1], np.diff(fields.starts, append=len(values))
    return _Records(queries, sizes, fields.ids.view(np.uint64).copy(), values, fields.lines + line), line + done


def _numbers(lines: bytes) -> Floats:
    """Parse a number a line, giving NaN for anything else."""
    frame = pl.read_csv(
        b"value\n" + lines, schema={"value": pl.Float64}, separator=" ", quote_char=None, ignore_errors=True
    )
    return frame["value"].to_numpy()


def _fault(line: bytes, layout: _Layout) -> str:
    fields, wanted = line.decode().split(), layout.fields
    if b"\r" in line.strip():
        return "lines end in a carriage return alone. Save the file with Unix or Windows line ends."
    if len(fields) != len(wanted):
        problem = f"there are {len(fields)} fields, not {len(wanted)}"
    elif layout is _RUN and not fields[3][0].isdigit():
        problem = f"the rank {fields[3][:40]!r} is not a number"
    else:
        problem = f"the {wanted[layout.value]} {fields[layout.value][:40]!r} is not a finite number"
    return f"{problem}. Expected, with blanks between and no header: {' '.join(wanted)}."


def _lines(items: Sequence[tuple[str, Results]], tag: str) -> Ints:
    sizes = np.array([len(results.scores) for _, results in items])
    ids, scores = Results.joined([results for _, results in items])
    scores = _untied(scores, starts_of(sizes))
    numbers = BytesIO()
    pl.DataFrame({"score": scores}).write_csv(numbers, include_header=False, line_terminator="\0")
    queries = _writable(pack([query for query, _ in items]))
    return join(queries, sizes, _writable(ids), np.frombuffer(numbers.getvalue(), np.uint8), tag)


def _writable(packed: Ints) -> Ints:
    """Return the bytes of some packed ids, unless one is empty or holds a blank."""
    text = packed.view(np.uint8)
    if not packed[Ids.of(packed).begins].all() or (text - 1 < BLANK).any():
        odd = next(each for each in unpack(packed) if min(each, default=" ") <= " ")
        raise InputError(f"the id {odd!r} cannot go in a TREC file, whose fields are parted by blanks.")
    return text


@kernel
def _untie(scores: Floats, single: Floats, bits: Ints, starts: Ints) -> Floats:
    """`bits` is a view of `single`. Steps count the single-precision numbers from 0."""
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
