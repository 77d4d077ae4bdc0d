"""The figures of benchmarks/opinions.md.

python benchmarks/opinions.py [speed] [slant] [answers]

`speed` needs NDlib. The other two run `robust` on a scenario, and write its table into the page.
"""

import sys
import time

import numpy as np
import plain_mesa
from evidence import write_section

import metasearch_sim

WORLDS, REPLICATES = 30, 2
OPINIONS = {"reading": 0.03, "talk": 0.1, "anchor": 0.02, "confidence": 0.5, "selective": 2}


def cpu(work):
    """Return the CPU seconds that a call takes."""
    start = time.process_time()
    work()
    return time.process_time() - start


def step_times(habits, steps=15):
    """Return the median step with neither, with opinions, and with answers. The models take turns."""
    changes = {}, {"network.friends": 10, "opinions": OPINIONS}, {"broker.answer": {}}
    models = [metasearch_sim.build(plain_mesa.scenario(habits=habits), each) for each in changes]
    return np.median([[cpu(model.step) for model in models] for _ in range(steps + 2)][2:], axis=0)


def against_ndlib(rounds=3):
    """Return users updated per second by us and by NDlib, and the largest difference between the opinions.

    NDlib's rule is x = g·first + (1 - g)·(friends' mean), which leaves the user out of the mean. Where everyone has
    k friends, ours is the same with anchor = g and talk = (1 - g)·(k + 1)/k, which is above what a scenario allows.
    """
    from ndlib.models.ModelConfig import Configuration
    from ndlib.models.opinions import FJModel

    stubbornness, friends = 0.2, 10
    model = metasearch_sim.build(plain_mesa.scenario(), {"network.rewiring": 0, "opinions": {}})
    part = model.population.dynamics[-1]
    rates = {"anchor": stubbornness, "talk": (1 - stubbornness) * (friends + 1) / friends}
    part.params = part.params.model_copy(update=rates)
    theirs, settings = FJModel(model.network), Configuration()
    for user in model.network:
        settings.add_node_configuration("stubbornness", user, stubbornness)
    theirs.set_initial_status(settings)
    theirs.iteration()  # the first only reports the start
    part.opinion[:] = [theirs.status[user] for user in range(len(part.opinion))]
    times = [[cpu(lambda: part.update(None)), cpu(lambda: theirs.iteration(False))] for _ in range(rounds)]
    difference = max(abs(part.opinion[user] - value) for user, value in theirs.status.items())
    return *len(part.opinion) / np.median(times, axis=0), difference


def speed():
    for habits in ("textbook", "web"):
        plain, opinions, answers = step_times(habits)
        print(f"{habits}: {1000 * plain:.0f} ms; opinions {opinions / plain:.2f}x, answers {answers / plain:.2f}x")
    ours, theirs, difference = against_ndlib()
    print(
        f"updates a second: {ours:,.0f} against NDlib's {theirs:,.0f}, {ours / theirs:.0f}x; apart by {difference:.0e}"
    )


def findings(name):
    results = metasearch_sim.robust(name, {"replicates": REPLICATES}, worlds=WORLDS, workers=1)
    lines = ["| Contrast | Measure | Mean (95% interval) | In another world |", "|---|---|---|---|"]
    for row in results.verdicts.iter_rows(named=True):
        print(
            row["sentence"], row["matters_most"], row["held_fixed"], row["arm_mean"], row["baseline_mean"], sep="\n  "
        )
        mean, spread = "{mean:+.3f} ({mean_low:+.3f}, {mean_high:+.3f})", "{predicted_low:+.2f}, {predicted_high:+.2f}"
        lines.append(f"| `{{contrast}}` | `{{measure}}` | {mean} | {spread} |".format(**row))
    print("\n".join(lines))
    write_section("opinions.md", name, "\n".join(lines))
    return results


if __name__ == "__main__":
    for each in sys.argv[1:] or ("speed", "slant", "answers"):
        speed() if each == "speed" else findings(each)
