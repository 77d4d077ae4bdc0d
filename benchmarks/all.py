"""Print the timings of docs/evidence/performance.md, peers included. It takes about half an hour.

    python benchmarks/all.py [NAME...]

A NAME picks the benchmarks that start with it. The peers come with the `peers` extra. Two timings are taken
apart: `adaptive.py DATA time`, and the stress suite's.
"""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = (
    "search.py",
    "everything.py",
    "measures.py",
    "genetic.py",
    "fusion.py small",
    "fusion.py large",
    "fusion.py pairwise",
    "fitting.py time",
    "serving.py",
    "memory.py",
    "sweep.py",
    "report.py",
    "commands.py",
    "scaling.py",
)

if __name__ == "__main__":
    failed = []
    for name in BENCHMARKS:
        if name.startswith(tuple(sys.argv[1:]) or ""):
            print(f"\n== {name}", flush=True)
            if subprocess.run([sys.executable, *name.split()], cwd=Path(__file__).parent).returncode:
                failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
