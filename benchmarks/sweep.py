"""What a second worker gains, and whether memory grows with runs or steps.

python benchmarks/sweep.py [speed] [runs] [steps]      (left out: all three)
"""

import os
import subprocess
import sys
import tempfile
import time
import tomllib

from metasearch_sim.study.bundled import locate

ARMS = len(tomllib.loads(locate("quickstart").read_text(encoding="utf-8"))["arms"])
ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "1")
SWEEP = ("sweep.users.*.drift=[0, 0.01, 0.02, 0.05]", "users.readers.count=50000", "steps=60", "replicates=4")


def run(*settings: str, workers: int = 1, env: dict[str, str] | None = None) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of the whole command, report included."""
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "metasearch_sim", "run", "quickstart", "--out", out, "--workers", str(workers)]
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *command, *(f"--set={each}" for each in settings)],
            stdout=subprocess.DEVNULL,
            env=os.environ | (env or {}),
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit("the run failed")
        return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def speed() -> None:
    one, two = run(*SWEEP, env=ONE_THREAD)[0], run(*SWEEP, workers=2)[0]
    print(f"One single-threaded worker {one:.1f} s, two workers {two:.1f} s: {one / two:.2f} times")


def runs() -> None:
    for seeds in (1, 20):
        seconds, peak = run(f"sweep.seed={list(range(seeds))}", "replicates=5", "steps=10")
        print(f"{seeds * 5 * ARMS:>5} runs of 10 steps: {peak:.0f} MB, {seconds:.1f} s")


def steps() -> None:
    for count in (300, 3000):
        seconds, peak = run("replicates=1", f"steps={count}")
        print(f"{ARMS} runs of {count:>4} steps: {peak:.0f} MB, {seconds:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, runs, steps)}
    run(SWEEP[0], "steps=2", "replicates=1")  # compile
    for name in sys.argv[1:] or parts:
        parts[name]()
