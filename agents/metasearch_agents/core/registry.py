"""Everything a scenario can name, each with a pydantic model of its parameters.

Built-ins and plug-ins both arrive through `register`.
"""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from os import PathLike, fspath
from types import CodeType
from typing import Any, ClassVar, Self, TypeVar

from pydantic import Field, GetCoreSchemaHandler, ValidationInfo
from pydantic_core import core_schema

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters

C = TypeVar("C", bound=type)

REGISTRY: dict[str, dict[str, Any]] = {
    family: {}
    for family in (
        "world",
        "behaviour",
        "clicks",
        "drift_rule",
        "dynamics",
        "engine",
        "expert",
        "publisher",
        "selector",
        "merge",
        "personaliser",
        "routing",
        "event",
        "measure",
        "design",
    )
}
"""The registered classes, by family and name."""

BY_SUFFIX: dict[tuple[str, str], Any] = {}
"""The classes that are named by the path of a file, by family and the file's suffix."""

_ESSENTIAL = ("world", "behaviour", "clicks", "drift_rule")
_PLAINEST = {"merge": "rrf", "selector": "all"}

_OTHERS_HOOKS = {"step", "update", "tick", "apply", "act", "run", "start", "stop", "on_step", "each_day", "every_day"}
_OTHERS_HOOKS |= {"end_of_day", "begin_day", "daily", "learn", "observe", "record", "finish", "begin", "end"}


class Spec(Parameters):
    """The parameters of something registered, and its name."""

    kind: str = Field("", description="The registered name.")
    enabled: bool = Field(True, description="Set to false to leave this out.")

    def check(self, scenario: Any) -> None:
        """Raise an InputError if these parameters do not fit the rest of the scenario."""

    def _validated(self) -> Self:
        """Return these parameters, once every validator has run."""
        return self


def register(family: str, name: str) -> Callable[[C], C]:
    """Return a class decorator that lets scenarios use the class by `name`."""
    if family not in REGISTRY:
        raise unknown("family", family, REGISTRY)

    def add(cls: C) -> C:
        taken = REGISTRY[family].get(name, cls)
        if (taken.__module__, taken.__qualname__) != (cls.__module__, cls.__qualname__):
            raise InputError(f"the {family} '{name}' is already defined in {taken.__module__}. Rename yours.")
        REGISTRY[family][name] = cls
        return cls

    return add


def lookup(family: str, name: object) -> Any:
    """Return the class registered as `name`, or the one that reads a file of that name."""
    for (own, suffix), cls in BY_SUFFIX.items():
        if own == family and isinstance(name, str) and name.lower().endswith(suffix):
            return cls
    if not isinstance(name, str) or name not in REGISTRY[family]:
        raise unknown(family, name, sorted(REGISTRY[family]))
    return REGISTRY[family][name]


def parts_of(spec: Spec) -> list[Spec]:
    """Return a spec, and those of everything that it builds on."""
    return [spec, *(part for _, value in spec if isinstance(value, Spec) for part in parts_of(value))]


def summary(cls: type) -> str:
    """Return the first paragraph of a registered class's docstring, on one line."""
    return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())


def resolve(family: str, value: object, default: str | None = None, context: Any = None) -> Spec:
    """Return `"name"` or `{kind = "name", ...}` as the checked parameters of the class with that name."""
    if isinstance(value, Spec):
        return value
    table = {"kind": value} if isinstance(value, str | PathLike) else value
    if not isinstance(table, Mapping):
        raise InputError(f"should be a table, or the name of a kind, but is {value!r}.")
    kind = table.get("kind", default)
    if kind is None:
        raise InputError(f"needs a kind. Choices: {', '.join(sorted(REGISTRY[family]))}.")
    kind = fspath(kind) if isinstance(kind, PathLike) else kind
    spec = lookup(family, kind).Params.model_validate({**table, "kind": kind}, context=context)
    if not spec.enabled and family in _ESSENTIAL:
        raise InputError("this cannot be disabled. Choose another kind instead.")
    return spec._validated()


class OneOf:
    """Marks a parameter that names something registered, and turns it into that thing's `Spec`.

    For example: `base: Annotated[Any, OneOf("merge", "rrf")] = "rrf"`.
    """

    def __init__(self, family: str, default: str | None = None) -> None:
        self.family, self.default = family, default

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        def validate(value: object, info: ValidationInfo) -> Spec:
            return resolve(self.family, value, self.default, info.context)

        dump = core_schema.plain_serializer_function_ser_schema(
            lambda spec, info: spec.model_dump(mode=info.mode), info_arg=True
        )
        return core_schema.with_info_plain_validator_function(validate, serialization=dump)


class Component:
    """A registered class, made from its validated parameters and whatever its family may see.

    Attributes:
        params: An instance of the nested `Params` model.
        context: The broker's `Context` for a stage; the model for an event, a measure or a dynamics part.
    """

    Params: ClassVar[type[Spec]] = Spec
    restarts_on: ClassVar[tuple[str, ...]] = ()
    """The parameters whose change during a run makes what it has learned useless."""

    def __init__(self, params: Any, context: Any = None) -> None:
        self.params = params
        self.context = context
        self._parts: list[Component] = []
        self.setup()

    def setup(self) -> None:
        """Create this component's state."""

    def part(self, family: str, spec: Spec) -> Any:
        """Make a component that this one builds on. It shares the context, and learns when this one does."""
        self._parts.append(create(family, spec, self.context))
        return self._parts[-1]

    def retuned(self, family: str, spec: Spec) -> Any:
        """Return this component with new parameters and all it has learned, or a new one if it cannot be."""
        keys = ["kind", *self.restarts_on, *(key for key, value in spec if isinstance(value, Spec))]
        if not spec.enabled or any(getattr(spec, key, None) != getattr(self.params, key, None) for key in keys):
            return create(family, spec, self.context)
        self.params = spec
        return self

    def walk(self) -> Iterator[Any]:
        """Yield every part that this component builds on, and then itself."""
        for part in self._parts:
            yield from part.walk()
        yield self


def create(family: str, spec: Spec, context: Any = None) -> Any:
    """Return the component that `spec` describes or, for a disabled stage, its base or else the plainest kind."""
    if not spec.enabled and family in _PLAINEST:
        return create(family, getattr(spec, "base", None) or resolve(family, _PLAINEST[family]), context)
    return lookup(family, spec.kind)(spec, context)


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
