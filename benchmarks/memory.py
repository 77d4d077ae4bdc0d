"""Peak memory of the `run` command on large scenarios, beside what `check` estimates.

python benchmarks/memory.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import plain_mesa
from commands import write_scenario

from metasearch_sim.study.api import prepare

CASES = {
    "1,000,000 users, 5 steps": plain_mesa.scenario(1_000_000) | {"steps": 5},
    "1,000,000 users, 40 steps": plain_mesa.scenario(1_000_000) | {"steps": 40},
    "1,000,000 web users, 5 steps": plain_mesa.scenario(1_000_000, habits="web") | {"steps": 5},
    "100,000 users, 1,011 nodes": plain_mesa.scenario(branching=(10, 10, 9)) | {"steps": 10},
    "10,000 users, 200 steps": plain_mesa.scenario(10_000) | {"steps": 200},
    "10,000 users, 2,000 steps": plain_mesa.scenario(10_000) | {"steps": 2000},
}


def peak_and_seconds(scenario):
    with tempfile.TemporaryDirectory() as folder:
        write_scenario(scenario, Path(folder, "big.toml"))
        start = time.perf_counter()
        command = [sys.executable, "-m", "metasearch_sim", "run", "big.toml"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("the run failed")
        return usage.ru_maxrss * 1024, time.perf_counter() - start  # Linux counts in KiB


if __name__ == "__main__":
    for name, scenario in CASES.items():
        peak, seconds = peak_and_seconds(scenario)
        estimate = prepare(scenario).memory
        print(f"{name:30}{peak / 1e9:6.2f} GB (estimate {estimate / 1e9:.2f}) in {seconds:.0f} s", flush=True)
