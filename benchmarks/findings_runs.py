"""What the scripts behind benchmarks/findings.md and papers.md share: running a study once, and writing tables."""

import argparse
import sys
import time
import tomllib
from tempfile import TemporaryDirectory

import joblib
from evidence import write_section

import metasearch_sim
from metasearch_sim.study import bundled

_TABLES = ("contrasts", "steps", "cohorts", "queries", "searches", "trust", "verdicts", "splits")


def scenario(name):
    """Return a bundled scenario as a dict."""
    return tomllib.loads(bundled.locate(name).read_text(encoding="utf-8"))


def number(value, sign=""):
    return f"{value:{sign},.{3 if abs(value) < 1 else 2 if abs(value) < 100 else 0}f}"


def estimate(mean, low, high):
    return f"{number(mean, '+')} ({number(low, '+')}, {number(high, '+')})"


def measured(contrast):
    """Return the measure and the days of a row of `contrasts`."""
    first, last = contrast["first_step"], contrast["last_step"]
    return f"`{contrast['measure']}`, " + (f"day {last}" if first == last else f"days {first}-{last}")


def write(page, sections, description):
    """Write the sections that the command line names, or all. Each is made by a function of `run`, below."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    parser.add_argument("--cache", help="a folder of finished studies; empty it after a change to the simulator")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        cached = joblib.Memory(given.cache or scratch, verbose=0).cache(run)
        for name in given.sections or sections:
            write_section(page, name, sections[name](cached))


def run(study, changes=None):
    """Return the tables of a scenario, which is given as a dict."""
    start, results = time.process_time(), metasearch_sim.run(study, changes, workers=1)
    print(f"{time.process_time() - start:.0f} s: {study['description']}", file=sys.stderr, flush=True)
    return {name: results[name] for name in _TABLES if name in results}
