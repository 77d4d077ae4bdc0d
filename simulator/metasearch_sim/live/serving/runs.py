"""`search --queries`, which puts a file of queries to each engine alone, and writes a run for each."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_agents.engines.indexing import IndexingEngine
from metasearch_agents.messages.lists import NO_DOC, Batch, Reply, Status
from metasearch_sim.formats.overwriting import check_output
from metasearch_sim.formats.queries import read_named_queries
from metasearch_sim.formats.run_writer import write_run
from metasearch_sim.formats.runs import TrecRun, listed, starts_of
from metasearch_sim.formats.trec import run_file
from metasearch_sim.live.remote.catalogue import is_url, normalise
from metasearch_sim.live.remote.engine import WITHHELD, HttpEngine
from metasearch_sim.live.remote.recording import TABLE, Recording, write_recording
from metasearch_sim.live.remote.replies import Hit
from metasearch_sim.model.background import wait_for
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.results.folder import MANIFEST
from metasearch_sim.study.servers import grant

RECORDING = ".recording"
"""Where the servers' replies lie in a folder of runs. It is hidden so that `runs/*` names only runs."""

_Listing = tuple[TrecRun, dict[str, str]]
"""An engine's run, and the reason for each query whose results may not be whole."""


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
    engines = [engine for engine in model.engines if engine.name in paths]
    listings = wait_for(_ask_all(engines, queries))
    lines, spellings = [], dict[str, str]()
    if access.network and any(len(run.docs) for run, _ in listings):
        ascending = [each.name for each, (run, _) in zip(engines, listings, strict=True) if run.given == "ascending"]
        write_recording(folder / RECORDING, model.log.take()[TABLE], scenario, ascending)
        lines.append(f"The servers' replies are recorded. To use them again, give --replay {folder / RECORDING}")
    for engine, (run, failed) in zip(engines, listings, strict=True):
        run, path = _as_written(run, spellings), paths[engine.name]
        if len(run.docs):
            write_run(run, path, f"search-{run.given}")
            kind = {"ascending": ", with its distances negated", "ranks": ", without scores"}.get(run.given, "")
            found = f"{len(run.firsts()):,} of {len(run):,} queries, to depth {scenario.broker.depth}"
            lines.append(f"{path} has results for {found}{kind}.")
            if replay and run.given == "descending" and isinstance(engine, HttpEngine) and run.scores.max() < 0:
                lines.append("  If these are negated distances, give a merge that is tuned on them negated ones too.")
        else:
            lines.append(f"{engine.name} gave no results, so {path} was {'kept' if path.exists() else 'not made'}.")
        if failed:
            lines.append(f"  It failed on {listed(failed)}. The first reason: {next(iter(failed.values()))}")
    whole = all(len(run.docs) and not failed for run, failed in listings)
    advice = "A missing list scores 0, and `tune` would hold it against the engine. Mend the cause, and add --force."
    return lines + [advice] * (not whole), whole


async def _ask_all(engines: Sequence[Any], queries: dict[str, str]) -> list[_Listing]:
    try:
        asking = ((_from_server if isinstance(each, HttpEngine) else _from_world)(each, queries) for each in engines)
        return await asyncio.gather(*asking)
    finally:
        for engine in engines:
            await engine.close()


async def _from_server(engine: HttpEngine, queries: dict[str, str]) -> _Listing:
    """Return a server's lists, with the results that the world lacks too."""
    texts = list(dict.fromkeys(queries.values()))
    outcomes = dict(zip(texts, await engine.ask_texts(texts), strict=True))
    ascends = engine.source.ascending if isinstance(engine.source, Recording) else engine.source.reader.trend > 0
    sizes, docs, scores, failed = [], [], [], {}
    for query, text in queries.items():
        outcome = outcomes[text]
        named = [(name, hit.score) for hit in outcome.hits if (name := _name(hit, engine.world.documents.ids))]
        sign = -1 if ascends and len(outcome.hits) == 1 else 1  # a lone score could not be seen to be a distance
        sizes.append(len(named))
        docs += [name for name, _ in named]
        scores += [sign * score for _, score in named]
        if not outcome.good:
            failed[query] = outcome.problem
        elif len(named) < len(outcome.hits):
            failed[query] = "a result was left out, as it holds the key, or its id cannot be written."
    run = TrecRun(list(queries), starts_of(sizes), pl.Series(docs, dtype=pl.String), np.array(scores))
    return replace(run, given="ascending" if ascends else "descending"), failed


def _name(hit: Hit, ids: Sequence[str]) -> str:
    """Return the world's id for a result, or else its own id or URL; or "" if that may not be written."""
    if hit.doc != NO_DOC:
        return ids[hit.doc]
    own = (hit.id or hit.url).strip()
    return "" if WITHHELD.fullmatch(own) or min(own, default="") < " " else own


async def _from_world(engine: Any, queries: dict[str, str]) -> _Listing:
    """Return a simulated engine's lists. Unless it reads text, it knows a query by the world's text or name for it."""
    world, config, names = engine.world, engine.model.config, np.array(list(queries), object)
    if isinstance(engine, IndexingEngine):
        lists = engine.slanted(partial(engine.retrieve, list(queries.values())), config.broker.depth)
        reply = Reply(*lists, np.full(len(queries), Status.OK), np.zeros(len(queries)))
    else:
        known = {text: number for number, text in enumerate(world.queries.texts)}
        if strangers := [text for query, text in queries.items() if text not in known and query not in known]:
            raise InputError(
                f"engine {engine.name} answers only the world's queries, such as '{world.queries.texts[0]}', and not "
                f"'{strangers[0]}'. Leave out such queries, or disable the engine."
            )
        asked = np.array([known.get(text, known.get(query)) for query, text in queries.items()], np.int32)
        reply = await engine.respond(Batch(1, asked, world.queries.texts, config.broker.depth, config.broker.deadline))
    answered = reply.status <= Status.EMPTY
    kept = (reply.docs != NO_DOC) & answered[:, None]
    docs = pl.Series([world.documents.ids[doc] for doc in reply.docs[kept].tolist()], dtype=pl.String)
    unranked = set() if reply.unranked is None else set(names[reply.unranked & answered])
    given = getattr(config.world, "order", {}).get(getattr(engine.params, "run", None) or engine.name, "descending")
    run = TrecRun(list(queries), starts_of(kept.sum(axis=1)), docs, reply.scores[kept].astype(float), unranked, given)
    return run, dict.fromkeys(names[~answered], "a simulated failure.")


def _as_written(run: TrecRun, spellings: dict[str, str]) -> TrecRun:
    """Return a run with each URL as it first came from any engine, which `spellings` remembers, and ranks so marked."""
    docs = [spellings.setdefault(normalise(doc), doc) if is_url(doc) else doc for doc in run.docs]
    only_ranks = (run.scores == run.starts[run.owners] - np.arange(len(docs)) - 1).all()
    return replace(run, docs=pl.Series(docs, dtype=pl.String), given="ranks" if only_ranks else run.given)
