"""Merging whole runs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import describe
from metasearch_agents.core.registry import Spec, create, lookup, parts_of, resolve
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pool import LEAST_BLOCK, Pool
from metasearch_sim.broker import plugins
from metasearch_sim.formats.clicks import ClickLog
from metasearch_sim.formats.runs import TrecRun, all_queries, in_query_order, in_threads, stack, starts_of
from metasearch_sim.fusion.merge import Merge

DEEPEST_CLICK = 100
_MOST_PADDING = 4


def find_merge(table: Mapping[str, Any]) -> Spec:
    """Return a merge's checked parameters. The broker's merges, slow to import, load only if need be."""
    plugins.load((), ["metasearch_sim.fusion"])
    try:
        return resolve("merge", table)
    except ValueError:
        plugins.load((), plugins.MERGE_PACKAGES)
    try:
        return resolve("merge", table)
    except ValidationError as error:
        raise InputError(f"{table['kind']}: {describe(error)}") from None


def method_names(method: str | Iterable[str] | None) -> list[str]:
    """Return the distinct merges that one text or several name, parted by commas."""
    texts = [method] if isinstance(method, str) else method or ()
    return list(dict.fromkeys(name.strip() for text in texts for name in text.split(",")))


def find_merges(methods: Sequence[str], settings: Iterable[str]) -> list[Spec]:
    """Return the specs of some merges, with each `KEY=VALUE` given to those that have such a key."""
    return list(map(find_merge, share_out(methods, parse_parameters(settings))))


def parse_parameters(settings: Iterable[str]) -> dict[str, Any]:
    """Return the table of parameters that some `KEY=VALUE` texts give."""
    if not settings:
        return {}
    from metasearch_sim.model.scenario.overrides import override, parse_settings

    plugins.load((), plugins.MERGE_PACKAGES)
    # Names of runs often hold dots, and the shell would take away any quotes.
    changes = parse_settings(settings).items()
    return override({}, {re.sub(r"\bweights\.([^'\"]+)$", r"weights.'\1'", key): value for key, value in changes})


def share_out(methods: Sequence[str], parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return each merge's table, with the parameters that it takes. One that none takes goes to all, to be refused."""
    if not parameters:
        return [{"kind": method} for method in methods]
    if parameters.keys() & Spec.model_fields:
        raise InputError("--set takes a merge's own parameters. Choose the merge with --method.")
    plugins.load((), plugins.MERGE_PACKAGES)
    keys = [lookup("merge", str(method)).Params.model_fields for method in methods]
    strays = parameters.keys() - set().union(*keys)
    return [
        {key: value for key, value in parameters.items() if key in own or key in strays} | {"kind": method}
        for method, own in zip(methods, keys, strict=True)
    ]


def merge_runs(
    runs: Mapping[str, TrecRun], specs: Sequence[Spec], depth: int | None, clicks: ClickLog | None = None
) -> list[TrecRun]:
    """Return each merge's run, best first and cut at `depth`. Its queries are those of any run."""
    pure, queries = all(map(is_pure, specs)), all_queries(runs)
    if pure and clicks:
        kind = specs[0].kind
        raise InputError(f"'{kind}' does not learn, so it has no use for clicks. Try rank-secount or adaptive.")
    log = clicks.known("query", queries).first_pages(DEEPEST_CLICK) if clicks else None
    # Pure merges take blocks that stay in the cache and that a pool does not split. Others take all the queries at
    # once, but with nothing to learn, those that are far deeper than the rest can go apart, and pad no others.
    places = LEAST_BLOCK if pure else max(_MOST_PADDING * sum(len(run.docs) for run in runs.values()), LEAST_BLOCK)
    groups = [queries] if log else [in_query_order(block) for block in blocks(runs, queries, places)]
    made = [create("merge", spec) for spec in specs if pure]

    def merged(block: list[str]) -> list[TrecRun]:
        lists, names = stack(runs, block)
        merges, lists = (made, lists) if pure else taught(specs, lists, block, names, log)
        pool = Pool(lists)
        return [merged_run(block, pool, merge.checked_scores(pool), names, depth) for merge in merges]

    parts = in_threads(merged, groups) if pure else map(merged, groups)
    return [joined(own, queries) for own in zip(*parts, strict=True)]


def load_kernels() -> None:
    """Start numba, which takes a third of a second that can be spent while files are being read."""
    Pool(Lists.of(["engine"], np.zeros((1, 1, 1), np.int32)))


def is_pure(spec: Spec) -> bool:
    """Tell whether a merge, and every one that it builds on, needs nothing but one query's lists."""
    return all(lookup("merge", part.kind).pure for part in parts_of(spec))


def learns(spec: Spec) -> bool:
    """Tell whether a merge or one that it builds on has a use for clicks."""
    return any(lookup("merge", part.kind).learns for part in parts_of(spec))


def blocks(runs: Mapping[str, TrecRun], queries: list[str], places: int) -> list[list[str]]:
    """Group queries of like size, so that a group's lists take at most so many places with their padding."""
    longest = np.max([run.spans(queries)[1] for run in runs.values()], axis=0).tolist()
    groups: list[list[str]] = [[]]
    for number in np.argsort(longest, kind="stable").tolist():
        if groups[-1] and (len(groups[-1]) + 1) * len(runs) * longest[number] > places:
            groups.append([])
        groups[-1].append(queries[number])
    return groups


def joined(parts: Sequence[TrecRun], queries: list[str]) -> TrecRun:
    """Return one run, in the order of `queries`, from parts that each hold some of them."""
    run = TrecRun(
        [query for part in parts for query in part],
        starts_of(np.concatenate([np.diff(part.starts) for part in parts])),
        pl.concat([part.docs for part in parts]),
        np.concatenate([part.scores for part in parts]),
    )
    return run if run.queries == queries else run.select(queries)


def taught(
    specs: Sequence[Spec], lists: Lists, queries: Sequence[str], names: pl.Series, log: ClickLog | None = None
) -> tuple[list[Merge], Lists]:
    """Return merges trained on a log as a broker would train them, and the lists dated after the log's last day.

    `lists` and `names` are the `stack` of `queries`, which must include all of the log's.
    """
    from metasearch_agents.core.draws import Draws
    from metasearch_agents.core.taxonomy import Taxonomy
    from metasearch_sim.broker.context import Context
    from metasearch_sim.broker.stages import Control

    users = log.distinct("user") if log else []
    taxonomy, categories = Taxonomy.from_paths(["documents"]), np.ones(len(names), np.int32)
    context = Context(taxonomy, categories, queries, lists.engines, len(users), Draws.root(0), learning=False)
    if log:
        ids = names.to_list()
        log = log.known("doc", ids)
        context.page = int(log.rows["rank"].to_numpy().max())
    merges = [create("merge", spec, context) for spec in specs]
    stages = [stage for merge in merges for stage in merge.walk()]
    for stage in stages:
        if isinstance(stage, Control):
            raise InputError(f"'{stage.params.kind}' needs the truth. Use it in a scenario with a trec world.")
    if log:
        numbers = log.numbered("user", users), log.numbered("query", queries), log.numbered("doc", ids)
        for feedback in log.feedback(lists, *numbers, context.page):
            context.teach(feedback, stages)
            lists = replace(lists, step=feedback.step + 1)
    return merges, lists


def merged_run(queries: Sequence[str], pool: Pool, scores: Floats, names: pl.Series, depth: int | None) -> TrecRun:
    """Return the run that scores for a pool's entries make, given the queries and names of its `stack`."""
    most = int(np.diff(pool.starts).max(initial=0))
    top = pool.top(scores, min(depth or most, most))
    sizes, entries = np.minimum(np.diff(pool.starts), top.shape[1]), top[top >= 0]
    return TrecRun(queries, starts_of(sizes), names.gather(pool.docs.take(entries)), scores.take(entries))
