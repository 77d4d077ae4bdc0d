"""A scenario's broker and engines over HTTP, in SearXNG's JSON format."""

import logging
import re
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic_core import to_json
from yarl import URL

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.messages.lists import Status
from metasearch_sim.remote.client import PRODUCT
from metasearch_sim.remote.replies import as_text
from metasearch_sim.serving.desk import Answer, Desk, Result, explain

LONGEST_REQUEST = 16_384
"""Bytes, of a URL or of a form."""

_LISTS_KEPT, _SECONDS_KEPT = 1024, 600.0
_HTTP_STATUS: dict[int, int] = {Status.FAILED: 500, Status.TIMED_OUT: 504, Status.SUSPENDED: 503, Status.NOT_ASKED: 503}

# A malformed or overlong request gets its 400, and is no fault of ours to print a traceback for.
_logger = logging.getLogger("metasearch_sim.serve")
_logger.addFilter(lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError)))


class _Service:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._recent: OrderedDict[str, tuple[float, Answer]] = OrderedDict()

    async def search(self, request: web.Request) -> web.Response:
        try:
            form: Mapping[str, Any] = {**request.query, **await request.post()}
        except (ValueError, LookupError):
            return _reply({"error": "The form cannot be decoded. Send it as UTF-8."}, 400)
        text, page = as_text(form.get("q")), form.get("pageno", "1")
        if not text.strip():
            return _reply({"error": "No query"}, 400)
        if not re.fullmatch("[1-9][0-9]{0,8}", str(page)):
            return _reply({"error": "pageno is a whole number, from 1."}, 400)
        if form.get("format", "json") != "json":
            return _reply({"error": "The only format is json."}, 400)
        desk, name = self._desk, request.match_info.get("name")
        if name is None:
            answer, size = await self._merged(text, int(page)), desk.settings.page
        elif name in desk.engines:
            engine = desk.engines.index(name)
            answer, size = await desk.search(text, engine), desk.settings.depth
            if (status := answer.status[engine]) in _HTTP_STATUS:
                return _reply({"error": explain(status, answer.problems.get(name, ""))}, _HTTP_STATUS[status])
        else:
            return _reply({"error": str(unknown("engine", name, desk.engines))}, 404)
        return _reply(
            {
                "query": text,
                "number_of_results": len(answer.docs),
                "results": [_result(each) for each in desk.results(answer, (int(page) - 1) * size, size)],
                "answers": [],
                "corrections": [answer.borrowed] if answer.borrowed else [],
                "infoboxes": [],
                "suggestions": [],
                "unresponsive_engines": [
                    [engine, explain(status, answer.problems.get(engine, ""))]
                    for engine, status in zip(desk.engines, answer.status, strict=True)
                    if Status.TIMED_OUT <= status <= Status.SUSPENDED or engine in answer.problems
                ],
            }
        )

    async def _merged(self, text: str, page: int) -> Answer:
        """Merge a first page anew, and cut a later one from the same list, although engines come and go."""
        if page > 1 and text in self._recent:
            made, answer = self._recent[text]
            if time.monotonic() - made < _SECONDS_KEPT:
                return answer
        answer = await self._desk.search(text)
        self._recent[text] = time.monotonic(), answer
        self._recent.move_to_end(text)
        if len(self._recent) > _LISTS_KEPT:
            self._recent.popitem(last=False)
        return answer

    async def index(self, request: web.Request) -> web.Response:
        if "q" in request.query:
            return await self.search(request)
        engines = {name: str(URL("/engines") / name / "search") for name in self._desk.engines}
        return _reply({"broker": "/search", "engines": engines, "example_queries": self._desk.examples})


def _result(result: Result) -> dict[str, Any]:
    hit, score, ranks = result
    engines = list(ranks)
    return {
        "url": hit.url,
        "title": hit.title,
        "content": hit.content,
        "id": hit.id,
        "engine": engines[0],
        "engines": engines,
        "positions": list(ranks.values()),
        "score": score,
        "category": "general",
        "template": "default.html",
    }


def _reply(content: dict[str, Any], status: int = 200) -> web.Response:
    body = to_json(content)
    return web.Response(body=body, status=status, content_type="application/json", headers={"Server": PRODUCT})


@asynccontextmanager
async def serving(desk: Desk, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[URL]:
    """Serve a desk, and yield its address. Port 0 takes any that is free."""
    service, app = _Service(desk), web.Application(client_max_size=LONGEST_REQUEST)
    app.router.add_get("/", service.index)
    for path in ("/search", "/engines/{name:[^/]+}/search"):
        app.router.add_get(path, service.search)
        app.router.add_post(path, service.search)
    runner = web.AppRunner(app, access_log=None, logger=_logger, shutdown_timeout=0.2, max_line_size=LONGEST_REQUEST)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise InputError(f"cannot listen there: {error.strerror}. Check --host, or try --port 0.") from None
        yield URL.build(scheme="http", host=host, port=runner.addresses[0][1])
    finally:
        await runner.cleanup()
        await desk.close()
