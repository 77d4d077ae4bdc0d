"""What a search returns: its results, what each engine added to their scores, and how each engine did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.lists import Status
from metasearch_sim.fusion.merge import REMAINDER, Contributions, rounded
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


class RankedList(NamedTuple):
    """One query's documents, best first. `ranks` is (results, engines): from 1, or 0 where absent."""

    docs: Ints
    scores: Floats
    ranks: Ints
    contributions: Contributions


@dataclass(frozen=True)
class Answer:
    """One query's list, and what came of asking each engine.

    Attributes:
        nearest_query: The world's query that simulated engines answered in place of the text, if any.
        unknown: Whether simulated engines had no query to answer, since none shares a word with the text.
    """

    ranked: RankedList
    status: Sequence[int]
    elapsed: Sequence[float]
    problems: Mapping[str, str]
    hits: Mapping[int, Hit]
    nearest_query: str | None
    unknown: bool

    @property
    def total(self) -> int:
        """How many results there are, on all pages."""
        return len(self.ranked.docs)

    @property
    def answered(self) -> bool:
        """Whether any engine answered, with results or without."""
        return min(self.status) <= Status.EMPTY

    @property
    def why_empty(self) -> str:
        """The reason for having no results, although some engine answered."""
        if self.unknown:
            return "Simulated engines know only the world's queries, and none of them has any of these words."
        return "The engines that answered found nothing for these words."


class EngineReport(NamedTuple):
    """How one engine did on one query. `time` is "" if it was not asked."""

    name: str
    time: str
    status: str


def engine_reports(engines: Sequence[str], answer: Answer) -> list[EngineReport]:
    """Return each engine's time and status, in words."""
    reports = []
    for name, status, elapsed in zip(engines, answer.status, answer.elapsed, strict=True):
        problem = answer.problems.get(name) or ("it kept failing." if status == Status.SUSPENDED else "")
        words = "partial" if status == Status.OK and problem else Status(status).name.lower().replace("_", " ")
        time = f"{elapsed * 1000:,.0f} ms" if status <= Status.FAILED else ""
        reports.append(EngineReport(name, time, f"{words}: {problem}" if problem else words))
    return reports
