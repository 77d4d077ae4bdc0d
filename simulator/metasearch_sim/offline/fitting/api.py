"""`fit`: from a click log to a habits file."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.users.habits import Habits
from metasearch_agents.users.presets import preset
from metasearch_sim.formats.clicks import Logs, read_log
from metasearch_sim.formats.judgements import read_qrels
from metasearch_sim.formats.overwriting import check_output, paths_among, unedited
from metasearch_sim.formats.tables import Source
from metasearch_sim.offline.fitting import clicking, comparison, em, sessions
from metasearch_sim.offline.fitting.evidence import LogEvidence, gather
from metasearch_sim.offline.fitting.interests import KEYS, fit_interests
from metasearch_sim.offline.fitting.population import fit_population
from metasearch_sim.offline.fitting.result import Fit

HELD_OUT = 0.25
LEAST_PAGES = 20
_PAGES_COMPARED = 25_000
_ENOUGH_HELD_OUT = 1_000


def fit(
    logs: Logs,
    out: str | PathLike[str] | None = None,
    *,
    test: Logs | None = None,
    qrels: Any = None,
    topics: Source | None = None,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    force: bool = False,
) -> Fit:
    """Return the habits of the people in a click log, or in any log of users, times and categories.

    Args:
        logs: A file or a data frame, or a list of them that make one log.
        out: Write the habits to this TOML file, and a page of real against simulated behaviour beside it.
        test: The log on which click models are scored and histories compared. Left out, a random quarter of the
            pages is held out.
        qrels: Judgements, in place of any grades in the log: a file, a frame or `{query: {doc: grade}}`.
        topics: A file of query ids and their text, if the log has the one and the judgements the other.
        columns: The log's own name for any of its columns, by role, as in `{"doc": "sku"}`.
        model: `pbm`, `ubm`, `dcm`, `sdbn` or `dbn`. Left out, the simplest that scores about as well as the best.
        force: Replace `out` even if `fit` did not write it, or it was edited since.
    """
    if model is not None and (model := model.lower()) not in em.MODELS:
        raise unknown("click model", model, em.MODELS)
    path = None if out is None else Path(out).expanduser()
    inputs = list(paths_among([logs, test, qrels, topics]))
    if path:
        from metasearch_sim.offline.fitting import page  # the report's modules are slow to import

        check_output(path, unedited, inputs=inputs, force=force)
        check_output(page.beside(path), page.is_ours, inputs=inputs, force=force)
    judgements = None if qrels is None else read_qrels(qrels)
    log, visits = read_log(logs, topics, columns)
    test_log, test_visits = (None, None) if test is None else read_log(test, topics, columns)
    source = log or visits
    assert source is not None
    found = Fit(re.sub(r"(^| and )(?:(?! and ).)*[/\\]", r"\1", source.name), inputs)  # no folders: it may be published
    if log:
        evidence = gather([log, test_log] if test_log else [log], judgements)
        del source, log, test_log
        _fit_clicks(evidence, model, found)
    elif model or qrels is not None:
        raise InputError(f"{source.name} lacks queries, ranks or clicks, so --model and --qrels have no use.")
    else:
        found.lack(*(key for key in Habits.model_fields if key not in KEYS), why="the log has no pages of results")
    fit_interests(visits, test_visits, found)
    if not found.habits:
        raise InputError(f"{found.name} tells nothing of its people: {found.untold['loyalty'].partition(';')[0]}.")
    found.habits = _completed(found.habits)
    if path:
        found.save(path, force)
        page.write_fit_page(found, page.beside(path))
    return found


def _completed(habits: Mapping[str, Any]) -> dict[str, Any]:
    """Return every key of a habits file, with `web`'s value for any that some habits lack."""
    return {key: habits.get(key, preset("web")[key]) for key in Habits.model_fields}


def _fit_clicks(evidence: LogEvidence, model: str | None, found: Fit) -> None:
    """Add to `found` the habits that pages of results can tell, and how users with those habits compare."""
    draws, training = Draws.root(0).stream("fit"), evidence.without_test_log()
    pages, own = evidence.pages, evidence.searches["part"].to_numpy() == 0
    held = draws.stream("held out").uniform(len(pages)) < HELD_OUT if own.all() else ~own
    if own.sum() < LEAST_PAGES or not held.any() or not pages.clicks[~held].any():
        raise InputError(f"{evidence.name} has too few searches or clicks to fit. Give {LEAST_PAGES} searches or more.")
    found.scores = em.score(pages[~held], pages[held], pages.pair_grades())
    found.model, notes = model or em.choose(found.scores), found.notes
    notes += evidence.notes

    with ThreadPoolExecutor(1) as thread:  # each half keeps only one core busy
        rest = thread.submit(sessions.fit_beyond_clicks, training, found)
        usable = own & ~sessions.refinding(evidence)
        if usable.sum() < own.sum() / 2:
            notes.append(
                "Most sessions repeat their user's last query, so pull includes any going back to old results."
            )
            usable = own
        sample = clicking.sample(pages, usable, draws.stream("sample"))
        population = fit_population(found.model, sample, evidence.knots)
        rest.result()
    clicking.record(population, sample, pages.clicks[own].sum() / own.sum(), found)
    found.lack("trust", why="clicks alone do not part trust in a rank from attention to it", instead="it is 0")
    found.habits["trust"] = 0.0
    found.pages = {"fitted": int((~held).sum()), "held out": int(held.sum()), "habits": len(sample)}

    shown = pages[np.flatnonzero(held)[:: 1 + held.sum() // _PAGES_COMPARED]]
    past = pages[~held & np.isin(pages.queries, shown.queries)]
    simulated = clicking.simulate(population, found.habits["clicks"], past, shown, draws)
    found.compare(comparison.behaviour(training, shown, simulated, Habits(**_completed(found.habits)), draws))
    found.auc = float(np.mean([comparison.pattern_auc(shown.clicks, each) for each in simulated]))
    if own.all():
        notes.append(
            "The habits were fitted to the held-out pages too. Give --test LOG to compare them on unseen ones."
        )
    if not evidence.knots:
        notes.append("The simulated clicks use each result's fitted attractiveness, which the habits cannot keep.")
    if len(shown) < _ENOUGH_HELD_OUT:
        notes.append("So few pages are held out that the scores, the AUC and the real curves are rough.")
