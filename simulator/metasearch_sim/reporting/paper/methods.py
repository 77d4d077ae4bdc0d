"""The methods section, written from a manifest."""

from collections.abc import Collection, Iterator
from typing import Any

from metasearch_sim.reporting.arms import Tree, about, difference, given, part_in_words, settings_in_words
from metasearch_sim.reporting.contrasts import definition
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.findings import changes
from metasearch_sim.reporting.latex import escaped
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.wording import counted, listed, named
from metasearch_sim.study.parts import brokers_of

_HOLM = (
    "Holm, “A simple sequentially rejective multiple test procedure”, Scandinavian Journal of Statistics 6(2), 1979."
)
_EXPLAINED = ("clicks", "selector", "merge", "personaliser")
_NOUNS = {"clicks": "click model", "selector": "engine selector"}
_MOST_ENTRIES = 12
"""Of arms, of contrasts, and of each kind of agent."""


def methods(runs: Runs) -> str:
    """Return LaTeX paragraphs on the first arm, on what was compared and how, and on the parts, with their sources."""
    cited: dict[str, str] = {}

    def cite(*sources: str) -> str:
        keys = [cited.setdefault(source, f"metasearch{len(cited) + 1}") for source in sources]
        return rf"~\cite{{{','.join(keys)}}}" if keys else ""

    analysed = dict.fromkeys([runs.measure, *(row["measure"] for row in runs.contrasts), "ndcg"])
    columns = {name: runs.column(name) for name in analysed}
    defined = [f"{named(name)} stands for {own.title}: {own.meaning}" for name, own in columns.items() if own.meaning]
    contrasts = [definition(runs, row) for row in {row["contrast"]: row for row in runs.contrasts}.values()]
    analysis = [escaped(sentence) for sentence in (*_analysis(runs), *_first_few(contrasts, "contrast"), *defined)]
    if any(row["p"] is not None for row in runs.contrasts):
        analysis.append(f"The p-values of all contrasts were corrected together by Holm's method{cite(_HOLM)}.")
    parts, plug_ins = [], runs.results.manifest.get("code", ())
    for key, part in runs.parts.items():
        family, _, name = key.partition(" ")
        if family == "measure":
            if not _may_be_analysed(key, analysed, runs):
                continue
            specs = runs.scenario(0, runs.arms[0])["measures"].values()
            own = (part_in_words(spec) for spec in specs if spec["kind"] == name and spec["enabled"])
            parts += [escaped(f"We used the measure {words}.") for words in own if words != named(name)]
        subject = escaped(f"The {_NOUNS.get(family, family)} {named(name)}")
        if part["summary"] and (family in _EXPLAINED or key in plug_ins):
            parts.append(f"{subject}{cite(*part['sources'])}: {escaped(part['summary'].replace('`', ''))}")
        elif part["sources"]:
            parts.append(f"{subject} follows{cite(*part['sources'])}.")
    settings, varied = map(escaped, _first_arm(runs)), map(escaped, (*_arms(runs), *changes(runs)))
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
    yield f"The world of documents and queries was {part_in_words(scenario['world'])}."
    yield from _first_few(_cohorts(scenario["users"]), "cohort")
    parts = [*scenario.get("dynamics", {}).values(), scenario.get("opinions")]
    if dynamics := [part_in_words(each) for each in parts if each and each["enabled"]]:
        yield f"Overnight, users also changed by {listed(dynamics)}."
    for noun in ("engine", "expert", "publisher"):
        groups = [
            f"The group {named(name)} had {counted(each['count'], noun)} of the kind {kind}."
            for name, each in scenario.get(f"{noun}s", {}).items()
            if each["enabled"] and (kind := part_in_words(each | {"slant": each.get("slant") or None}, omit="count"))
        ]
        yield from _first_few(groups, f"{noun} group")
    for name, broker in brokers_of(scenario).items():
        yield _broker(f"The broker {named(name)}" if scenario.get("brokers") else "The broker", dict(broker))
    if scenario.get("brokers"):
        yield f"Searches were routed among the brokers by {part_in_words(scenario['routing'])}."


def _broker(subject: str, broker: dict[str, Any]) -> str:
    """Return a sentence with every setting of one broker."""
    stages = [part_in_words(each) for each in broker.pop("personalise").values() if each["enabled"]]
    return (
        f"{subject} chose engines by {part_in_words(broker.pop('select')) or named('all')}, "
        f"asked each for {counted(broker.pop('depth'), 'result')}, "
        f"merged them by {part_in_words(broker.pop('merge')) or named('rrf')}, "
        + (f"personalised them by {listed(stages)}, " if stages else "")
        + f"and showed {broker.pop('page')} on a page. Its other settings were {settings_in_words(given(broker))}."
    )


def _cohorts(users: Tree) -> list[str]:
    """Return a sentence for each cohort that has users: the first in full, and the others as they differ from it."""
    cohorts = {name: cohort for name, cohort in users.items() if cohort["count"]}
    sentences, first = [], next(iter(cohorts), "")
    for name, cohort in cohorts.items():
        own = {key: value for key, value in cohort.items() if key != "count"}
        if name == first:
            how = f"with {settings_in_words(given(own))}"
        else:
            differing = {key: value for key, value in own.items() if value != cohorts[first][key]}
            how = f"like those of {named(first)}" + f" but for {settings_in_words(differing)}" * bool(differing)
        sentences.append(f"The cohort {named(name)} had {counted(cohort['count'], 'user')}, {how}.")
    return sentences


def _arms(runs: Runs) -> list[str]:
    """Return what the scenario says of each arm, and how each later arm differs from the first."""
    sentences = []
    for arm in runs.arms:
        said = [f"The arm {named(arm)}: {about(runs, arm)}"] * bool(about(runs, arm))
        said += [difference(runs, arm)] * (arm != runs.arms[0])
        sentences += [" ".join(said)] * bool(said)
    return _first_few(sentences, "arm")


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
    if "tests" in runs.results:
        yield (
            "In each replicate of an online test, each broker was compared with the first by a t test of its clicks "
            "or, if interleaved, its wins per search, with users as the independent units."
        )
    yield from presenter(runs.results).methods(runs)
    if any(row.get("margin") for row in runs.contrasts):
        yield "Equivalence within a margin was tested by two one-sided tests."


def _first_few(sentences: list[str], noun: str) -> list[str]:
    rest = len(sentences) - _MOST_ENTRIES
    return sentences[:_MOST_ENTRIES] + [f"The manifest gives {counted(rest, f'more {noun}')}."] * (rest > 0)
