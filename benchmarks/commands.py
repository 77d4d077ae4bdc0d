"""Time the commands, from start to exit.

    python benchmarks/commands.py start     the first commands that a new user types
    python benchmarks/commands.py every     every command, at a usual size and at ten times it
    python benchmarks/commands.py worlds    `run` on each kind of world, at ten times the size in each direction

A cell is seconds, and `!` marks more than 12 times the usual. A TREC world has no tree, and its documents grow
with the length of its lists.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import numpy as np
import polars as pl
from fusion import write_runs
from scaling import SIZES, USUAL, show_header, show_row

from metasearch_sim.model.scenario.overrides import leaves

RUNS = " ".join(f"run{number}.txt" for number in range(6))
COMMANDS = (
    "check study.toml",
    "run study.toml --out out --force",
    "report out",
    "report out --paper paper",
    "explain out --user 0 --step 10",
    "power out --effect 0.01",
    "robust study.toml --out robust --force",
    "stress study.toml --merge rrf --out stress --force",
    "stress study.toml --merge rrf --search --out stress --force",
    "search study.toml news",
    "serve study.toml",
    "view study.toml",
    "fit clicks.csv --out habits.toml --force",
    f"fuse {RUNS} --qrels qrels.txt --out fused.txt --force",
    f"tune {RUNS} --qrels qrels.txt --save merge.json --force",
)


def seconds(command, folder, **environment):
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "metasearch_sim", *command.split()]
    done = subprocess.run(arguments, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed: {done.stderr}")
    return time.perf_counter() - start


def write_scenario(scenario, path):
    path.write_text("\n".join(f"{'.'.join(key)} = {json.dumps(value)}" for key, value in leaves(scenario)))


def generated(folder, documents, queries, engines, branching):
    world = {"documents": documents, "queries": queries, "branching": branching}
    return {"world": world, "engines": {"web": {"count": engines}}}


def corpus(folder, documents, queries, engines, branching):
    """Each text has 100 words of a Zipf vocabulary, and each category favours its own part of it."""
    random = np.random.default_rng(0)
    paths = [".".join(map(str, path)) for path in np.ndindex(*branching)]
    categories = random.integers(len(paths), size=documents)
    words = random.zipf(1.3, (documents, 100)) % 50_000
    words += 50 * categories[:, None] * (random.random(words.shape) < 0.3)
    texts = pl.Series(words).arr.to_list().list.eval(pl.format("w{}x", pl.element())).list.join(" ")
    pl.DataFrame({"category": np.array(paths)[categories], "text": texts}).write_ndjson(folder / "corpus.jsonl")
    world = {"kind": "corpus", "documents": "corpus.jsonl", "separator": ".", "queries": queries}
    return {"world": world, "engines": {"bm25": {"count": engines}}}


def trec(folder, documents, queries, engines, branching):
    """The first run's top 20 are judged, and every other one of them is relevant."""
    write_runs(folder, queries, documents // 100, engines)
    lines = map(str.split, (folder / "run0.txt").read_text().splitlines())
    judged = (f"{query} 0 {doc} {int(rank) % 2}\n" for query, _, doc, rank, *_ in lines if int(rank) <= 20)
    (folder / "qrels.txt").write_text("".join(judged))
    return {"world": {"kind": "trec", "runs": "run*.txt", "qrels": "qrels.txt"}}


def until_answering(command, folder):
    """Return the seconds until a command that serves pages has answered a request."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    start, arguments = time.perf_counter(), [sys.executable, "-m", "metasearch_sim", *command.split(), f"--port={port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | {"BROWSER": "true"}}
    with subprocess.Popen(arguments, cwd=folder, **quiet) as server:
        while server.poll() is None and time.perf_counter() - start < 120:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/", timeout=60):
                server.kill()
                return time.perf_counter() - start
            time.sleep(0.05)
        server.kill()
    sys.exit(f"{command} never answered")


def every_column(factor):
    """The usual size is 500 users, 50 queries of runs 1,000 deep, and a log of 20,000 pages."""
    with TemporaryDirectory() as name:
        folder, random, pages = Path(name), np.random.default_rng(0), 20_000 * factor
        trec(folder, 100_000, 50 * factor, 6, None)
        queries, ranks = np.repeat(random.zipf(1.5, pages) % 1000, 10), np.tile(np.arange(1, 11), pages)
        log = {"search": np.arange(10 * pages) // 10, "query": queries, "rank": ranks}
        log["doc"] = queries * 10 + (ranks + log["search"] % 3) % 10
        pl.DataFrame(log | {"clicked": 1 * (random.random(len(ranks)) < 0.4 / ranks)}).write_csv(folder / "clicks.csv")
        arms = {"plain": {}, "personal": {"broker": {"personalise": {"interest-tree": {}}}}}
        study = {"steps": 12, "replicates": 2, "world": {"documents": 5000, "queries": 200}, "arms": arms}
        write_scenario(study | {"users": {"everyone": {"count": 500 * factor}}}, folder / "study.toml")
        seconds(COMMANDS[0], folder)  # compiles
        return [(until_answering if each.startswith(("serve", "view")) else seconds)(each, folder) for each in COMMANDS]


def every():
    print("| Command | Usual, s | Ten times, s |\n|---|---|---|")
    for command, usual, large in zip(COMMANDS, every_column(1), every_column(10), strict=True):
        name = " ".join([command.split()[0], *(each for each in ("--paper", "--search") if each in command)])
        print(f"| `{name}` | {usual:.1f} | {large:.1f}{'!' * (large > 12 * usual)} |")


def run_seconds(world, users, **sizes):
    with TemporaryDirectory() as folder:
        broker = {"personalise": {"interest-tree": {}}}
        scenario = {"steps": 20, "users": {"everyone": {"count": users}}, "broker": broker}
        write_scenario(scenario | world(Path(folder), **sizes), Path(folder, "study.toml"))
        return seconds(COMMANDS[1], folder)


def worlds():
    show_header("run: s")
    for world in (generated, corpus, trec):
        run_seconds(world, **USUAL)  # compiles
        show_row(world.__name__, [run_seconds(world, **USUAL | sizes) for sizes in SIZES.values()])


def start():
    with TemporaryDirectory() as folder:
        print(f"{'run quickstart, first time':28}{seconds('run quickstart', folder, NUMBA_CACHE_DIR=folder):6.2f} s")
        for command in ("run quickstart", "--help", "list", "new mine --force"):
            times = sorted(seconds(command, folder, NUMBA_CACHE_DIR=folder) for _ in range(5))
            print(f"{command:28}{times[2]:6.2f} s", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, every, worlds)}
    for name in sys.argv[1:] or parts:
        parts[name]()
