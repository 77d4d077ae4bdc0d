"""Working on the parts of a large file in threads, while the results are being used."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

A = TypeVar("A")
B = TypeVar("B")


def map_ahead(work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Yield `work(item)` for each item in order, keeping only a few ahead."""
    count = pl.thread_pool_size()
    started: deque[Future[B]] = deque()
    with ThreadPoolExecutor(count) as threads:
        for item in items:
            started.append(threads.submit(work, item))
            if len(started) > 2 * count:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
