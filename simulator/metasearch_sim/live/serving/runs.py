"""`search --queries`, which puts a file of queries to each engine alone, and writes a run for each."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_agents.engines.agent import TextEngine
from metasearch_agents.messages.lists import NO_DOC, Batch, Reply, Status
from metasearch_sim.formats.overwriting import check_output
from metasearch_sim.formats.queries import read_named_queries
from metasearch_sim.formats.run_writer import write_run
from metasearch_sim.formats.runs import Given, TrecRun, listed, starts_of
from metasearch_sim.formats.trec import run_file
from metasearch_sim.live.remote.catalogue import is_url, normalise
from metasearch_sim.live.remote.engine import HttpEngine
from metasearch_sim.live.remote.recording import TABLE, write_recording
from metasearch_sim.model.background import wait_for
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.results.folder import MANIFEST
from metasearch_sim.study.servers import grant

RECORDING = ".recording"
"""Where the servers' replies lie in a folder of runs. It is hidden so that `runs/*` names only runs."""


class Hits(NamedTuple):
    """One engine's (document, score) pairs for one query, best first, and why any may be missing."""

    results: list[tuple[str, float]]
    problem: str = ""
    unranked: bool = False


def write_runs(
    scenario: Scenario, source: Path, folder: Path, live: bool = False, replay: Path | None = None, force: bool = False
) -> tuple[list[str], bool]:
    """Write each engine's run of the queries in `source`. Return what to tell the user, and whether all are whole."""
    if replay is not None and (replay / RECORDING).is_dir():
        replay /= RECORDING
    access, queries = grant([scenario], live, replay).for_run({"replicate": 1}), read_named_queries(source)
    paths = {name: folder / run_file(name) for name in scenario.engine_names}
    if len({name.casefold() for name in paths}) < len(paths):
        raise InputError("two engines' names differ only in case, so their runs may be one file. Rename one.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in (*paths.values(), *(folder.glob(f"{RECORDING}/{MANIFEST}") if access.network else ())):
        check_output(path, inputs=[source], force=force)

    model = MetaSearchModel(scenario, 1, access)
    engines = {engine.name: engine for engine in model.engines if engine.name in paths}
    listings = dict(zip(engines, wait_for(_ask_all(list(engines.values()), queries)), strict=True))
    ascending = [name for name, engine in engines.items() if _ascends(engine)]
    lines, spellings = [], dict[str, str]()
    if access.network and any(each.results for own in listings.values() for each in own):
        write_recording(folder / RECORDING, model.log.take()[TABLE], scenario, ascending)
        lines.append(f"The servers' replies are recorded. To use them again, give --replay {folder / RECORDING}")
    for name, own in listings.items():
        run = _run(list(queries), own, "ascending" if name in ascending else "descending", spellings)
        if len(run.docs):
            write_run(run, paths[name], f"search-{run.given}")
            kind = {"ascending": ", with its distances negated", "ranks": ", without scores"}.get(run.given, "")
            found = f"{len(run.firsts()):,} of {len(run):,} queries, to depth {scenario.broker.depth}"
            lines.append(f"{paths[name]} has results for {found}{kind}.")
            if replay and run.given == "descending" and isinstance(engines[name], HttpEngine) and run.scores.max() < 0:
                lines.append("  If these are negated distances, give a merge that is tuned on them negated ones too.")
        else:
            lines.append(
                f"{name} gave no results, so {paths[name]} was {'kept' if paths[name].exists() else 'not made'}."
            )
        if failed := {query: each.problem for query, each in zip(queries, own, strict=True) if each.problem}:
            lines.append(f"  It failed on {listed(failed)}. The first reason: {next(iter(failed.values()))}")
    whole = all(
        any(each.results for each in own) and not any(each.problem for each in own) for own in listings.values()
    )
    advice = "A missing list scores 0, and `tune` would hold it against the engine. Mend the cause, and add --force."
    return lines + [advice] * (not whole), whole


async def _ask_all(engines: Sequence[Any], queries: dict[str, str]) -> list[list[Hits]]:
    try:
        asking = ((_from_server if isinstance(each, HttpEngine) else _from_world)(each, queries) for each in engines)
        return await asyncio.gather(*asking)
    finally:
        for engine in engines:
            await engine.close()


async def _from_server(engine: HttpEngine, queries: dict[str, str]) -> list[Hits]:
    """Return a server's lists, with the results that the world lacks too."""
    texts = list(dict.fromkeys(queries.values()))
    listings = {}
    for text, (outcome, names) in zip(texts, await engine.ask_texts(texts), strict=True):
        sign = -1 if engine.ascending and len(names) == 1 else 1  # a lone score could not be seen to be a distance
        results = [(name, sign * hit.score) for name, hit in zip(names, outcome.hits, strict=True) if name]
        unfit = "a result was left out, as it holds the key, or its id cannot be written." * (not all(names))
        listings[text] = Hits(results, unfit if outcome.good else outcome.problem)
    return [listings[text] for text in queries.values()]


async def _from_world(engine: Any, queries: dict[str, str]) -> list[Hits]:
    """Return a simulated engine's lists. Unless it reads text, it knows a query by the world's text or name for it."""
    world, settings = engine.world, engine.model.config.broker
    if isinstance(engine, TextEngine):
        lists = engine.retrieve(list(queries.values()), settings.depth)
        reply = Reply(*lists, np.full(len(queries), Status.OK), np.zeros(len(queries)))
    else:
        known = {text: number for number, text in enumerate(world.queries.texts)}
        numbers = {query: known.get(text, known.get(query)) for query, text in queries.items()}
        if strangers := [queries[query] for query, number in numbers.items() if number is None]:
            raise InputError(
                f"engine {engine.name} answers only the world's queries, such as '{world.queries.texts[0]}', and not "
                f"'{strangers[0]}'. Leave out such queries, or disable the engine."
            )
        asked = np.array(list(numbers.values()), np.int32)
        reply = await engine.respond(Batch(1, asked, world.queries.texts, settings.depth, settings.deadline))
    unranked = np.zeros(len(queries), bool) if reply.unranked is None else reply.unranked
    return [
        Hits([(world.documents.ids[d], s) for d, s in zip(docs, scores, strict=True) if d != NO_DOC], unranked=level)
        if status <= Status.EMPTY
        else Hits([], "a simulated failure.")
        for docs, scores, status, level in zip(reply.docs, reply.scores, reply.status, unranked, strict=True)
    ]


def _ascends(engine: Any) -> bool:
    """Return whether an engine's own scores rise down its lists, so that those which it hands on are negated."""
    if isinstance(engine, HttpEngine):
        return engine.ascending
    order = getattr(engine.model.config.world, "order", {})
    return order.get(getattr(engine.params, "run", None) or engine.name) == "ascending"


def _run(queries: list[str], listings: list[Hits], given: Given, spellings: dict[str, str]) -> TrecRun:
    """Return an engine's run. A URL is written as it first came from any engine, which `spellings` remembers."""
    pairs = [pair for each in listings for pair in each.results]
    docs = [spellings.setdefault(normalise(doc), doc) if is_url(doc) else doc for doc, _ in pairs]
    starts, scores = starts_of([len(each.results) for each in listings]), np.array([score for _, score in pairs])
    unranked = {query for query, each in zip(queries, listings, strict=True) if each.unranked}
    run = TrecRun(queries, starts, pl.Series(docs, dtype=pl.String), scores, unranked, given)
    return replace(run, given="ranks") if (scores == starts[run.owners] - np.arange(len(docs)) - 1).all() else run
