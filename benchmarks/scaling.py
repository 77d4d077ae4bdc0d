"""Time a step with each registered part, at a usual size and at ten times it in each direction.

    python benchmarks/scaling.py [NAME...]

A part is listed under its family, as `merge:rrf`; a NAME picks the rows that contain it. Each row changes one
part of the first row's scenario. A cell is milliseconds per step, and `!` marks more than 12 times the usual.
"""

import sys
import time

import plain_mesa

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.broker import plugins
from metasearch_sim.broker.methods.adaptive.fitter import earlier_fits

USUAL = {"users": 5_000, "documents": 10_000, "queries": 300, "engines": 6, "branching": (4, 4, 5)}
SIZES = {
    "usual": {},
    "users": {"users": 50_000},
    "documents": {"documents": 100_000},
    "queries": {"queries": 3_000},
    "engines": {"engines": 60},
    "nodes": {"branching": (10, 10, 9)},
}
EXPERTS = {"experts.some": {"kind": "curator", "count": 10}}
NEEDS = {
    "personaliser:wish-list": EXPERTS,
    "personaliser:yoda": EXPERTS,
    "personaliser:fair-exposure": {"publishers.sites": {}},
    "personaliser:subsidy": {"publishers.sites": {}},
    "event:set": {"events.set.broker.merge.b": 0.5},
    "event:slant": {"opinions": {}},
    "event:shift": {"events.shift.interests": "niche"},
}


def rows():
    """Yield each part's name and the keys that switch it on."""
    plugins.load()
    yield "default", {}
    yield from ((f"habits:{name}", {"users.*.habits": name}) for name in ("web", "tasks"))
    yield "users:leave", {"users.*.leave": 0.3}
    yield from ((f"publisher:{name}", {"publishers.sites.kind": name}) for name in sorted(REGISTRY["publisher"]))
    yield "users:drift", {"users.*.drift": 0.05, "users.*.anchor": 0.01}
    yield "users:boredom", {"users.*.boredom": 0.1}
    for name in sorted(REGISTRY["drift_rule"]):
        yield f"drift_rule:{name}", {"users.*.drift": 0.05, "users.*.drift_rule": name}
    yield "opinions", {"opinions": {"reading": 0.03, "talk": 0.1, "selective": 2}, "network": {}}
    yield "answers", {"broker.answer": {}}
    for name in sorted(REGISTRY["routing"]):
        yield f"routing:{name}", {"brokers": {"a": {}, "b": {}}, "routing.kind": name}
    for family, key in (("merge", "broker.merge"), ("selector", "broker.select"), ("clicks", "users.*.clicks")):
        yield from ((f"{family}:{name}", {key: name}) for name in sorted(REGISTRY[family]))
    for family, key in (("personaliser", "broker.personalise"), ("measure", "measures"), ("event", "events")):
        for name, cls in sorted(REGISTRY[family].items()):
            if not getattr(cls, "default", False):
                yield f"{family}:{name}", {f"{key}.{name}": {}}
    for name in sorted(REGISTRY["expert"]):
        yield (f"expert:{name}", {"experts.some": {"kind": name, "count": 10}, "broker.personalise.wish-list": {}})


def milliseconds(sizes, keys, steps=6):
    earlier_fits.cache_clear()
    model = metasearch_sim.build(plain_mesa.scenario(**USUAL | sizes), keys)
    model.step()
    model.step()
    start = time.perf_counter()
    for _ in range(steps):
        model.step()
    elapsed = time.perf_counter() - start
    model.close()
    return 1000 * elapsed / steps


def show_header(unit):
    print(f"{f'{unit}, with 10 times the':32}" + "".join(f"{size:>11}" for size in SIZES))


def show_row(name, times):
    cells = (f"{each:10.1f}{'!' if each > 12 * times[0] else ' '}" for each in times)
    print(f"{name:33}" + "".join(cells), flush=True)


def main(*wanted):
    show_header("ms per step")
    for name, keys in rows():
        if wanted and not any(each in name for each in wanted):
            continue
        keys = keys | NEEDS.get(name, {})
        milliseconds({}, keys)  # compiles
        show_row(name, [milliseconds(sizes, keys) for sizes in SIZES.values()])


if __name__ == "__main__":
    main(*sys.argv[1:])
