"""Studies of many small runs, side by side with version 0.2.0, and whether their tables agree.

    python benchmarks/studies.py CHECKOUT [REPLICATES]      (left out: 100)

CHECKOUT holds version 0.2.0. Both versions run its `quickstart`, with its users. Each time is that of the whole
command, start-up and report included. The two versions of `robust` do different runs, so its time is for each run.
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
EARLIER_USERS = ["--set=users.*.loyalty=1", "--set=users.*.passing=0", "--set=users.*.activity_spread=0"]
SHORT, REPEATS = 10, 3
"""A command that takes under `SHORT` seconds is timed `REPEATS` times, and the best counts."""


def seconds(checkout: Path, out: Path, arguments: list[str]) -> float:
    """Return how long a command takes with the code in a checkout."""
    packages = os.pathsep.join(str(checkout / name) for name in ("agents", "simulator", "scenarios"))
    users = EARLIER_USERS if checkout == HERE else []
    command = [sys.executable, "-m", "metasearch_sim", *arguments, "--out", out, "--force", *users]
    started = time.perf_counter()
    subprocess.run(command, env=os.environ | {"PYTHONPATH": packages}, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def differing_tables(old: Path, new: Path) -> list[str]:
    """Return the earlier version's tables whose columns do not hold the same values now."""
    then, now, names = metasearch_sim.load(old), metasearch_sim.load(new), []
    for name, table in then.items():
        table = table.drop("fingerprint", strict=False)  # of the code that ran a trial
        try:
            assert_frame_equal(now[name].select(each for each in table.columns if each in now[name]), table)
        except (AssertionError, KeyError):
            names.append(name)
    return names


def compare(earlier: Path, command: str, *options: str) -> str:
    """Return a command's row of the table."""
    arguments = [command, str(earlier / "scenarios" / "metasearch_scenarios" / "quickstart.toml"), *options]
    with tempfile.TemporaryDirectory() as scratch:
        sides = {earlier: Path(scratch, "old"), HERE: Path(scratch, "new")}
        turns = [[seconds(*side, arguments) for side in sides.items()]]
        while max(turns[-1]) < SHORT and len(turns) < REPEATS:
            turns.append([seconds(*side, arguments) for side in sides.items()])
        times, label = list(map(min, zip(*turns, strict=True))), f"`{' '.join([command, 'quickstart', *options])}`"
        if command == "robust":
            times = [each / len(metasearch_sim.load(out).runs) for each, out in zip(times, sides.values(), strict=True)]
            label, differing = f"{label}, for each run", "other runs"
        else:
            differing = ", ".join(differing_tables(*sides.values())) or "none"
    return f"| {label} | {times[0]:.3g} | {times[1]:.3g} | {times[0] / times[1]:.2f} | {differing} |"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    checkout, replicates = Path(sys.argv[1]).resolve(), sys.argv[2] if sys.argv[2:] else 100
    compare(
        checkout, "stress", "--search", "--merge=rrf", "--set=steps=4", "--set=replicates=1"
    )  # compiles the kernels
    print("| Command | 0.2.0, s | Now, s | Times as fast | Tables that differ |\n|---|---|---|---|---|")
    for own in ["run"], ["run", f"--set=replicates={replicates}"], ["robust"], ["stress", "--search", "--merge=rrf"]:
        print(compare(checkout, *own), flush=True)
