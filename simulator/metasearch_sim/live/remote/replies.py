"""What came of a request, and reading it from a server's JSON reply."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from metasearch_agents.messages.lists import NO_DOC, Status
from metasearch_sim.live.remote.endpoint import PRESETS, Endpoint, Paths

SNIPPET = 300
"""Characters kept of a title or a snippet."""

_FIELDS = ("id", "url", "title", "content", "index", "score")
_REASONS = (
    "error.root_cause.0.reason",
    "error.reason",
    "_shards.failures.0.reason.reason",
    "error.msg",
    "error.message",
    "errors.0.message",
    "error",
    "message",
    "detail",
)
"""Where servers explain a failure: first Elasticsearch and OpenSearch, then Solr, then Meilisearch and other APIs."""
_PADDING = "-1"
"""The id with which FAISS and its like fill a short list."""


class Hit(NamedTuple):
    """One result. It has an id, a URL or both; what it lacks is "". Once matched, `doc` is the world's document."""

    id: str
    url: str
    score: float
    title: str = ""
    content: str = ""
    index_name: str = ""
    doc: int = NO_DOC


@dataclass(frozen=True)
class Outcome:
    """One server's answer to one query. One that is OK but has a `problem` is partial.

    Attributes:
        reusable: Whether it is worth keeping although it is partial.
        awaits: For a reply with no results, which counts as failed: what another reply must hold to make it empty.
    """

    status: Status
    problem: str = ""
    elapsed: float = 0.0
    hits: Sequence[Hit] = ()
    reusable: bool = False
    awaits: str = ""

    @property
    def good(self) -> bool:
        """Whether asking again is unlikely to give anything better."""
        return self.status == Status.OK and (self.reusable or not self.problem)


def as_text(value: Any) -> str:
    """Return a string or a number as text that UTF-8 can hold, and anything else as ""."""
    if isinstance(value, list) and value:  # Solr's fields hold several values by default
        value = value[0]
    return str(value).encode(errors="replace").decode() if isinstance(value, str | int | float) else ""


class ReplyReader:
    """Turns replies into outcomes.

    A reply that lacks something may come from a wrong path, or from a query that matches nothing. The reader
    tells them apart by what the engine's other replies held.

    Attributes:
        trend: How many more lists have had rising scores, as distances do, than falling ones.
    """

    def __init__(self, endpoint: Endpoint, warn: Callable[[str], None]) -> None:
        self._paths, self._preset, self._warn = endpoint.paths, PRESETS[endpoint.preset], warn
        self._advice_if_empty = endpoint.advice_if_empty
        self._usual = Paths(**self._preset.paths)
        self._named = [name for name in _FIELDS if getattr(self._paths, name) not in ("", getattr(self._usual, name))]
        self._seen: set[str] = set()
        self.trend = 0

    def read(self, body: bytes, depth: int, simulated: bool = False) -> Outcome:
        """Return the first `depth` results, with scores that agree with the server's order.

        A `simulated` engine's scores are left as they are, so that a run through `serve` equals one in process.
        """
        try:
            reply = json.loads(body)
        except (ValueError, RecursionError):
            kind = "HTML, not JSON" if body.lstrip().startswith(b"<") else "not valid JSON"
            return Outcome(Status.FAILED, f"the reply is {kind}. Check url.")
        results = at(reply, self._paths.results) if self._paths.results else reply
        if not isinstance(results, list):
            return self.settled(self._without_list(reply, results))
        self._seen.add("results")
        self._seen.update(f"partial {path}" for path in self._paths.partial if at(reply, path) is not None)
        outcome = self._with_list(results[:depth], simulated)
        flag = next((path for path in self._paths.partial if at(reply, path)), None)
        return self.settled(self._partial(outcome, flag, at(reply, flag)) if flag and outcome.good else outcome)

    def settled(self, outcome: Outcome) -> Outcome:
        """Return a failure as an empty success if what it `awaits` has been seen by now, and any other as it is."""
        return Outcome(Status.OK, elapsed=outcome.elapsed) if outcome.awaits in self._seen else outcome

    def warn_of_unseen_flags(self) -> None:
        """Warn of each path in the table's own `paths.partial` that no reply has held."""
        for path in self._paths.partial if "results" in self._seen else ():
            if path not in self._usual.partial and f"partial {path}" not in self._seen:
                self._warn(f"no reply had '{path}', so none counted as partial. Check paths.partial.")

    def _without_list(self, reply: Any, found: Any) -> Outcome:
        problem = f"the reply has no list at '{self._paths.results}'. Check preset or paths.results."
        complaints = ("error", "errors", *self._paths.partial)
        if found is not None or not isinstance(reply, dict) or any(at(reply, path) for path in complaints):
            return Outcome(Status.FAILED, problem)
        problem += " If the server omits the list when nothing matches, try another query."
        return Outcome(Status.FAILED, problem, awaits="results")

    def _with_list(self, results: list[Any], simulated: bool) -> Outcome:
        paths = self._paths
        results = [each for each in results if as_text(at(each, paths.id)) != _PADDING or at(each, paths.url)]
        texts = {name: [as_text(at(each, getattr(paths, name))) for each in results] for name in _FIELDS[:-1]}
        scores = [_number(at(each, paths.score)) for each in results]
        self._seen.update(name for name, own in texts.items() if any(own))
        self._seen.update(["score"] if any(map(math.isfinite, scores)) else [])
        if not (simulated and all(map(math.isfinite, scores))):
            self.trend += (scores[-1:] > scores[:1]) - (scores[-1:] < scores[:1])
            scores = _falling(scores)
        hits = [
            Hit(name, url, score, title[:SNIPPET], content[:SNIPPET], index)
            for name, url, title, content, index, score in zip(*texts.values(), scores, strict=True)
            if name or url
        ]
        if results and not hits:
            return Outcome(Status.FAILED, "no result has an id or a URL. Check paths.id and paths.url.")
        if self._advice_if_empty and self._seen.isdisjoint(_FIELDS):
            self._warn(f"it has found nothing so far. {self._advice_if_empty}")
        for name in _FIELDS if hits else ():
            if name not in self._seen and (path := getattr(paths, name)):
                problem = f"no result has its {name} at '{path}'. Check paths.{name}, or set it to \"\"."
                if name == "score" and name in self._named:
                    return Outcome(Status.FAILED, problem)
                if name == "score" or name in self._named:
                    self._warn(problem + " Ranks stand in for scores." * (name == "score"))
        return Outcome(Status.OK, hits=_told_apart(hits))

    def _partial(self, outcome: Outcome, flag: str, detail: Any) -> Outcome:
        """Return a partial outcome. One from a relay is kept, as some upstream engine is nearly always blocked."""
        problem = f"the server reports {flag}."
        if not (self._preset.relays and isinstance(detail, list)):
            return replace(outcome, status=Status.OK if outcome.hits else Status.FAILED, problem=problem)
        evidence = f"results without {sorted(map(as_text, detail))}"
        if not outcome.hits:
            return Outcome(Status.FAILED, problem, awaits=evidence)
        self._seen.add(evidence)
        return replace(outcome, problem=problem, reusable=True)


def reason_in(body: bytes) -> str:
    """Return, as one printable line, the reason that a reply gives for a failure. A page of HTML gives none."""
    text = body.decode(errors="replace").strip()
    try:
        reply = json.loads(text)
        text = next((each for path in _REASONS if isinstance(each := at(reply, path), str)), "")
    except (ValueError, RecursionError):
        text = "" if text.startswith(("<", "{", "[")) else text
    return " ".join("".join(each if each.isprintable() else " " for each in text[:10_000]).split())


def at(value: Any, path: str) -> Any:
    """Return what a dotted path leads to, or None. A key may itself hold dots, as `@search.score` does."""
    if isinstance(value, list):
        value = {str(place): each for place, each in enumerate(value)}
    if not path or not isinstance(value, dict):
        return None
    if path in value or "." not in path:
        return value.get(path)
    splits = ((path[: dot.start()], path[dot.end() :]) for dot in re.finditer(r"\.", path))
    found = (at(value[key], rest) for key, rest in splits if key in value)
    return next((each for each in found if each is not None), None)


def _falling(scores: list[float]) -> list[float]:
    """Return scores that agree with the server's order: its own, minus its distances, or minus the ranks."""
    if all(map(math.isfinite, scores)) and (len(scores) == 1 or len(set(scores)) > 1):
        for signed in (scores, [-score for score in scores]):
            if all(first >= second for first, second in pairwise(signed)):
                return signed
    return [-1.0 - place for place in range(len(scores))]


def _told_apart(hits: list[Hit]) -> list[Hit]:
    """Return the hits, with `index/id` for an id that comes from several indices."""
    indices = Counter(name for name, _ in {(hit.id, hit.index_name) for hit in hits if hit.id})
    return [hit._replace(id=f"{hit.index_name}/{hit.id}") if indices[hit.id] > 1 else hit for hit in hits]


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
