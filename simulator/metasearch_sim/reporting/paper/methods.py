"""The methods section, written from a manifest."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from metasearch_sim.reporting.findings import design
from metasearch_sim.reporting.latex import escaped
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.wording import counted, listed, named, steps_in_words
from metasearch_sim.scenario.overrides import Key, leaves
from metasearch_sim.study.parts import layers

Table = Mapping[str, Any]

_HOLM = (
    "Holm, “A simple sequentially rejective multiple test procedure”, Scandinavian Journal of Statistics 6(2), 1979."
)
_EXPLAINED = ("clicks", "selector", "merge", "personaliser")
_NOUNS = {"clicks": "click model", "selector": "engine selector"}
_COHORT_KEYS = ("habits", "interests", "drift", "anchor", "boredom")
_MOST_ARMS = 12
_MOST_KEYS = 8


def methods(runs: Runs) -> str:
    """Return LaTeX paragraphs on the baseline, on what was compared and how, and on the parts, with their sources."""
    cited: dict[str, str] = {}

    def cite(*sources: str) -> str:
        keys = [cited.setdefault(source, f"metasearch{len(cited) + 1}") for source in sources]
        return rf"~\cite{{{','.join(keys)}}}" if keys else ""

    compared = [escaped(sentence) for sentence in (*_arms(runs), *design(runs), *_analysis(runs))]
    if any(row["p"] is not None for row in runs.results.summary.get("contrasts", [])):
        compared.append(f"The p-values of all contrasts were corrected together by Holm's method{cite(_HOLM)}.")
    parts = []
    for key, part in runs.parts.items():
        family, _, name = key.partition(" ")
        subject = escaped(f"The {_NOUNS.get(family, family)} {named(name)}")
        if family in _EXPLAINED and part["summary"]:
            parts.append(f"{subject}{cite(*part['sources'])}: {escaped(part['summary'].replace('`', ''))}")
        elif part["sources"]:
            parts.append(f"{subject} follows{cite(*part['sources'])}.")
    paragraphs = ["\n".join(each) for each in (map(escaped, _baseline(runs)), compared, parts)]
    if cited:
        items = "".join(f"\\bibitem{{{key}}} {escaped(source)}\n" for source, key in cited.items())
        paragraphs.append(f"\\begin{{thebibliography}}{{99}}\n{items}\\end{{thebibliography}}")
    return "\n\n".join(paragraphs)


def _baseline(runs: Runs) -> Iterator[str]:
    manifest, scenario = runs.results.manifest, runs.scenario(0, runs.arms[0])
    broker = scenario["broker"]
    where = [f"the baseline arm, {named(runs.arms[0])}"] * (len(runs.arms) > 1)
    where += [f"the sweep's first point ({runs.in_words(runs.points[0])})"] * bool(runs.points[0])
    yield (
        f"We simulated {counted(scenario['steps'], 'day')} of meta-search, one day to a step, with the agent-based "
        f"simulator metasearch-sim {manifest['versions']['metasearch-sim']}."
    )
    if where:
        yield f"These settings are those of {', at '.join(where)}."
    yield f"The world of documents and queries was {_part(scenario['world'])}."
    cohorts = [
        f"{named(name)} ({counted(cohort['count'], 'user')}, with the click model {named(cohort['clicks']['kind'])}, "
        f"{_settings({key: cohort[key] for key in _COHORT_KEYS if cohort.get(key)})})"
        for name, cohort in scenario["users"].items()
        if cohort["count"]
    ]
    yield f"The users formed {counted(len(cohorts), 'cohort')}: {listed(cohorts)}."
    for noun in ("engine", "expert"):
        kinds: Counter[str] = Counter()
        for each in scenario[f"{noun}s"].values():
            kinds[each["kind"]] += each["count"] * each["enabled"]
        if agents := [f"{counted(count, noun)} of the kind {named(kind)}" for kind, count in kinds.items() if count]:
            yield f"The broker drew on {listed(agents)}."
    stages = [_part(each) for each in broker["personalise"].values() if each["enabled"]]
    yield (
        f"It chose engines by {_part(broker['select'], 'all')}, asked each for {counted(broker['depth'], 'result')}, "
        f"merged them by {_part(broker['merge'], 'rrf')}, "
        + (f"personalised them by {listed(stages)}, " if stages else "")
        + f"and showed {broker['page']} on a page."
    )


def _arms(runs: Runs) -> Iterator[str]:
    baseline, *others = runs.arms
    before = dict(leaves(runs.scenario(0, baseline)))
    for arm in others[:_MOST_ARMS]:
        after = dict(leaves(runs.scenario(0, arm)))
        added, gone = (_only_in(*sides) for sides in ((after, before), (before, after)))
        implied = {(*part, "enabled") for part in added if after.get((*part, "enabled"))}
        implied |= {(*part, "kind") for part in added if after[*part, "kind"] == part[-1]}
        changes = {
            ".".join(key): value for key, value in after.items() if before.get(key) != value and key not in implied
        }
        said = [f"added {'.'.join(part)}" for part in added] + [f"left out {'.'.join(part)}" for part in gone]
        said += [f"set {_settings(changes)}"] * bool(changes)
        yield f"The arm {named(arm)} {listed(said or ['had the same settings'])}."
    if len(others) > _MOST_ARMS:
        yield f"The manifest gives the other {counted(len(others) - _MOST_ARMS, 'arm')}."


def _only_in(keys: Mapping[Key, Any], others: Mapping[Key, Any]) -> list[Key]:
    """Return the parts among some keys that the others lack."""
    parts = [key[:-1] for key in keys if key[-1] == "kind" and key not in others]
    return [part for part in parts if part[:-1] not in parts]


def _analysis(runs: Runs) -> Iterator[str]:
    manifest, summary = runs.results.manifest, runs.results.summary
    replicates = runs.scenario(0, runs.arms[0])["replicates"]
    yield (
        f"Each arm was run in {counted(replicates, 'replicate')}, from the seed {manifest['seed']}."
        + " Within a replicate, the arms shared their random draws, so their differences are paired."
        * (len(runs.arms) > 1)
    )
    if not manifest["finished"]:
        done = summary.get("runs", {}).get("finished", 0)
        yield f"Only {done} of the {manifest['runs']} runs finished, and only those were analysed."
    if len(windows := {tuple(row["window"]) for row in summary.get("figures", [])}) == 1:
        yield f"The primary measure was {runs.measure}, averaged over {steps_in_words(*min(windows))}."
    if overs := dict.fromkeys(row["over"] for row in summary.get("contrasts", []) if row["over"]):
        yield f"Differences have 95% t intervals over {' or '.join(overs)}."
    if "robust" in runs.results:
        varied = runs.results["worlds"]["assumption"].unique(maintain_order=True)
        yield f"Each contrast was run again with other plausible values of these assumptions: {', '.join(varied)}."
    if any(row.get("margin") for row in summary.get("contrasts", [])):
        yield "Equivalence within a margin was tested by two one-sided tests."


def _part(spec: Table, plainest: str = "") -> str:
    """Name a part with its parameters, and then those that it builds on."""
    words = []
    for layer in layers(spec):
        own = {key: value for key, value in layer.items() if key not in ("kind", "enabled", "base")}
        words.append(named(layer["kind"]) + (f" ({settings})" if (settings := _settings(own)) else ""))
    return " over ".join(words) or named(plainest)


def _settings(values: Table) -> str:
    said = [
        f"{key} = {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
        if value not in (None, [], {})
    ]
    return ", ".join(said[:_MOST_KEYS]) + ", and others as in the manifest" * (len(said) > _MOST_KEYS)
