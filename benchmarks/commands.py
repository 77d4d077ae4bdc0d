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
COMMANDS = {
    "`check`": "check study.toml",
    "`run`": "run study.toml --out out --force",
    "`run`, with the `intent` personaliser": "run intent.toml --out intent --force",
    "`run`, with opinions, a network of friends and answers": "run opinions.toml --out opinions --force",
    "`run`, with two brokers between which users choose": "run choice.toml --out choice --force",
    "`run`, with two brokers in an A/B test": "run split.toml --out split --force",
    "`run`, with two brokers interleaved": "run interleave.toml --out interleave --force",
    "`report`": "report out",
    "`report --paper`": "report out --paper paper",
    "`explain`": "explain out --user 0 --step 10",
    "`power`, for a study's replicates": "power out --effect 0.01",
    "`power`, for an A/B test's searches and days": "power split",
    "`robust`": "robust study.toml --out robust --force",
    "`stress`": "stress study.toml --merge rrf --out stress --force",
    "`stress --search`": "stress study.toml --merge rrf --search --out stress --force",
    "`search`, for one query": "search study.toml news",
    "`search --queries`, which writes each engine's run": "search texts.toml --queries queries.tsv --runs runs --force",
    "`serve`": "serve study.toml",
    "`view`": "view study.toml",
    "`fit`, on a click log": "fit clicks.csv --out habits.toml --force",
    "`fit`, on a log of only users, times and categories": "fit visits.csv --out interests.toml --force",
    "`fuse`": f"fuse {RUNS} --qrels qrels.txt --out fused.txt --force",
    "`tune`": f"tune {RUNS} --qrels qrels.txt --save merge.json --force",
    "`tune --folds FILE --for python`": f"tune {RUNS} --qrels qrels.txt --folds folds.json --for python",
}


def seconds(command, folder, once_compiled=False, **environment):
    """Return how long a command takes. With `once_compiled`, one that had to compile something is timed again."""
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "metasearch_sim", *command.split()]
    env = os.environ | environment | ({"NUMBA_DEBUG_CACHE": "1"} if once_compiled else {})
    done = subprocess.run(arguments, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed: {done.stderr}")
    return seconds(command, folder) if "[cache] data saved" in done.stdout else time.perf_counter() - start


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


def write_studies(folder, users):
    """Each has two replicates of 12 steps, in two arms: without personalisation, and with."""

    def write(name, personaliser="interest-tree", **tables):
        arms = {"plain": {}, "personal": {"broker": {"personalise": {personaliser: {}}}}}
        study = {"steps": 12, "replicates": 2, "world": {"documents": 5000, "queries": 200}, "arms": arms}
        write_scenario(study | {"users": {"everyone": {"count": users}}} | tables, folder / f"{name}.toml")

    write("study")
    write("intent", "intent")
    opinions, answer = {"reading": 0.03, "talk": 0.1, "confidence": 0.5}, {"share": 0.41, "reliance": 0.39}
    write("opinions", opinions=opinions, network={"kind": "small-world"}, broker={"answer": answer})
    brokers = {"old": {"merge": "rrf", "engines": ["web-1", "web-2"]}, "new": {"merge": "combsum"}}
    for kind in ("choice", "split", "interleave"):
        write(kind, brokers=brokers, routing={"kind": kind})


def write_logs(folder, pages):
    """The click log has ten results a page. The other has two visits for each of those pages, 40 to a person."""
    random, rows = np.random.default_rng(0), 10 * pages
    queries, ranks = np.repeat(random.zipf(1.5, pages) % 1000, 10), np.tile(np.arange(1, 11), pages)
    log = {"search": np.arange(rows) // 10, "query": queries, "rank": ranks}
    log["doc"] = queries * 10 + (ranks + log["search"] % 3) % 10
    pl.DataFrame(log | {"clicked": 1 * (random.random(rows) < 0.4 / ranks)}).write_csv(folder / "clicks.csv")
    users = np.arange(2 * pages) // 40
    times = np.datetime64("2024-03-01", "ms") + random.integers(60 * 86_400, size=len(users)) * 1000
    categories = np.where(random.random(len(users)) < 0.4, users % 20, random.integers(20, size=len(users)))
    pl.DataFrame({"user": users, "time": times, "category": categories}).write_csv(folder / "visits.csv")


def write_texts(folder, queries):
    """Three lexical engines give 100 results each, from 5,000 texts, for queries of two words."""
    scenario = corpus(folder, 5000, 200, 3, [4, 4]) | {"broker": {"depth": 100}}
    write_scenario(scenario, folder / "texts.toml")
    (folder / "queries.tsv").write_text("".join(f"q{n}\tw{n % 30 + 1}x w{n // 30 + 31}x\n" for n in range(queries)))


def every_column(factor):
    """The usual size is 500 users, 50 queries of runs 1,000 deep, a log of 20,000 pages, and 500 queries to search."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_studies(folder, round(500 * factor))
        write_logs(folder, round(20_000 * factor))
        write_texts(folder, round(500 * factor))
        trec(folder, 100_000, round(50 * factor), 6, None)
        judged = dict.fromkeys(line.split()[0] for line in (folder / "qrels.txt").read_text().splitlines())
        (folder / "folds.json").write_text(json.dumps({query: n % 5 + 1 for n, query in enumerate(judged)}))
        return [
            until_answering(each, folder) if each.startswith(("serve", "view")) else seconds(each, folder, True)
            for each in COMMANDS.values()
        ]


def every():
    print("| Command | Usual, s | Ten times, s |\n|---|---|---|")
    for name, usual, large in zip(COMMANDS, every_column(1), every_column(10), strict=True):
        print(f"| {name} | {usual:.1f} | {large:.1f}{'!' * (large > 12 * usual)} |")


def run_seconds(world, users, **sizes):
    with TemporaryDirectory() as folder:
        broker = {"personalise": {"interest-tree": {}}}
        scenario = {"steps": 20, "users": {"everyone": {"count": users}}, "broker": broker}
        write_scenario(scenario | world(Path(folder), **sizes), Path(folder, "study.toml"))
        return seconds(COMMANDS["`run`"], folder)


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
