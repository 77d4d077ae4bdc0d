"""All four published systems at once, against the plain Mesa model, which has only two parts of them.

python benchmarks/everything.py [USERS]

The world, users and engines are the main benchmark's; the experts and the broker are those of `everything`.
"""

import sys
import tomllib

import plain_mesa
from search import searches_per_second

from metasearch_sim.study.bundled import locate


def main(users=100_000):
    bundled = tomllib.loads(locate("everything").read_text(encoding="utf-8"))
    scenario = plain_mesa.scenario(users) | {key: bundled[key] for key in ("experts", "broker")}
    ours = searches_per_second(scenario, steps=60)  # long enough for every profile to be learned several times
    plain = plain_mesa.searches_per_second(users=users)
    print(f"{users:,} users: ours {ours:,.0f} searches/s, plain Mesa {plain:,.0f}: {ours / plain:.0f} times")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
