"""Asking one server: the only place where a request is sent or a key is read."""

import asyncio
import logging
import os
import re
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from html import unescape
from typing import Any
from urllib.parse import unquote, unquote_plus

import aiohttp
from yarl import URL

from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import Status
from metasearch_sim.live.remote.endpoint import PRESETS, Endpoint, fill
from metasearch_sim.live.remote.hosts import Busy, Host, host_of
from metasearch_sim.live.remote.replies import SNIPPET, Hit, Outcome, ReplyReader, reason_in

PRODUCT = "metasearch-sim"
"""How our requests and our own server introduce themselves."""
FAILURES_IN_A_ROW = 20
"""After so many, the rest of a step's queries go unasked: a dead server must not cost a deadline for each."""

_REFUSAL_HOLDS = 600.0
_LONG_WAIT = 30.0
_PIECE = 6
"""Letters in a row of a key that count as an echo of it."""
_SERVER_SAYS = " The server says: "

logger = logging.getLogger("metasearch_sim")


class Client:
    """One engine's requests. Failures are returned as data, and none holds any part of the key."""

    def __init__(self, name: str, endpoint: Endpoint, host: Host) -> None:
        self.name, self.endpoint, self.host = name, endpoint, host
        self._preset = PRESETS[endpoint.preset]
        url = URL(endpoint.url)
        self._url = url.with_path(fill(url.path, {"name": name})) if "{name}" in url.path else url.with_query(None)
        key = _read_key(name, endpoint.key_env)
        self._keys = {"key": key, "key_base64": b64encode(key.encode()).decode()}
        headers = {"user-agent": PRODUCT, "accept": "application/json"} | self._preset.headers
        if key and not endpoint.places_key:
            headers["authorization"] = self._preset.authorization
        headers |= {name.lower(): value for name, value in endpoint.headers.items()}
        params = {k: str(v).lower() if isinstance(v, bool) else v for k, v in endpoint.query_params.items()}
        self._template = {"headers": headers, "params": params, "json": endpoint.body or None}
        self._session: aiohttp.ClientSession | None = None
        self._good: dict[tuple[str, int], Outcome] = {}
        self._refusal, self._refused_until, self._accepted = "", 0.0, False
        self._said: set[str] = set()
        self.reader = ReplyReader(endpoint, self._say)

    async def ask_all(self, texts: Sequence[str], depth: int, deadline: float, give_up: bool) -> list[Outcome]:
        """Ask a step's queries. With `reuse`, a good reply to any earlier run of the study stands."""
        outcomes = {text: self._good[text, depth] for text in texts if (text, depth) in self._good}
        waiting = [text for text in reversed(texts) if text not in outcomes]
        failures = 0

        async def work() -> None:
            nonlocal failures
            while waiting and not (give_up and failures >= FAILURES_IN_A_ROW):
                text = waiting.pop()
                outcome = await self.ask(text, depth, deadline)
                failures = failures + 1 if outcome.status in (Status.FAILED, Status.TIMED_OUT) else 0
                outcomes[text] = replace(outcome, hits=[Hit(*hit[:3]) for hit in outcome.hits])
                if outcome.problem and not outcome.awaits:
                    self._say(outcome.problem)
                if len(waiting) / self.host.rate > _LONG_WAIT:
                    self._say(f"this will be slow, as its host's rate is {self.host.rate:g} requests a second.")

        await asyncio.gather(*(work() for _ in range(self.host.concurrency)))
        for text in outcomes:
            outcomes[text] = outcome = self.reader.settled(outcomes[text])
            if outcome.good and self.endpoint.reuse:
                self._good[text, depth] = outcome
            elif outcome.awaits:
                self._say(outcome.problem)
        unasked = Outcome(Status.SUSPENDED, f"{FAILURES_IN_A_ROW} requests in a row had failed.")
        return [outcomes.get(text, unasked) for text in texts]

    async def ask(self, text: str, depth: int, deadline: float, patience: float | None = None) -> Outcome:
        """Ask one query, once. The deadline runs from sending, and `patience` limits the wait before that."""
        if self._preset.syntax:
            text = re.sub(self._preset.syntax, " ", text)
        if not text.strip():  # some servers answer an empty query with everything
            return Outcome(Status.OK)
        request = fill(self._template, {"query": text, "depth": depth, "name": self.name, **self._keys})
        try:
            self._stop_if_refused()
            async with self.host.turn(patience):
                self._stop_if_refused()
                sent = time.perf_counter()
                failure, body = await self._fetch(request, deadline)
                elapsed = min(time.perf_counter() - sent, deadline)
        except Busy as busy:
            return Outcome(Status.SUSPENDED, str(busy))
        outcome = failure or self.reader.read(body, depth, self.host.simulated)
        if outcome.problem and (reason := reason_in(body)):
            quoted = "(left out, as it may echo the key)" if self._echoes_key(reason) else reason[:SNIPPET]
            outcome = replace(outcome, problem=f"{outcome.problem}{_SERVER_SAYS}{quoted}")
        return replace(outcome, elapsed=deadline if outcome.status == Status.TIMED_OUT else elapsed)

    def holds_key(self, text: str) -> bool:
        """Return whether some text from a reply spells out the key, and so must stay out of files and messages."""
        keys = [key for key in self._keys.values() if key]
        return any(key in form for key in keys for form in (text, unquote(text), unquote_plus(text)))

    async def close(self) -> None:
        """Close the pooled connections. A later request opens new ones."""
        self.reader.warn_of_unseen_flags()
        if self._session:
            await self._session.close()
        self._session = None

    def _echoes_key(self, reason: str) -> bool:
        """Return whether a reason holds a few letters in a row of the key, which a server may echo cut or encoded."""
        parts = (part for key in self._keys.values() for part in key.lower().split(":") if part)
        pieces = {part[start : start + _PIECE] for part in parts for start in range(max(len(part) - _PIECE, 0) + 1)}
        forms = reason, unquote(reason), unquote_plus(reason), unescape(reason)
        return any(piece in form.lower() for form in forms for piece in pieces)

    def _stop_if_refused(self) -> None:
        if time.monotonic() < self._refused_until:
            raise Busy(self._refusal)

    async def _fetch(self, request: dict[str, Any], deadline: float) -> tuple[Outcome | None, bytes]:
        """Return how the request failed, if it did, and the body of the reply."""
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            middlewares=[_never_twice],
        )
        method = self.endpoint.method or ("POST" if self.endpoint.body else "GET")
        failure = None
        try:
            async with (
                asyncio.timeout(deadline),
                self._session.request(method, self._url, allow_redirects=False, **request) as response,
            ):
                self.host.simulated |= response.headers.get("Server") == PRODUCT
                if response.status != 200:
                    failure = self._failure(response.status, response.headers.get("Retry-After", ""))
                self._accepted |= not failure
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > self.endpoint.max_bytes:
                        problem = f"the reply is over max_bytes ({self.endpoint.max_bytes:,})."
                        break
                else:
                    return failure, bytes(body)
        except TimeoutError:
            return failure or Outcome(Status.TIMED_OUT, f"no whole reply came within {deadline:g} s."), b""
        except aiohttp.ClientSSLError:
            problem = "TLS failed. Check https against http, and the certificate."
        except aiohttp.ClientConnectorError:
            problem = f"could not connect to {self._url.origin()}. Is it running?"
        except aiohttp.ClientError:
            problem = "the connection broke, or did not speak HTTP."
        return failure or Outcome(Status.FAILED, problem), b""

    def _failure(self, status: int, retry_after: str) -> Outcome:
        advice = ""
        if status == 429 or retry_after:
            self.host.pause(retry_after)
            advice = self._preset.too_many if status == 429 else ""
        elif status in (401, 403):
            advice = self._preset.forbidden if status == 403 else "Check the key that key_env names."
            if not self._accepted:
                self._refusal = f"not asked again after HTTP {status}."
                self._refused_until = time.monotonic() + _REFUSAL_HOLDS
        elif 300 <= status < 400:
            advice = f"Redirects are not followed: give the final url, as in {self._preset.example}."
        elif status == 400:
            advice = f"Check the request. {self.endpoint.advice_if_empty}"
        elif status in (404, 405):
            advice = f"Check that url is like {self._preset.example}."
        return Outcome(Status.FAILED, f"HTTP {status}. {advice}".strip())

    def _say(self, message: str) -> None:
        """Warn once of each kind of problem. The server's reason may differ from query to query."""
        if (kind := message.partition(_SERVER_SAYS)[0]) not in self._said:
            self._said.add(kind)
            logger.warning("engine %s: %s", self.name, message)


def connect(engines: list[tuple[str, Endpoint]]) -> dict[tuple[str, str], Client]:
    """Return the clients of a whole study. Its runs share them, and so share each host's limits and good replies."""
    tables = {(name, each.model_dump_json()): each for name, each in engines}
    sharing = defaultdict(list)
    for endpoint in tables.values():
        sharing[host_of(endpoint)].append(endpoint)
    hosts = {name: Host(endpoints) for name, endpoints in sharing.items()}
    return {key: Client(key[0], each, hosts[host_of(each)]) for key, each in tables.items()}


async def _never_twice(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Keep aiohttp from sending a GET again, outside our limits, when a connection drops."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise aiohttp.ClientConnectionError from None


def _read_key(engine: str, variable: str | None) -> str:
    if variable is None:
        return ""
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch("[ -~]+", key):
        raise InputError(f"engine {engine}: set the environment variable {variable} to its key, one line of ASCII.")
    return key
