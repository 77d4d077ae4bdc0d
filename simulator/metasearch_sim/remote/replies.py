"""What came of one request, and reading it from a server's JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from metasearch_agents.messages.lists import Status
from metasearch_sim.remote.endpoint import Paths

SNIPPET = 300
"""Characters kept of a title or a snippet."""


class Hit(NamedTuple):
    """One result. It has an id, a URL or both; what it lacks is ""."""

    id: str
    url: str
    score: float
    title: str = ""
    content: str = ""


@dataclass(frozen=True)
class Outcome:
    """One server's answer to one query. One that is OK but has a `problem` is partial."""

    status: Status
    problem: str = ""
    elapsed: float = 0.0
    hits: Sequence[Hit] = ()

    @property
    def good(self) -> bool:
        """Whether it is whole, and so worth reusing."""
        return self.status == Status.OK and not self.problem


def parse(body: bytes, paths: Paths, depth: int) -> Outcome:
    """Read the first `depth` results. No message repeats anything that the server said."""
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        kind = "HTML, not JSON" if body.lstrip().startswith(b"<") else "not valid JSON"
        return Outcome(Status.FAILED, f"the reply is {kind}. Check url.")
    (results,) = _at([reply], paths.results) if paths.results else [reply]
    if not isinstance(results, list):
        problem = f"the reply has no list at '{paths.results}'. Check preset or paths.results."
        return Outcome(Status.FAILED, problem)
    results = results[:depth]
    scores = list(map(_number, _at(results, paths.score)))
    if not all(map(math.isfinite, scores)):
        scores = [-1.0 - place for place in range(len(results))]
    ids, urls, titles, contents = (
        [each if type(each) is str and each.isascii() else as_text(each) for each in _at(results, path)]
        for path in (paths.id, paths.url, paths.title, paths.content)
    )
    hits = [
        Hit(name, url, score, title[:SNIPPET], content[:SNIPPET])
        for name, url, score, title, content in zip(ids, urls, scores, titles, contents, strict=True)
        if name or url
    ]
    if results and not hits:
        return Outcome(Status.FAILED, "no result has an id or a URL. Check paths.id and paths.url.")
    if flag := next((path for path in paths.partial if _at([reply], path)[0]), None):
        return Outcome(Status.OK if hits else Status.FAILED, f"the server reports {flag}.", hits=hits)
    return Outcome(Status.OK, hits=hits)


def as_text(value: Any) -> str:
    """Return a string or a number as text that UTF-8 can hold, and anything else as ""."""
    if isinstance(value, list) and value:  # Solr's fields hold several values by default
        value = value[0]
    return str(value).encode(errors="replace").decode() if isinstance(value, str | int | float) else ""


def _at(values: list[Any], path: str) -> list[Any]:
    """Follow a dotted path into each value, giving None where it leads nowhere."""
    for part in path.split("."):
        values = [each.get(part) if type(each) is dict else _item(each, part) for each in values]
    return values


def _item(value: Any, part: str) -> Any:
    return value[int(part)] if type(value) is list and part.isdecimal() and int(part) < len(value) else None


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
