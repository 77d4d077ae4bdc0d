"""What the report costs: seconds, imports included, in a process that has just simulated, and megabytes.

The last column is the seconds of the whole command `report --paper`.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import metasearch_sim

STUDIES = {
    "quickstart": {},
    "sweep of 20 points": {
        "replicates": 5,
        "users.*.count": 50,
        "sweep": {"users.*.drift": [0, 0.01, 0.02, 0.05, 0.1], "broker.half_life": [2, 6, 12, 30]},
    },
    "1,110 categories, 200 steps": {
        "steps": 200,
        "replicates": 1,
        "world": {"documents": 20_000, "queries": 3_000, "branching": [10, 10, 10]},
        "users.fans.interests": "niche",
    },
}

TIMED = """
import sys, time
import metasearch_sim.study.api, metasearch_sim.cli.summary
start = time.perf_counter()
from metasearch_sim.reporting.page import write_report
write_report(sys.argv[1])
print(time.perf_counter() - start)
"""

if __name__ == "__main__":
    print(f"{'study':30}{'seconds':>8}{'MB':>6}{'report --paper':>16}")
    for name, changes in STUDIES.items():
        with TemporaryDirectory() as folder:
            metasearch_sim.run("quickstart", changes, out=folder)
            seconds = float(subprocess.check_output([sys.executable, "-c", TIMED, folder]))
            start = time.perf_counter()
            command = [sys.executable, "-m", "metasearch_sim", "report", folder, "--paper", Path(folder, "paper")]
            subprocess.run(command, check=True, capture_output=True)
            size = Path(folder, "report.html").stat().st_size / 1e6
            print(f"{name:30}{seconds:8.2f}{size:6.1f}{time.perf_counter() - start:16.2f}")
