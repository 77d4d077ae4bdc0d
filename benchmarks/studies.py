"""Studies of many small runs, side by side with an earlier version, and whether their tables agree.

    python benchmarks/studies.py CHECKOUT [REPLICATES...]      (left out: 3, 100 and 1000)

CHECKOUT holds version 0.1.0, whose users are today's `textbook` ones. Each time is that of the whole command,
start-up and report included, and is the best of three below 1,000 replicates.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from polars.testing import assert_frame_equal

import metasearch_sim

HERE = Path(__file__).parents[1]


def seconds(checkout: Path, out: Path, replicates: int) -> float:
    """Return how long `run quickstart` takes with the code in a checkout."""
    packages = os.pathsep.join(str(checkout / name) for name in ("agents", "simulator", "scenarios"))
    settings = [f"--set=replicates={replicates}", *(["--set=users.*.habits=textbook"] if checkout == HERE else [])]
    command = [sys.executable, "-m", "metasearch_sim", "run", "quickstart", "--out", out, "--force", *settings]
    started = time.perf_counter()
    subprocess.run(command, env=os.environ | {"PYTHONPATH": packages}, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def differing_tables(old: Path, new: Path) -> list[str]:
    """Return the earlier version's tables whose columns do not hold the same values now."""
    then, now, names = metasearch_sim.load(old), metasearch_sim.load(new), []
    for name, table in then.items():
        try:
            assert_frame_equal(now[name].select(each for each in table.columns if each in now[name]), table)
        except AssertionError:
            names.append(name)
    return names


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| Replicates | Earlier, s | Now, s | Times as fast | Tables that differ |\n|---|---|---|---|---|")
    for count in map(int, sys.argv[2:] or (3, 100, 1000)):
        with tempfile.TemporaryDirectory() as scratch:
            sides = {Path(sys.argv[1]).resolve(): Path(scratch, "old"), HERE: Path(scratch, "new")}
            for side in sides.items():
                seconds(*side, 1)  # compile
            turns = [[seconds(*side, count) for side in sides.items()] for _ in range(3 if count < 1000 else 1)]
            old, new = map(min, zip(*turns, strict=True))
            differing = ", ".join(differing_tables(*sides.values())) or "none"
            print(f"| {count:,} | {old:.1f} | {new:.1f} | {old / new:.1f} | {differing} |", flush=True)
