"""Rate limits: how many requests a host gets at once, and how often."""

import asyncio
import ipaddress
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from email.utils import mktime_tz, parsedate_tz

from yarl import URL

from metasearch_sim.live.remote.endpoint import PRESETS, Endpoint

POLITE_RATE, POLITE_CONCURRENCY, LOOPBACK_CONCURRENCY = 2.0, 2, 8
LONGEST_PAUSE = 60.0
"""Seconds of `Retry-After` that are waited out. Through a longer pause, queries go unasked."""


def is_loopback(url: URL) -> bool:
    """Return whether an address is on this machine."""
    with suppress(ValueError):
        return ipaddress.ip_address(url.host or "").is_loopback
    return url.host == "localhost"


def host_of(endpoint: Endpoint) -> str:
    """Return the name under which limits are shared. On loopback, each port is a server of its own."""
    url = URL(endpoint.url)
    return f"loopback:{url.port}" if is_loopback(url) else str(url.host).rstrip(".")


class Busy(Exception):
    """A request's turn will not come soon enough. The message says why."""


class Host:
    """The queue for one host. Of the limits of the engines that share it, the strictest holds."""

    def __init__(self, endpoints: Sequence[Endpoint]) -> None:
        self._endpoints, self.simulated = endpoints, False
        self._local = is_loopback(URL(endpoints[0].url))
        usual = LOOPBACK_CONCURRENCY if self._local else POLITE_CONCURRENCY
        self.concurrency = min(each.concurrency or usual for each in endpoints)
        self._slots, self._line = asyncio.Semaphore(self.concurrency), asyncio.Lock()
        self._last_sent = self._paused_until = -math.inf

    @property
    def rate(self) -> float:
        """Requests a second. Our own `serve`, which sets `simulated`, is not held to the rate meant for SearXNG."""
        relays = not self.simulated and any(PRESETS[each.preset].relays for each in self._endpoints)
        usual = math.inf if self._local and not relays else POLITE_RATE
        return min(each.rate or usual for each in self._endpoints)

    def pause(self, retry_after: str) -> None:
        """Send nothing for as long as a `Retry-After` header says, in seconds or by a date; or for 1 s."""
        seconds = 1.0
        with suppress(ValueError, OverflowError):
            date = parsedate_tz(retry_after)
            seconds = mktime_tz(date) - time.time() if date else float(retry_after)
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    @asynccontextmanager
    async def turn(self, patience: float | None = None) -> AsyncIterator[None]:
        """Wait, for at most `patience` seconds, until a request may be sent, and hold a place for it."""
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(patience), self._line:
                    await held.enter_async_context(self._slots)
                    await self._pace()
            except TimeoutError:
                raise Busy("the host's limits left no turn within the deadline.") from None
            yield

    async def _pace(self) -> None:
        while (wait := max(self._last_sent + 1 / self.rate, self._paused_until) - time.monotonic()) > 0:
            if self._paused_until - time.monotonic() > LONGEST_PAUSE:
                raise Busy("the server asked for a long pause with Retry-After.")
            await asyncio.sleep(wait)
        self._last_sent = time.monotonic()
