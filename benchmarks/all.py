"""Take every timing of docs/evidence/performance.md, peers included, and write it into that page.

    python benchmarks/all.py [--earlier CHECKOUT] [NAME...]

It takes about forty minutes. A NAME picks the benchmarks that start with it. The peers come with the `peers` extra.
CHECKOUT holds version 0.1.0; without it, the comparison of studies with that version is left as it stands.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from evidence import write_section

BENCHMARKS = (
    "search.py",
    "everything.py",
    "studies.py",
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
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--earlier", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("names", nargs="*")
    given, failed = parser.parse_args(), []
    for name in BENCHMARKS:
        more = [given.earlier] if name == "studies.py" else []
        if name.startswith(tuple(given.names) or "") and all(more):
            command = [sys.executable, *name.split(), *more]
            done = subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True)
            print(f"\n== {name}\n{done.stdout}", flush=True)
            if done.returncode:
                failed.append(name)
            else:
                text = re.sub(r"Processing Query.*\n", "", done.stdout).strip("\n")  # pyflagr prints its progress
                write_section("performance.md", name, text if text.startswith("|") else f"```text\n{text}\n```")
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
