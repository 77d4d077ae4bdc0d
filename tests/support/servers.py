"""Servers on loopback: mocks for http engines to ask, and our own. A conftest.py imports these with `*`."""

import asyncio
import time
from contextlib import AsyncExitStack
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

import metasearch_sim
from metasearch_sim.live.serving.server import serving
from metasearch_sim.live.serving.service import SearchService
from metasearch_sim.study.api import prepare

__all__ = ["scenario", "served", "server", "service", "simulate", "stack"]

SMALL = {"steps": 3, "world": {"documents": 900, "queries": 40}, "users": {"everyone": {"count": 60}}}


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def server(stack):
    """Start a server on loopback that keeps every request. It answers with fixed JSON, or through a handler."""

    async def start(answer):
        seen = []

        async def handle(request):
            body = await request.json() if request.can_read_body else None
            seen.append(
                SimpleNamespace(
                    at=time.monotonic(),
                    method=request.method,
                    path=request.path,
                    query=dict(request.query),
                    headers=request.headers,
                    body=body,
                    peer=request.transport.get_extra_info("peername"),
                )
            )
            reply = await answer(request) if callable(answer) else answer
            return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)

        runner = web.ServerRunner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.01)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        site = web.TCPSite(runner, "127.0.0.1", 0)
        await site.start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        table = {"kind": "http", "url": url + "/search", "params": {"q": "{query}"}}
        return SimpleNamespace(url=url, seen=seen, table=table, stop=site.stop)

    return start


@pytest.fixture
def scenario():
    """Return a small scenario with these engines."""
    return lambda engines, **tables: SMALL | {"engines": engines} | tables


@pytest.fixture
def service(stack, scenario):
    """Return a live search service over these engines."""

    def make(engines, step=1, **tables):
        made = SearchService(prepare(scenario(engines, **tables)).runs[0].scenario, live=True, step=step)
        stack.push_async_callback(made.close)
        return made

    return make


@pytest.fixture
def served(stack, service):
    """Serve these engines, and return the address and a function that gets a status and JSON from a path."""

    async def start(engines, **options):
        url = await stack.enter_async_context(serving(service(engines, **options)))
        session = await stack.enter_async_context(aiohttp.ClientSession(url))

        async def get(path="/search", **params):
            async with session.get(path, params=params) as response:
                return response.status, await response.json()

        return SimpleNamespace(url=str(url), get=get, session=session)

    return start


@pytest.fixture
def simulate():
    """Run a scenario's first arm in a thread, so that this loop's servers can answer, and return its tables."""

    def run(scenario, before_step=lambda model: None):
        model = metasearch_sim.build(scenario, live=True)
        try:
            while model.running:
                before_step(model)
                model.step()
        finally:
            model.close()
        return model.log.take()

    return lambda *arguments: asyncio.to_thread(run, *arguments)
