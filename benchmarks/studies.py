"""The main workload and studies of small runs, side by side with version 0.2.0, and whether their tables agree.

    python benchmarks/studies.py CHECKOUT [REPLICATES]      (left out: 100)

CHECKOUT holds version 0.2.0. Both versions have its users, and the studies are of its `quickstart`. Their times are
of the whole command, with start-up and report. The two versions of `robust` do different runs, so its time is for each.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import plain_mesa
from polars.testing import assert_frame_equal

import metasearch_sim
from metasearch_agents.users.habits import STEADY

HERE = Path(__file__).parents[1]
EARLIER_USERS = [f"--set=users.*.{key}={value}" for key, value in STEADY.items()]
ROUNDS = 5
SHORT, REPEATS = 10, 3
"""A command that takes under `SHORT` seconds is timed `REPEATS` times, and the best counts."""


def environment(checkout: Path) -> dict[str, str]:
    """Return the environment in which Python imports the code of a checkout."""
    packages = os.pathsep.join(str(checkout / name) for name in ("agents", "simulator", "scenarios"))
    return os.environ | {"PYTHONPATH": packages}


def seconds(checkout: Path, out: Path, arguments: list[str]) -> float:
    """Return how long a command takes with the code in a checkout."""
    users = EARLIER_USERS if checkout == HERE else []
    command = [sys.executable, "-m", "metasearch_sim", *arguments, "--out", out, "--force", *users]
    started = time.perf_counter()
    subprocess.run(command, env=environment(checkout), stdout=subprocess.DEVNULL, check=True)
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
    return row(label, *times, differing)


def compare_steps(earlier: Path, habits: str) -> str:
    """Return the main workload's row of the table: the median time of 100,000 searches, as `search.py` takes it."""
    scenarios = {side: plain_mesa.scenario(habits=habits) for side in (earlier, HERE)}
    scenarios[HERE]["users"]["everyone"] |= STEADY

    def printed(side: Path, code: str) -> str:
        command = [sys.executable, "-c", f"import metasearch_sim, search; scenario = {scenarios[side]}; {code}"]
        return subprocess.check_output(command, env=environment(side), cwd=Path(__file__).parent, text=True)

    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, "old"), Path(scratch, "new")]
        for side, out in zip(scenarios, folders, strict=True):
            printed(side, f"metasearch_sim.run(scenario, {{'steps': 5}}, out={str(out)!r})")
        differing = ", ".join(differing_tables(*folders)) or "none"
    rate = "print(search.searches_per_second(scenario))"
    turns = [[1e5 / float(printed(side, rate)) for side in scenarios] for _ in range(ROUNDS)]
    return row(f"The main workload with `{habits}` users, for 100,000 searches", *np.median(turns, axis=0), differing)


def row(label: str, old: float, new: float, differing: str) -> str:
    return f"| {label} | {old:.3g} | {new:.3g} | {old / new:.2f} | {differing} |"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    checkout, replicates = Path(sys.argv[1]).resolve(), sys.argv[2] if sys.argv[2:] else 100
    compare(checkout, "stress", "--search", "--merge=rrf", "--set=steps=4", "--set=replicates=1")  # compiles
    print("| Command | 0.2.0, s | Now, s | Times as fast | Tables that differ |\n|---|---|---|---|---|")
    for habits in "textbook", "web":
        print(compare_steps(checkout, habits), flush=True)
    for own in ["run"], ["run", f"--set=replicates={replicates}"], ["robust"], ["stress", "--search", "--merge=rrf"]:
        print(compare(checkout, *own), flush=True)
