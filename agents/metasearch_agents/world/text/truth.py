"""The simulated truth of a real corpus: which documents answer a query, and why people ask it.

A term that a document mentions m times, a mention in the title counting twice, has strength `1 - 2^-m`. The
document's match is the mean strength of the query's terms times the share of them that it has, relative to
the best match. No term frequency in the corpus, document length or engine enters into it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.world.text.index import TextIndex, best, sums_by_query
from metasearch_agents.world.text.mining import Asked
from metasearch_agents.world.world import Needs, Queries, Relevance

_CANDIDATES = 1_000
_CANDIDATES_IN_ALL = 20_000_000
_CANDIDATES_PER_INTENT = 50
_ABOUT = 0.7
"""The match from which a document counts as being about a query, rather than mentioning it."""


@dataclass(frozen=True)
class TextEvidence:
    """What the text says about some queries. It is the same in every replicate.

    Attributes:
        needs: A need's popularity is the one given, split among the query's intents if none was named.
        shares: Each need's share of its query's meaning, by the documents about it. 1 if a user gave it.
        matches: Each query's candidates, with their match as the value.
    """

    queries: Queries
    needs: Needs
    shares: Floats
    matches: Relevance

    def relevance(self, draws: Draws, noise: float) -> Relevance:
        """Return `match × (1 - noise × u)` for a uniform u. A navigational query's document keeps 1."""
        known = self.matches
        doubt = noise * draws.uniform(known.queries, known.docs) * ~self.queries.navigational[known.queries]
        return Relevance(known.queries, known.docs, (known.values * (1 - doubt)).astype(np.float32))

    def zipf(self, draws: Draws, exponent: float) -> Floats:
        """Return each need's popularity, `r^-exponent`. Its rank r in its intent is drawn with the weight `shares`."""
        intents = self.needs.intents
        order = np.lexsort((-np.log(draws.uniform(self.needs.queries, intents)) / self.shares, intents))
        ranks = np.empty(len(order))
        ranks[order] = np.arange(1, len(order) + 1) - np.searchsorted(intents[order], intents[order])
        return ranks**-exponent


def weigh(index: TextIndex, categories: Ints, asked: Sequence[Asked], complete: bool) -> TextEvidence:
    """Return each query's intents and candidates.

    Args:
        index: The corpus.
        categories: Each document's category.
        asked: The queries. Several with one text are one query.
        complete: Whether a query that comes with categories is asked with no others.
    """
    by_text: dict[str, list[Asked]] = {}
    for each in asked:
        by_text.setdefault(each.text, []).append(each)
    targets = [rows[0].document for rows in by_text.values()]
    found = _matches(index, [text for text, rows in by_text.items() if rows[0].document is None])
    supply = np.bincount(categories) / len(categories)
    luck = Draws(0).stream("candidates").uniform(len(categories))
    most = min(_CANDIDATES, _CANDIDATES_IN_ALL // len(by_text))
    needs, matches = [], []
    for query, (rows, target) in enumerate(zip(by_text.values(), targets, strict=True)):
        docs, match = next(found) if target is None else (np.array([target]), np.ones(1))
        homes = categories[docs]
        senses = _senses(homes[match >= _ABOUT], supply)
        reasons = _reasons(rows, senses, complete)
        needs += [(query, *reason) for reason in reasons]
        kept = np.zeros(len(docs), bool)
        kept[best(match, luck[docs], most)] = True
        for intent, _, _ in reasons if not kept.all() else ():
            inside = np.flatnonzero(homes == intent)
            kept[inside[best(match[inside], luck[docs[inside]], _CANDIDATES_PER_INTENT)]] = True
        numbers = np.full(kept.sum(), query, np.int32)
        matches.append(Relevance(numbers, docs[kept].astype(np.int32), match[kept].astype(np.float32)))
    navigational = np.array([target is not None for target in targets])
    queries, intents, popularities, shares = map(np.array, zip(*needs, strict=True))
    return TextEvidence(
        Queries(list(by_text), navigational, np.zeros_like(navigational)),
        Needs(queries.astype(np.int32), intents.astype(np.int32), popularities),
        shares,
        Relevance.join(matches),
    )


def _reasons(rows: Sequence[Asked], senses: dict[int, float], complete: bool) -> list[tuple[int, float, float]]:
    """Return the intent, given popularity and share of each of one query's needs."""
    popularity = dict.fromkeys(() if complete else senses, 0.0)
    for row in rows:
        for intent, share in (senses if row.category is None else {row.category: 1.0}).items():
            popularity[intent] = popularity.get(intent, 0) + share * (row.popularity or 0)
    shares = senses | {row.category: 1.0 for row in rows if complete and row.category is not None}
    return [(intent, given, shares.get(intent, min(senses.values()))) for intent, given in popularity.items()]


def _matches(index: TextIndex, texts: Sequence[str]) -> Iterator[tuple[Ints, Floats]]:
    """Yield the documents that have over half as many of a query's terms as any has, and their match."""
    uses, terms = index.look_up(texts)
    queries = uses.sign()
    strength = index.counts["all"][terms] + index.counts["title"][terms]
    strength.data = 1 - 0.5**strength.data
    both = sums_by_query(queries, strength), sums_by_query(queries, strength.sign())
    for (docs, total), (_, present) in zip(*both, strict=True):
        kept = present > present.max(initial=0) / 2
        match = (total * present)[kept]
        yield docs[kept], match / match.max(initial=0)


def _senses(homes: Ints, supply: Floats) -> dict[int, float]:
    """Return the categories that a query belongs to, with their shares of the documents about it.

    They are the commonest among those documents, and any with two or more that holds a quarter of them or
    three Poisson deviations more than its size would give. A query that nothing matches goes to the largest.
    """
    if not len(homes):
        return {int(supply.argmax()): 1.0}
    counts, expected = np.bincount(homes, minlength=len(supply)), len(homes) * supply
    belongs = (counts > 1) & ((counts >= len(homes) / 4) | (counts >= expected + 3 * np.sqrt(expected)))
    belongs[counts.argmax()] = True
    return dict(zip(np.flatnonzero(belongs).tolist(), counts[belongs] / counts[belongs].sum(), strict=True))
