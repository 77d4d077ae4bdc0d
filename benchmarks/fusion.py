"""Time `fuse` against ranx, and Condorcet and MC4 against pyflagr.

    python benchmarks/fusion.py small       50 queries × 8 runs × 100 results
    python benchmarks/fusion.py large       1,000 × 8 × 1,000; ranx takes minutes
    python benchmarks/fusion.py pairwise    Condorcet and MC4 at depth 1,000

Both sides do RRF on the same files, each in a fresh process and with its compiled code already cached. Add
`--alone` to leave the peer out. The peers come with the `peers` extra.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

SIZES = {"small": (50, 100), "large": (1_000, 1_000), "pairwise": (3, 1_000)}
RUNS = 8

RANX_FILES = """
import sys, ranx
ranx.fuse([ranx.Run.from_file(path) for path in sys.argv[2:]], norm=None, method="rrf").save(sys.argv[1])
"""
LOADED = """
import sys, time
{setup}
runs = [load(path) for path in sys.argv[2:]]
fuse([load(sys.argv[1])] * 2)
start = time.perf_counter()
merged = fuse(runs)
print(time.perf_counter() - start)
"""
RANX = "import ranx; load = ranx.Run.from_file; fuse = lambda runs: ranx.fuse(runs, norm=None, method='rrf')"
RANX_DICTS = """
import ranx
from metasearch_sim import read_run
load = lambda path: read_run(path).to_dict()
fuse = lambda runs: ranx.fuse(list(map(ranx.Run, runs)), norm=None, method="rrf").to_dict()
"""
OURS = "from metasearch_sim import fuse, read_run as load"
OURS_DICTS = "from metasearch_sim import fuse, read_run; load = lambda path: read_run(path).to_dict()"


def write_runs(folder, queries, depth, runs=RUNS):
    """Write runs that rank one noisy view each of 6 × depth candidates a query, out of 8.8 million documents."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    candidates = np.array([random.choice(8_800_000, 6 * depth, replace=False) for _ in range(queries)])
    truth = random.normal(size=candidates.shape)
    for run in range(runs):
        scores = 10 + truth + 1.5 * random.normal(size=truth.shape)
        top = np.argsort(-scores)[:, :depth]
        columns = {
            "query": np.repeat(np.arange(1, queries + 1), depth),
            "doc": np.take_along_axis(candidates, top, 1).ravel(),
            "rank": np.tile(np.arange(1, depth + 1), queries),
            "score": np.take_along_axis(scores, top, 1).ravel(),
        }
        pl.DataFrame(columns).select(
            "query", pl.lit("Q0"), pl.format("doc-{}", "doc"), "rank", "score", tag=pl.lit(f"run{run}")
        ).write_csv(folder / f"run{run}.txt", separator=" ", include_header=False)


def measure(*arguments):
    """Run Python, and return its seconds, its peak megabytes and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-W", "ignore", *arguments], stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), printed


def show(task, ours, peer):
    print(f"{task:34}{ours:10.3f}" + (f"{peer:10.3f}{peer / ours:9.1f}" if peer else ""), flush=True)


def against_ranx(folder, paths, alone):
    tiny, out = folder / "tiny.txt", folder / "out.txt"
    with paths[0].open() as lines:  # ranx compiles for each width of id, so it warms up on the real ones
        tiny.write_text("".join(islice(lines, 2_000)))
    command = ["-m", "metasearch_sim", "fuse", "--force", "--out", out]
    measure(*command, tiny)
    if not alone:
        measure("-c", RANX_FILES, out, tiny, tiny)
    seconds, memory, _ = sorted(measure(*command, *paths) for _ in range(3))[1]
    peer_seconds, peer_memory, _ = (0, 0, 0) if alone else measure("-c", RANX_FILES, out, *paths)
    show("files to file, s", seconds, peer_seconds)
    show("files to file, peak MB", memory, peer_memory)

    def loaded(setup):
        return float(measure("-c", LOADED.format(setup=setup), tiny, *paths)[2])

    show("loaded, each in its own type, s", loaded(OURS), 0 if alone else loaded(RANX))
    show("nested dicts to nested dict, s", loaded(OURS_DICTS), 0 if alone else loaded(RANX_DICTS))


def against_pyflagr(folder, paths, alone):
    """Both read files and return a ranking in memory. pyflagr takes all the runs in one CSV file."""
    from metasearch_sim import fuse

    with (folder / "lists.csv").open("w") as file:
        lines = [line.split() for path in paths for line in path.read_text().splitlines()]
        for query, _, doc, rank, score, tag in sorted(lines, key=lambda line: int(line[0])):
            file.write(f"{query},{tag},{doc},{rank},{score},benchmark\n")

    def timed(work, *arguments, **options):
        start = time.perf_counter()
        work(*arguments, **options)
        return time.perf_counter() - start

    peers = {}
    if not alone:
        from pyflagr import Majoritarian, MarkovChains

        peers = {"condorcet": Majoritarian.CopelandWinners(), "mc4": MarkovChains.MC4(eval_pts=10)}
    for method in ("condorcet", "mc4"):
        fuse([["a"], ["b"]], method), fuse(paths)
        peer = peers and timed(peers[method].aggregate, str(folder / "lists.csv"), out_dir=str(folder))
        show(f"{method}, s", timed(fuse, paths, method), peer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("size", choices=SIZES, nargs="?", default="small")
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    queries, depth = SIZES[options.size]
    print(f"{f'{queries:,} × {RUNS} × {depth:,}':34}{'ours':>10}{'peer':>10}{'ratio':>9}")
    with TemporaryDirectory() as scratch:
        # A child starts with its parent's peak memory, so the files are made in a process of their own.
        with ProcessPoolExecutor(1) as process:
            process.submit(write_runs, Path(scratch), queries, depth).result()
        compare = against_pyflagr if options.size == "pairwise" else against_ranx
        compare(Path(scratch), sorted(Path(scratch).glob("run*.txt")), options.alone)
