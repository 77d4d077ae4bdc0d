"""The methods section, written from a manifest."""

import json
from collections.abc import Collection, Container, Iterator, Mapping
from typing import Any

from metasearch_sim.model.scenario.overrides import Key, leaves
from metasearch_sim.reporting.contrasts import definition
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.findings import changes
from metasearch_sim.reporting.latex import escaped
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.wording import counted, listed, named
from metasearch_sim.study.parts import brokers_of, layers

Tree = Mapping[str, Any]

_HOLM = (
    "Holm, “A simple sequentially rejective multiple test procedure”, Scandinavian Journal of Statistics 6(2), 1979."
)
_EXPLAINED = ("clicks", "selector", "merge", "personaliser")
_NOUNS = {"clicks": "click model", "selector": "engine selector"}
_MOST_ENTRIES = 12
"""Of arms, of contrasts, and of each kind of agent."""
_LONGEST_VALUE = 200


def methods(runs: Runs) -> str:
    """Return LaTeX paragraphs on the first arm, on what was compared and how, and on the parts, with their sources."""
    cited: dict[str, str] = {}

    def cite(*sources: str) -> str:
        keys = [cited.setdefault(source, f"metasearch{len(cited) + 1}") for source in sources]
        return rf"~\cite{{{','.join(keys)}}}" if keys else ""

    analysed = dict.fromkeys([runs.measure, *(row["measure"] for row in runs.contrasts), "ndcg"])
    analysis = [escaped(sentence) for sentence in (*_analysis(runs), *_contrasts(runs), *runs.defined(analysed))]
    if any(row["p"] is not None for row in runs.contrasts):
        analysis.append(f"The p-values of all contrasts were corrected together by Holm's method{cite(_HOLM)}.")
    parts, plug_ins = [], runs.results.manifest.get("code", ())
    for key, part in runs.parts.items():
        family, _, name = key.partition(" ")
        if family == "measure":
            if not _may_be_analysed(key, analysed, runs):
                continue
            specs = runs.scenario(0, runs.arms[0])["measures"].values()
            own = (_part(spec) for spec in specs if spec["kind"] == name and spec["enabled"])
            parts += [escaped(f"We used the measure {words}.") for words in own if words != named(name)]
        subject = escaped(f"The {_NOUNS.get(family, family)} {named(name)}")
        if part["summary"] and (family in _EXPLAINED or key in plug_ins):
            parts.append(f"{subject}{cite(*part['sources'])}: {escaped(part['summary'].replace('`', ''))}")
        elif part["sources"]:
            parts.append(f"{subject} follows{cite(*part['sources'])}.")
    settings, varied = map(escaped, _first_arm(runs)), map(escaped, (*_other_arms(runs), *changes(runs)))
    paragraphs = list(filter(None, map("\n".join, (settings, varied, analysis, parts))))
    if cited:
        items = "".join(f"\\bibitem{{{key}}} {escaped(source)}\n" for source, key in cited.items())
        paragraphs.append(f"\\begin{{thebibliography}}{{99}}\n{items}\\end{{thebibliography}}")
    return "\n\n".join(paragraphs)


def _may_be_analysed(measure: str, columns: Collection[str], runs: Runs) -> bool:
    """Say whether a measure wrote any of some columns. One that declares none may have written an undeclared one."""
    declared = {key: part.get("columns", {}).get("steps", {}) for key, part in runs.parts.items()}
    if declared[measure] or measure not in runs.results.manifest.get("code", ()):
        return any(name in declared[measure] for name in columns)
    return bool(set(columns).difference(*declared.values()))


def _first_arm(runs: Runs) -> Iterator[str]:
    """Yield sentences with every setting of the world, the agents and the broker."""
    manifest, scenario = runs.results.manifest, runs.scenario(0, runs.arms[0])
    where = [f"the first arm, {named(runs.arms[0])}"] * (len(runs.arms) > 1)
    where += [f"the sweep's first point ({runs.in_words(runs.points[0])})"] * bool(runs.points[0])
    yield (
        f"We simulated {counted(scenario['steps'], 'day')} of meta-search, one day to a step, with the agent-based "
        f"simulator metasearch-sim {manifest['versions']['metasearch-sim']}."
    )
    if where:
        yield f"These settings are those of {', at '.join(where)}."
    yield f"The world of documents and queries was {_part(scenario['world'])}."
    yield from _first_few(_cohorts(scenario["users"]), "cohort")
    parts = [*scenario.get("dynamics", {}).values(), scenario.get("opinions")]
    if dynamics := [_part(each) for each in parts if each and each["enabled"]]:
        yield f"Overnight, users also changed by {listed(dynamics)}."
    for noun in ("engine", "expert", "publisher"):
        groups = [
            f"The group {named(name)} had {counted(each['count'], noun)} of the kind {kind}."
            for name, each in scenario.get(f"{noun}s", {}).items()
            if each["enabled"] and (kind := _part(each | {"slant": each.get("slant") or None}, omit="count"))
        ]
        yield from _first_few(groups, f"{noun} group")
    for name, broker in brokers_of(scenario).items():
        yield _broker(f"The broker {named(name)}" if scenario.get("brokers") else "The broker", dict(broker))
    if scenario.get("brokers"):
        yield f"Searches were routed among the brokers by {_part(scenario['routing'])}."


def _broker(subject: str, broker: dict[str, Any]) -> str:
    """Return a sentence with every setting of one broker."""
    stages = [_part(each) for each in broker.pop("personalise").values() if each["enabled"]]
    return (
        f"{subject} chose engines by {_part(broker.pop('select')) or named('all')}, "
        f"asked each for {counted(broker.pop('depth'), 'result')}, "
        f"merged them by {_part(broker.pop('merge')) or named('rrf')}, "
        + (f"personalised them by {listed(stages)}, " if stages else "")
        + f"and showed {broker.pop('page')} on a page. Its other settings were {_settings(_given(broker))}."
    )


def _cohorts(users: Tree) -> list[str]:
    """Return a sentence for each cohort that has users: the first in full, and the others as they differ from it."""
    cohorts = {name: cohort for name, cohort in users.items() if cohort["count"]}
    sentences, first = [], next(iter(cohorts), "")
    for name, cohort in cohorts.items():
        own = {key: value for key, value in cohort.items() if key != "count"}
        if name == first:
            how = f"with {_settings(_given(own))}"
        else:
            differing = {key: value for key, value in own.items() if value != cohorts[first][key]}
            how = f"like those of {named(first)}" + f" but for {_settings(differing)}" * bool(differing)
        sentences.append(f"The cohort {named(name)} had {counted(cohort['count'], 'user')}, {how}.")
    return sentences


def _other_arms(runs: Runs) -> list[str]:
    """Return a sentence on how each later arm differs from the first."""
    first, *others = runs.arms
    before, sentences = dict(leaves(runs.scenario(0, first))), []
    for arm in others:
        after = dict(leaves(runs.scenario(0, arm)))
        added, gone = _only_in(after, before), _only_in(before, after)
        tables = {key[:end] for key in after for end in range(len(key))}
        gone += [key for key in before if _is_dropped_entry(key, before, after, tables)]
        implied = {(*part, "enabled") for part in added if after.get((*part, "enabled"))}
        implied |= {(*part, "kind") for part in added if after.get((*part, "kind")) == part[-1]}
        differing = {
            ".".join(key): value for key, value in after.items() if before.get(key) != value and key not in implied
        }
        said = [f"added {'.'.join(part)}" for part in added] + [f"left out {'.'.join(part)}" for part in gone]
        said += [f"set {_settings(differing)}"] * bool(differing)
        sentences.append(f"Compared with {named(first)}, the arm {named(arm)} {listed(said or ['changed nothing'])}.")
    return _first_few(sentences, "arm")


def _only_in(keys: Mapping[Key, Any], others: Mapping[Key, Any]) -> list[Key]:
    """Return the parts among some keys that the others lack."""
    parts = [key[:-1] for key in keys if key[-1] == "kind" and key not in others]
    return [part for part in parts if part[:-1] not in parts]


def _is_dropped_entry(key: Key, before: Container[Key], after: Container[Key], tables: Container[Key]) -> bool:
    """Say whether a key has left a plain table that is still there, such as a cohort's interests."""
    return key not in after and key not in tables and key[:-1] in tables and (*key[:-1], "kind") not in before


def _contrasts(runs: Runs) -> list[str]:
    """Return a sentence that defines each contrast."""
    by_name = {row["contrast"]: row for row in runs.contrasts}
    return _first_few([definition(runs, row) for row in by_name.values()], "contrast")


def _analysis(runs: Runs) -> Iterator[str]:
    manifest, summary = runs.results.manifest, runs.results.summary
    replicates = runs.scenario(0, runs.arms[0])["replicates"]
    yield (
        f"Each arm was run in {counted(replicates, 'replicate')}, from the seed {manifest['seed']}."
        + " Within a replicate, the arms used common random numbers, so their differences are paired."
        * (len(runs.arms) > 1)
    )
    if not manifest["finished"]:
        done = summary.get("runs", {}).get("finished", 0)
        yield f"Only {done} of the {manifest['runs']} runs finished, and only those were analysed."
    yield f"The primary measure was {named(runs.measure)}, averaged over {runs.window}."
    if overs := dict.fromkeys(row["over"] for row in runs.contrasts if row["over"]):
        yield f"Differences have 95% t intervals over {' or '.join(overs)}."
    yield from presenter(runs.results).methods(runs)
    if any(row.get("margin") for row in runs.contrasts):
        yield "Equivalence within a margin was tested by two one-sided tests."


def _first_few(sentences: list[str], noun: str) -> list[str]:
    rest = len(sentences) - _MOST_ENTRIES
    return sentences[:_MOST_ENTRIES] + [f"The manifest gives {counted(rest, f'more {noun}')}."] * (rest > 0)


def _part(spec: Tree, omit: str = "") -> str:
    """Return a part's name with its parameters, and then those of the parts that it builds on."""
    words = []
    for layer in layers(spec):
        own = _given({key: value for key, value in layer.items() if key not in ("kind", "enabled", "base", omit)})
        words.append(named(layer["kind"]) + f" ({_settings(own)})" * bool(own))
    return " over ".join(words)


def _given(values: Tree) -> Tree:
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def _settings(values: Tree) -> str:
    """Return `key = value, key = value`. A value that is a part is written as one."""
    said = []
    for key, value in values.items():
        if isinstance(value, Mapping) and "kind" in value:
            said.append(f"{key} = {_part(value) or 'none'}")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            said.append(f"{key} = {text}" if len(text) <= _LONGEST_VALUE else f"{key} as in the manifest")
    return ", ".join(said)
