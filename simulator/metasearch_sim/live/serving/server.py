"""A scenario's broker and engines over HTTP: as a search page, and in SearXNG's JSON format."""

import logging
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_core import to_json
from yarl import URL

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.messages.lists import Status
from metasearch_sim.live.remote.catalogue import is_url
from metasearch_sim.live.remote.client import PRODUCT
from metasearch_sim.live.remote.replies import SNIPPET, as_text
from metasearch_sim.live.serving.answers import DECIMALS, Answer, ScoredResult
from metasearch_sim.live.serving.service import OTHER_MERGES, Route, SearchService

LONGEST_REQUEST = 16_384
"""Bytes, of a URL or of a form."""

_LONGEST_READ = 2**21  # Chromium's longest URL. Past this, aiohttp refuses in its own words.
_TOO_LONG = f"The query is too long: a request may have {LONGEST_REQUEST:,} bytes once encoded. Use fewer words."
_LISTS_KEPT, _SECONDS_KEPT = 1024, 600.0
_HTTP_STATUS: dict[int, int] = {Status.FAILED: 500, Status.TIMED_OUT: 504, Status.SUSPENDED: 503, Status.NOT_ASKED: 503}
_UNRESPONSIVE = Status.TIMED_OUT, Status.FAILED, Status.SUSPENDED
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'",
    "Referrer-Policy": "no-referrer",
}

# A malformed or overlong request gets its 400, and is no fault of ours to print a traceback for.
_MALFORMED = (HttpProcessingError, web.RequestPayloadError)
_logger = logging.getLogger("metasearch_sim.serve")
_logger.addFilter(lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], _MALFORMED)))


class _Refusal(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class _Handlers:
    def __init__(self, service: SearchService) -> None:
        self._service = service
        self._recent: dict[tuple[str, Route], tuple[float, Answer]] = {}

    async def index(self, request: web.Request) -> web.Response:
        if "q" in request.query or request.method == "POST":
            return await self.search(request)
        if _wants_page(request, request.query):
            return self._page({})
        engines = {name: str(URL("/engines") / name / "search") for name in self._service.engines}
        return _reply({"broker": "/search", "engines": engines, "example_queries": self._service.examples})

    async def search(self, request: web.Request) -> web.Response:
        service, form = self._service, dict[str, Any](request.query)
        try:
            if len(request.raw_path) > LONGEST_REQUEST:
                raise _Refusal(_TOO_LONG)
            form |= await _posted(request)
            text, page = _checked(form)
            route = self._route(form, request.match_info.get("name"))
            answer = await (self._alone(text, route) if route.alone else self._merged(text, route, page))
        except _Refusal as refusal:
            if _wants_page(request, form):
                return self._page({"q": form.get("q"), "merge": form.get("merge")}, refusal.status, error=str(refusal))
            return _reply({"error": str(refusal)}, refusal.status)
        size = service.settings.depth if route.alone else service.settings.page
        results = list(answer.results(first := (page - 1) * size, size))
        if not _wants_page(request, form):
            return _reply(_as_searxng(text, answer, results))
        return self._page(
            form, path=request.path, route=route, answer=answer, results=results, first=first, number=page
        )

    def _route(self, form: Mapping[str, Any], alone: str | None) -> Route:
        """Return the route of a request whose path names an engine to ask `alone`, or none."""
        engines, listed, merge = self._service.engines, as_text(form.get("engines")), as_text(form.get("merge"))
        if not alone and merge and merge not in OTHER_MERGES:
            raise _Refusal(f"'{merge}' is not among the merges offered here: {', '.join(OTHER_MERGES)}.")
        listed = alone or listed
        names = [listed] if alone or listed in engines else list(filter(None, map(str.strip, listed.split(","))))
        for name in names:
            if name not in engines:
                raise _Refusal(str(unknown("engine", name, engines)), 404 if alone else 400)
        return Route(alone=alone) if alone else Route(frozenset(names) or None, merge)

    async def _alone(self, text: str, route: Route) -> Answer:
        answer = await self._service.search(text, route)
        report = next(each for each in answer.engines if each.name == route.alone)
        if report.status in _HTTP_STATUS:
            raise _Refusal(report.words, _HTTP_STATUS[report.status])
        return answer

    async def _merged(self, text: str, route: Route, page: int) -> Answer:
        """Merge a first page anew, and cut a later one from the same list, although engines come and go."""
        if page > 1 and (text, route) in self._recent:
            made, answer = self._recent[text, route]
            if time.monotonic() - made < _SECONDS_KEPT:
                return answer
        answer = await self._service.search(text, route)
        self._recent.pop((text, route), None)  # so that the oldest stays first
        self._recent[text, route] = time.monotonic(), answer
        if len(self._recent) > _LISTS_KEPT:
            del self._recent[next(iter(self._recent))]
        return answer

    def _page(self, form: Mapping[str, Any], status: int = 200, path: str = "/search", **values: Any) -> web.Response:
        """Return the search page, which runs no script and loads nothing."""
        query, chosen, merge = (as_text(form.get(key)) for key in ("q", "engines", "merge"))
        values |= {"query": query, "chosen": chosen, "merge": merge, "merges": OTHER_MERGES, "path": path}
        text = _TEMPLATES.get_template("search.html").render(values, service=self._service)
        return web.Response(text=text, status=status, content_type="text/html", headers=_HEADERS)


def _checked(form: Mapping[str, Any]) -> tuple[str, int]:
    """Return a request's query and the number of its page, or refuse it."""
    text, page = as_text(form.get("q")), str(form.get("pageno", 1))
    if not text.strip():
        raise _Refusal("No query")
    if not re.fullmatch("[1-9][0-9]{0,8}", page):
        raise _Refusal("pageno is a whole number, from 1.")
    if form.get("format", "json") not in ("json", "html"):
        raise _Refusal("The formats are json and html.")
    return text, int(page)


async def _posted(request: web.Request) -> Mapping[str, Any]:
    try:
        return await request.post()
    except web.HTTPRequestEntityTooLarge:
        raise _Refusal(_TOO_LONG, 413) from None
    except (ValueError, LookupError, *_MALFORMED):
        raise _Refusal("The form cannot be decoded. Send it as UTF-8, and check its Content-Encoding.") from None


def _wants_page(request: web.Request, form: Mapping[str, Any]) -> bool:
    """Return whether `format` asks for HTML or, where it is left out, whether a browser is asking."""
    return form["format"] == "html" if "format" in form else "text/html" in request.headers.get("Accept", "")


def _as_searxng(text: str, answer: Answer, results: list[ScoredResult]) -> dict[str, Any]:
    return {
        "query": text,
        "number_of_results": len(answer.docs),
        "results": [_result(each) for each in results],
        "answers": [],
        "corrections": [answer.nearest_query] if answer.nearest_query else [],
        "infoboxes": [],
        "suggestions": [],
        "unresponsive_engines": [
            [each.name, each.words] for each in answer.engines if each.problem or each.status in _UNRESPONSIVE
        ],
    }


def _result(result: ScoredResult) -> dict[str, Any]:
    hit, engines = result.hit, list(result.ranks)
    return {
        "url": hit.url,
        "title": hit.title,
        "content": hit.content,
        "id": hit.id,
        "engine": engines[0],
        "engines": engines,
        "positions": list(result.ranks.values()),
        "score": result.score,
        "contributions": {"engines": result.engines, "others": result.others},
        "category": "general",
        "template": "default.html",
    }


def _reply(content: dict[str, Any], status: int = 200) -> web.Response:
    body = to_json(content)
    return web.Response(body=body, status=status, content_type="application/json", headers={"Server": PRODUCT})


@asynccontextmanager
async def serving(service: SearchService, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[URL]:
    """Answer HTTP requests, and yield its address. Port 0 takes any that is free."""
    handlers, app = _Handlers(service), web.Application(client_max_size=LONGEST_REQUEST)
    routes = {"/": handlers.index, "/search": handlers.search, "/engines/{name:[^/]+}/search": handlers.search}
    app.add_routes(route(path, handler) for path, handler in routes.items() for route in (web.get, web.post))
    runner = web.AppRunner(app, access_log=None, logger=_logger, shutdown_timeout=0.2, max_line_size=_LONGEST_READ)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise InputError(f"cannot listen there: {error.strerror}. Check --host, or try --port 0.") from None
        yield URL.build(scheme="http", host=host, port=runner.addresses[0][1])
    finally:
        await runner.cleanup()
        await service.close()


def _can_be_opened(url: str) -> bool:
    """Return whether a URL is http or https, and not one that we made up for a simulated document."""
    return is_url(url) and not url.split("/")[2].endswith(".invalid")


def _to_a_word(text: str) -> str:
    """Return a title or a snippet. One that was cut loses its broken word, and ends in an ellipsis."""
    return re.sub(r"\s+\S{0,40}\Z", "", text) + "…" if len(text) == SNIPPET else text


_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.tests["openable"] = _can_be_opened
_TEMPLATES.filters |= {"to_a_word": _to_a_word, "score": lambda value: f"{value:.{DECIMALS}f}"}
