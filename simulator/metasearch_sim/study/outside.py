"""The registered classes that a scenario uses and that are not ours."""

import hashlib
import inspect
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.plugins import BUILT_IN
from metasearch_sim.scenario.schema import Scenario


def outside_parts(scenario: Scenario) -> dict[tuple[str, str], type]:
    """Return, by family and name, those named anywhere in the scenario, even in an event's changes."""
    outside = {
        (family, name): cls for family, own in REGISTRY.items() for name, cls in own.items() if cls not in BUILT_IN
    }
    text = json.dumps(scenario.model_dump(mode="json")) if outside else ""
    return {key: cls for key, cls in outside.items() if json.dumps(key[1]) in text}


@cache
def code_hash(cls: type) -> str:
    """Return the SHA-256 of the source of a class's methods, which Python keeps even for a notebook's."""
    return hashlib.sha256("".join(_sources(cls)).encode()).hexdigest()


def _sources(cls: type) -> Iterator[str]:
    methods: list[Any] = [each for each in vars(cls).values() if inspect.isfunction(each)]
    wrapped = [each for method in methods for each in inspect.getclosurevars(method).nonlocals.values()]
    for function in filter(inspect.isfunction, methods + wrapped):
        with suppress(OSError):  # typed at a prompt
            yield inspect.getsource(function)
