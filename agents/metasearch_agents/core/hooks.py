"""Refusing a plug-in's method that looks like a hook, but that nothing would ever call."""

import inspect
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from types import CodeType

from metasearch_agents.core.errors import InputError

_OTHERS_HOOKS = {"step", "update", "tick", "apply", "act", "run", "start", "stop", "on_step", "each_day", "every_day"}
_OTHERS_HOOKS |= {"end_of_day", "begin_day", "daily", "learn", "observe", "record", "finish", "begin", "end"}


def refuse_uncalled(cls: type, hooks: Sequence[str], reserved: Collection[str] = ()) -> None:
    """Raise an InputError if a class defines a `reserved` name, or a near miss of a hook that it never calls itself."""
    own = [each for each in vars(cls).values() if inspect.isfunction(each)]
    called = {name for method in own for name in _names(method.__code__)}
    for name, value in vars(cls).items():
        if name.startswith("_") or name in hooks:
            continue
        near = name in _OTHERS_HOOKS or get_close_matches(name, hooks, cutoff=0.8)
        if name in reserved or (near and inspect.isfunction(value) and name not in called):
            raise InputError(
                f"{cls.__name__}.{name} would never be used by a step. The hooks are {', '.join(hooks)}; "
                "set attributes on the instance, in a hook."
            )


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
