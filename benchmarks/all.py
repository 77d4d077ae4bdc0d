"""Run the benchmarks, peers included, and write their tables into the pages beside them.

    python benchmarks/all.py [--earlier CHECKOUT] [--data DATA] [--results] [NAME...]

By default it takes every timing, in about an hour. With `--results` it reruns the studies instead, which takes hours.
A NAME picks the benchmarks that start with it. The peers come with the `peers` extra. CHECKOUT holds version
0.2.0, and DATA the public data sets. A benchmark that needs one that is not given is skipped, and named at the end.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from evidence import write_section

PERFORMANCE = (
    "search.py",
    "everything.py",
    "studies.py {earlier}",
    "measures.py",
    "publishers.py",
    "genetic.py",
    "scaling.py",
    "memory.py",
    "sweep.py",
    "commands.py start",
    "commands.py every",
    "commands.py worlds",
    "report.py",
    "fusion.py small",
    "fusion.py large",
    "fusion.py pairwise",
    "serving.py",
    "opinions.py speed",
    "stress.py --time",
    "corpus.py {data}/arxiv/papers.jsonl.xz --text abstract --copies 10",
)
"""What these print goes into performance.md, under a marker that is the command up to its first `{`."""

OTHER_TIMINGS = (
    "adaptive.py {data} time",
    "brokers.py {data}/clef2015 speed",
    "fitting.py time",
    "intent.py {data} speed",
    "interests.py size",
    "judged.py {data} start",
    "tuning.py speed --write",
)
RESULTS = (
    "adaptive.py {data}",
    "brokers.py {data}/clef2015",
    "clef.py {data}/clef2015",
    "findings.py",
    "findings_papers.py",
    "fitting.py scores {data}",
    "fitting.py recovery",
    "intent.py {data}",
    "interests.py noise",
    "interests.py realism {data}",
    "interests.py coverage",
    "judged.py {data}",
    "opinions.py slant answers",
    "robustness.py",
    "stress.py {data}",
    *(f"tuning.py {table} --write" for table in ("quality", "probabilistic", "shuffled")),
)
"""These and the other timings write their own pages."""


def measure(name, folders):
    """Run one benchmark, and return whether it succeeded."""
    command = [sys.executable, *(word.format(**folders) for word in name.split())]
    env = os.environ | ({"DATA": folders["data"]} if "data" in folders else {})
    done = subprocess.run(command, cwd=Path(__file__).parent, env=env, stdout=subprocess.PIPE, text=True)
    print(f"\n== {name}\n{done.stdout}", flush=True)
    if name in PERFORMANCE and not done.returncode:
        text = re.sub(r"Processing Query.*\n", "", done.stdout).strip("\n")  # pyflagr prints its progress
        marker = name.split(" {")[0]
        write_section("performance.md", marker, text if text.startswith("|") else f"```text\n{text}\n```")
    return not done.returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--earlier")
    parser.add_argument("--data")
    parser.add_argument("--results", action="store_true")
    parser.add_argument("names", nargs="*")
    given, skipped, failed = parser.parse_args(), [], []
    folders = {key: str(Path(path).resolve()) for key in ("earlier", "data") if (path := getattr(given, key))}
    for name in RESULTS if given.results else PERFORMANCE + OTHER_TIMINGS:
        if not name.startswith(tuple(given.names) or ""):
            continue
        if set(re.findall(r"{(\w+)}", name)) - set(folders):
            skipped.append(name)
        elif not measure(name, folders):
            failed.append(name)
    if skipped:
        print(f"skipped: {', '.join(skipped)}")
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
