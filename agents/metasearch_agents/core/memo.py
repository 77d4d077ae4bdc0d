"""Small results that the runs in one process would each work out alike, such as the world of a replicate's arms."""

import pickle
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")

MOST_BYTES, MOST_RESULTS = 2_000_000, 32


def remembered(make: Callable[[], T], owner: type, inputs: object, size: int) -> T:
    """Return `make()`, or a copy of what it returned lately for the same owner and inputs.

    Results are kept as bytes, so nothing that a run does to its own copy can reach another run.

    Args:
        owner: The class whose methods `make` calls, since a subclass may work differently.
        inputs: Everything else that the result depends on, as plain data.
        size: Roughly the bytes of the result and the inputs. Above `MOST_BYTES`, nothing is kept.
    """
    if size > MOST_BYTES:
        return make()
    if kept := _place(owner, pickle.dumps(inputs)):
        return pickle.loads(kept[0])
    result = make()
    if len(packed := pickle.dumps(result)) <= MOST_BYTES:
        kept[:] = [packed]
    return result


@lru_cache(MOST_RESULTS)
def _place(owner: type, inputs: bytes) -> list[bytes]:
    return []
