"""What 1,000 publishers of each strategy add to a step, on `quickstart` and on the main benchmark's scenario.

python benchmarks/publishers.py [quickstart | main]...

A cell is the mean CPU time of a step, the days of decision included. The goal is at most twice that with none.
"""

import sys
import time

import plain_mesa

import metasearch_sim

SCENARIOS = {"quickstart": "quickstart", "main": plain_mesa.scenario()}
STRATEGIES = ("steady", "imitate", "sensationalise", "withdraw")


def milliseconds(scenario, steps=20):
    """Return the mean step with no publishers, and with each strategy. The models take turns, so noise hits all."""
    changes = [{}, *({"publishers.sites": {"kind": kind, "count": 1000}} for kind in STRATEGIES)]
    times = {metasearch_sim.build(scenario, each): 0.0 for each in changes}
    for step in range(-2, steps):  # the first two fill the engines' caches
        for model in times:
            start = time.process_time()
            model.step()
            times[model] += (time.process_time() - start) * (step >= 0)
    for model in times:
        model.close()
    return [1000 * total / steps for total in times.values()]


if __name__ == "__main__":
    milliseconds("quickstart", steps=10)  # compiles
    print(f"{'ms per step':12}{'none':>8}" + "".join(f"{kind:>20}" for kind in STRATEGIES))
    for name in sys.argv[1:] or SCENARIOS:
        none, *others = milliseconds(SCENARIOS[name])
        print(f"{name:12}{none:8.1f}" + "".join(f"{each:12.1f} ({each / none:.2f}x)" for each in others), flush=True)
