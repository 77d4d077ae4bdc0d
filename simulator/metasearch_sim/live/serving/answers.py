"""What a search returns: its results, what each engine added to their scores, and how each engine did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.lists import Status
from metasearch_sim.fusion.merge import REMAINDER, Contributions, rounded
from metasearch_sim.live.remote.catalogue import Catalogue
from metasearch_sim.live.remote.replies import Hit

DECIMALS = 4


class Term(NamedTuple):
    """One line of a score's sum: an engine, with its rank if it gave one, or another source such as clicks."""

    source: str
    rank: int | None
    added: float | None


class ScoredResult(NamedTuple):
    """A result and its score.

    Attributes:
        ranks: The rank given by each engine that returned it.
        engines: What each engine added to the score. Empty if the merge is not a sum.
        others: The rest of the score, by source.
    """

    hit: Hit
    score: float
    ranks: dict[str, int]
    engines: dict[str, float]
    others: dict[str, float]

    def terms(self) -> list[Term]:
        """Return the engines by rank and then the other sources, rounded so that the digits add up."""
        engines = sorted(self.ranks, key=self.ranks.__getitem__) + [e for e in self.engines if e not in self.ranks]
        terms = [Term(name, self.ranks.get(name), self.engines.get(name)) for name in engines]
        terms += [Term(name, None, added) for name, added in self.others.items()]
        shown = rounded((term.added or 0.0 for term in terms), DECIMALS)
        return [t if t.added is None else t._replace(added=added) for t, added in zip(terms, shown, strict=True)]

    def score_in_words(self) -> str:
        """Return the score as a sum, such as `0.9000 = 0.5000 web #1 + 0.4000 clicks`, if the merge has terms."""
        named = [(f"{source} #{rank}" if rank else source, added) for source, rank, added in self.terms()]
        words = f"{self.score:.{DECIMALS}f}"
        if self.engines or self.others.keys() - {REMAINDER}:
            terms = (f"{'-' if a < 0 else '+'} {abs(a):.{DECIMALS}f} {name}" for name, a in named if a is not None)
            words += f" = {' '.join(terms).removeprefix('+ ')}"
        undivided = ", ".join(name for name, added in named if added is None)
        return f"{words} from {undivided}" if undivided else words


class EngineReport(NamedTuple):
    """How one engine did on one query."""

    name: str
    status: int
    elapsed: float
    problem: str

    @property
    def answered(self) -> bool:
        """Whether it answered in time, with results or without."""
        return self.status <= Status.EMPTY

    @property
    def time(self) -> str:
        """How long it took, or "" if it was not asked."""
        return f"{self.elapsed * 1000:,.0f} ms" if self.status <= Status.FAILED else ""

    @property
    def words(self) -> str:
        """Its status, and any reason for it."""
        status = Status(self.status).name.lower().replace("_", " ")
        if problem := self.problem or "it kept failing." * (self.status == Status.SUSPENDED):
            return f"{'partial' if self.status == Status.OK else status}: {problem}"
        return status


@dataclass(frozen=True)
class Answer:
    """One query's documents, best first, and what came of asking each engine.

    Attributes:
        ranks: (results, engines), from 1, or 0 where the engine lacks the result.
        hits: How servers gave each document that they returned.
        nearest_query: The world's query that simulated engines answered in place of the text, if any.
        unknown: Whether simulated engines had no query to answer, since none shares a word with the text.
    """

    docs: Ints
    scores: Floats
    ranks: Ints
    terms: Contributions
    engines: Sequence[EngineReport]
    hits: Mapping[int, Hit]
    catalogue: Catalogue
    nearest_query: str | None
    unknown: bool

    @property
    def answered(self) -> bool:
        """Whether any engine answered, with results or without."""
        return any(engine.answered for engine in self.engines)

    @property
    def why_empty(self) -> str:
        """The reason for having no results, although some engine answered."""
        if self.unknown:
            return "Simulated engines know only the world's queries, and none of them has any of these words."
        return "The engines that answered found nothing for these words."

    def results(self, first: int, size: int) -> Iterator[ScoredResult]:
        """Yield some of the results, starting at place `first` (from 0)."""
        for place, doc in enumerate(self.docs[first : first + size].tolist(), first):
            own = {each.name: rank for each, rank in zip(self.engines, self.ranks[place].tolist(), strict=True) if rank}
            yield ScoredResult(
                self.catalogue.completed(doc, self.hits[doc]) if doc in self.hits else self.catalogue.own_hit(doc),
                float(self.scores[place]),
                own,
                {name: float(term[place]) for name, term in self.terms.engines.items() if name in own or term[place]},
                {name: float(term[place]) for name, term in self.terms.others.items() if term[place]},
            )

    def lines(self, page: int, size: int, examples: Sequence[str]) -> Iterator[str]:
        """Yield a page as plain text, with some example queries if it is empty, and then how each engine did."""
        if self.nearest_query:
            yield f"Simulated engines answered the nearest query that they know: {self.nearest_query}"
        first = (page - 1) * size
        for rank, result in enumerate(self.results(first, size), first + 1):
            yield f"{rank:>3}. {result.hit.title or result.hit.id or result.hit.url}"
            yield f"     {result.hit.url}"
            yield f"     {result.score_in_words()}"
        if not self.answered:
            yield "No engine answered."
        elif len(self.docs) <= first:
            yield f"No results on page {page}." if len(self.docs) else f"No results. {self.why_empty}"
            yield f"The world's queries are like: {'; '.join(examples)}"
        yield ""
        width = max(len(engine.name) for engine in self.engines)
        for engine in self.engines:
            yield f"{engine.name:<{width}}  {engine.time:>8}  {engine.words}"
