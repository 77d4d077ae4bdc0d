"""A contract test, for the authors of merges to call from their own tests."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import lookup
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_agents.messages.pages import Feedback, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker import plugins
from metasearch_sim.broker.context import Context
from metasearch_sim.fusion.merge import Merge, from_function

_ENGINES = ("a", "b", "c", "d", "e")
_QUERIES, _DEPTH, _DOCUMENTS, _ACCOUNTS, _PAGE = 12, 8, 20, 60, 10


def check_merge(
    merge: str | type[Merge] | Callable[..., Any], *, engine_order_matters: bool = False, **parameters: Any
) -> None:
    """Run a merge on awkward lists for a few steps, and raise `AssertionError` if it breaks the contract.

    It must give one finite score to every result, leave the lists alone, change only in `learn`, and give the
    same order whatever the order of the engines. The lists have repeats, equal and negative scores, silent
    engines, and a query or a whole step with no results. The engines are called `a` to `e`.

    Args:
        merge: A registered name, a subclass of `Merge`, or a plain function.
        engine_order_matters: Allow the order of the engines to count, as it does in round robin.
        **parameters: The merge's own.
    """
    plugins.load((), plugins.MERGE_PACKAGES)
    cls: Any = lookup("merge", merge) if isinstance(merge, str) else merge
    cls = cls if inspect.isclass(cls) else from_function(cls)
    spec = cls.Params.model_validate({**parameters, "kind": getattr(merge, "__name__", merge)})

    def orders(engines: Ints) -> list[list[int]]:
        return _live(cls(spec, _context(engines)), engines)

    usual = orders(np.arange(len(_ENGINES)))
    _require(orders(np.arange(len(_ENGINES))) == usual, "two copies gave different orders. Draw from context.draws")
    for engines in () if engine_order_matters else ([4, 3, 2, 1, 0], [2, 0, 4, 1, 3]):
        _require(
            orders(np.array(engines)) == usual,
            "its order depends on the order of the engines. Return scores, and add floats with math.fsum",
        )


def _require(kept: object, fault: str) -> None:
    if not kept:
        raise AssertionError(f"The merge breaks the contract: {fault}.")


def _context(engines: Ints) -> Context:
    taxonomy = Taxonomy.from_paths(["odd", "even"])
    categories = np.arange(_DOCUMENTS, dtype=np.int32) % 2 + 1
    texts = [f"query {number}" for number in range(_QUERIES)]
    return Context(taxonomy, categories, texts, [_ENGINES[each] for each in engines], _ACCOUNTS, Draws.root(0))


def _live(merge: Merge, engines: Ints) -> list[list[int]]:
    """Merge and learn for some steps, and return each step's documents in order."""
    orders = []
    for step, queries in enumerate([_QUERIES, 0, 1, _QUERIES, _QUERIES], 1):
        pool = Pool(_lists(step, queries, engines))
        before = deepcopy(pool)
        scores = np.array(merge.scores(pool), float)
        _require(scores.shape == pool.docs.shape, "it did not give one score to each result")
        _require(np.isfinite(scores).all(), "a score was NaN or infinite")
        _require(all(map(np.array_equal, _arrays(pool), _arrays(before))), "it changed the lists that it was given")
        _require(np.array_equal(merge.scores(pool), scores), "a second call gave other scores. Change only in learn")
        orders.append(pool.docs[pool.order(scores)].tolist())
        feedback = _feedback(pool, np.append(pool.docs, np.int32(NO_DOC))[pool.top(scores, _PAGE)])
        merge.context.teach(feedback, merge.walk())
    return orders


def _arrays(pool: Pool) -> list[Any]:
    return [pool.starts, pool.docs, pool.votes, pool.entries, pool.lists.docs, pool.lists.scores]


def _lists(step: int, queries: int, engines: Ints) -> Lists:
    random, shape = np.random.default_rng(step), (len(_ENGINES), queries, _DEPTH)
    lengths = random.integers(0, _DEPTH + 1, (*shape[:2], 1))
    lengths[:, :1], lengths[1:, 1:2] = 0, 0
    docs = np.where(np.arange(_DEPTH) < lengths, random.integers(0, _DOCUMENTS, shape), NO_DOC)
    scores = np.sort(random.normal(size=shape).round(1))[:, :, ::-1]
    lists = Lists.of([_ENGINES[each] for each in engines], docs[engines], scores[engines])
    return replace(lists, step=step)


def _feedback(pool: Pool, pages: Ints) -> Feedback:
    """Show every account a page, on which it likes every third document."""
    accounts = np.arange(_ACCOUNTS if len(pages) else 0, dtype=np.int32)
    rows = accounts % max(len(pages), 1)
    results = Signals.blank(pages[rows])
    results.clicks[:] = (results.docs % 3 == 0) & (np.arange(_PAGE) <= accounts[:, None] % _PAGE)
    results.dwell[:] = 30 * results.clicks
    nothing = Signals.blank(np.empty((len(rows), 0), np.int32))
    queries, offsets = pool.lists.queries[rows], np.zeros_like(rows)
    return Feedback(pool.lists.step, accounts, queries, offsets, results, nothing, pool, rows)
