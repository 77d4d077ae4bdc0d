"""A scenario's broker and engines over HTTP: as a search page, and in SearXNG's JSON format."""

import logging
import re
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NamedTuple

from aiohttp import web
from aiohttp.http import HttpProcessingError
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from pydantic_core import to_json
from yarl import URL

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.messages.lists import Status
from metasearch_sim.live.remote.catalogue import is_url
from metasearch_sim.live.remote.client import PRODUCT
from metasearch_sim.live.remote.replies import SNIPPET, as_text
from metasearch_sim.live.serving.answers import DECIMALS, Answer, EngineReport, ScoredResult, engine_reports
from metasearch_sim.live.serving.service import OTHER_MERGES, SearchService

LONGEST_REQUEST = 16_384
"""Bytes, of a URL or of a form."""

_LONGEST_READ = 2**21  # Chromium's longest URL. Past this, aiohttp refuses in its own words.
_TOO_LONG = f"The query is too long: a request may have {LONGEST_REQUEST:,} bytes once encoded. Use fewer words."
_LISTS_KEPT, _SECONDS_KEPT = 1024, 600.0
_HTTP_STATUS: dict[int, int] = {Status.FAILED: 500, Status.TIMED_OUT: 504, Status.SUSPENDED: 503, Status.NOT_ASKED: 503}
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


class _Search(NamedTuple):
    """A valid request. `engine` is one to ask alone, `among` those that `engines=` names, and `merge` another."""

    text: str
    page: int
    engine: int | None
    among: frozenset[int] | None = None
    merge: str = ""


class _Handlers:
    def __init__(self, service: SearchService) -> None:
        self._service = service
        self._recent: OrderedDict[tuple[str, frozenset[int] | None, str], tuple[float, Answer]] = OrderedDict()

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
            search = self._validated(form, request.match_info.get("name"))
            answer = await (self._merged(search) if search.engine is None else self._alone(search.text, search.engine))
        except _Refusal as refusal:
            if _wants_page(request, form):
                return self._page({"q": form.get("q"), "merge": form.get("merge")}, refusal.status, error=str(refusal))
            return _reply({"error": str(refusal)}, refusal.status)
        size = service.settings.page if search.engine is None else service.settings.depth
        first = (search.page - 1) * size
        results, reports = list(service.results(answer, first, size)), engine_reports(service.engines, answer)
        if not _wants_page(request, form):
            return _reply(_as_searxng(search.text, answer, results, reports))
        merged = f"merged by {search.merge or service.settings.merge.kind}"
        source = merged if search.engine is None else f"from {service.engines[search.engine]}"
        values: dict[str, Any] = {"answer": answer, "results": results, "reports": reports, "source": source}
        return self._page(form, first=first, number=search.page, path=request.path, **values)

    def _validated(self, form: Mapping[str, Any], alone: str | None) -> _Search:
        text, number, engines = as_text(form.get("q")), form.get("pageno", "1"), self._service.engines
        if not text.strip():
            raise _Refusal("No query")
        if not re.fullmatch("[1-9][0-9]{0,8}", str(number)):
            raise _Refusal("pageno is a whole number, from 1.")
        if form.get("format", "json") not in ("json", "html"):
            raise _Refusal("The formats are json and html.")
        if alone is not None:
            return _Search(text, int(number), self._engine(alone, 404))
        if (merge := as_text(form.get("merge"))) and merge not in OTHER_MERGES:
            raise _Refusal(f"'{merge}' is not among the merges offered here: {', '.join(OTHER_MERGES)}.")
        listed = as_text(form.get("engines"))
        names = [listed] if listed in engines else filter(None, map(str.strip, listed.split(",")))
        return _Search(text, int(number), None, frozenset(self._engine(name, 400) for name in names) or None, merge)

    def _engine(self, name: str, status_if_unknown: int) -> int:
        if name not in self._service.engines:
            raise _Refusal(str(unknown("engine", name, self._service.engines)), status_if_unknown)
        return self._service.engines.index(name)

    async def _alone(self, text: str, engine: int) -> Answer:
        answer = await self._service.search(text, engine)
        if answer.status[engine] in _HTTP_STATUS:
            report = engine_reports(self._service.engines, answer)[engine]
            raise _Refusal(report.status, _HTTP_STATUS[answer.status[engine]])
        return answer

    async def _merged(self, search: _Search) -> Answer:
        """Merge a first page anew, and cut a later one from the same list, although engines come and go."""
        key = search.text, search.among, search.merge
        if search.page > 1 and key in self._recent:
            made, answer = self._recent[key]
            if time.monotonic() - made < _SECONDS_KEPT:
                return answer
        answer = await self._service.search(search.text, among=search.among, merge=search.merge)
        self._recent[key] = time.monotonic(), answer
        self._recent.move_to_end(key)
        if len(self._recent) > _LISTS_KEPT:
            self._recent.popitem(last=False)
        return answer

    def _page(self, form: Mapping[str, Any], status: int = 200, path: str = "/search", **values: Any) -> web.Response:
        """Return the search page, which runs no script and loads nothing."""
        values |= {"query": as_text(form.get("q")), "chosen": as_text(form.get("engines")), "path": path}
        text = _template().render(values, service=self._service, merges=OTHER_MERGES, merge=as_text(form.get("merge")))
        return web.Response(text=text, status=status, content_type="text/html", headers=_HEADERS)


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


def _as_searxng(text: str, answer: Answer, results: list[ScoredResult], reports: list[EngineReport]) -> dict[str, Any]:
    return {
        "query": text,
        "number_of_results": answer.total,
        "results": [_result(each) for each in results],
        "answers": [],
        "corrections": [answer.nearest_query] if answer.nearest_query else [],
        "infoboxes": [],
        "suggestions": [],
        "unresponsive_engines": [
            [report.name, report.status]
            for report, status in zip(reports, answer.status, strict=True)
            if Status.TIMED_OUT <= status <= Status.SUSPENDED or report.name in answer.problems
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


@cache
def _template() -> Template:
    templates = Environment(
        loader=PackageLoader("metasearch_sim.live.serving"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.tests["openable"] = _can_be_opened
    templates.filters["to_a_word"] = _to_a_word
    templates.filters["score"] = lambda value: f"{value:.{DECIMALS}f}"
    return templates.get_template("search.html")
