"""The main benchmark: searches per second against the plain Mesa model, side by side.

python benchmarks/search.py [USERS]
"""

import statistics
import sys
import time

import plain_mesa

import metasearch_sim


def searches_per_second(scenario, steps=30):
    """Time whole steps with default logging, after three that load the kernels and fill the engines' lists."""
    model = metasearch_sim.build(scenario)
    for _ in range(3):
        model.step()
    start, searches = time.perf_counter(), 0
    for _ in range(steps):
        model.step()
        searches += model.log.latest["searches"]
    model.log.take()
    elapsed = time.perf_counter() - start
    model.close()
    return searches / elapsed


def main(users=100_000, rounds=3):
    """The sides take turns, so that a change in the machine's speed hits them all."""
    rates = {"plain Mesa": [], "textbook": [], "web": []}
    for _ in range(rounds):
        rates["plain Mesa"].append(plain_mesa.searches_per_second(users=users))
        for habits in ("textbook", "web"):
            rates[habits].append(searches_per_second(plain_mesa.scenario(users, habits=habits)))
    print(f"| {users:,} users | Searches a second | Times plain Mesa | Range over {rounds} rounds |\n|---|---|---|---|")
    for name, own in rates.items():
        ratios = [ours / plain for ours, plain in zip(own, rates["plain Mesa"], strict=True)]
        middle, span = statistics.median(ratios), f"{min(ratios):.0f} to {max(ratios):.0f}"
        print(f"| {name} | {statistics.median(own):,.0f} | {middle:.0f} | {span} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
