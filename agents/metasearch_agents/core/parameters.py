"""The base of every table of parameters, its common field types, and its error messages.

Validation takes an optional context: a `Surroundings`, which says where paths start and what categories exist.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo
from pydantic import model_validator as validator

from metasearch_agents.core.errors import InputError, unknown

if TYPE_CHECKING:
    from metasearch_agents.core.taxonomy import Taxonomy


@dataclass
class Surroundings:
    """What a table of parameters is checked against."""

    taxonomy: "Taxonomy | None" = None
    folder: Path = field(default_factory=Path)
    inputs: list[Path] = field(default_factory=list)
    """Every input file met so far."""


class Parameters(BaseModel):
    """A table of parameters that refuses keys it does not know."""

    model_config = ConfigDict(allow_inf_nan=False, validate_default=True, defer_build=True, extra="forbid")

    @validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        for key, value in table.items() if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
            if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                raise InputError(f"'{key}' needs a number, not {str(value).lower()}.")
        return table


def _check_category(name: str, info: ValidationInfo) -> str:
    if info.context and info.context.taxonomy:
        info.context.taxonomy.find(name)
    return name


def _check_shares(shares: dict[str, float]) -> dict[str, float]:
    if not any(shares.values()):
        raise InputError("give at least one category a share above 0.")
    return shares


Share = Annotated[float, Field(ge=0, le=1)]
Category = Annotated[str, AfterValidator(_check_category)]
CategoryShares = Annotated[dict[Category, Annotated[float, Field(ge=0)]], AfterValidator(_check_shares)]


def describe(error: ValidationError) -> str:
    """Return a validation error as one sentence that starts with the dotted key at fault."""
    problems = [([str(key) for key in each["loc"] if not _names_a_type(key)], each) for each in error.errors()]
    # Each branch of a union has its say: our own messages, and then the deepest, are the most to the point.
    keys, problem = max(problems, key=lambda each: (each[1]["type"] == "value_error", len(each[0])))
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        message = "this key is required."
    else:
        wanted = ", or ".join(_wanted(each["msg"]) for own, each in problems if own == keys)
        message = f"{wanted.replace(', or should be', ', or')}, but is {problem['input']!r}."
    return ": ".join(filter(None, [".".join(keys), message]))


def _wanted(message: str) -> str:
    if "valid path" in message:
        return "should be a file name"
    message = re.split(" or instance of|, unable to|, got a", message.removeprefix("Input "))[0]
    return message.replace("valid dictionary", "table").replace("a valid integer", "a whole number")


def _names_a_type(key: str | int) -> bool:
    """Return whether this is pydantic's label for a branch of a union, and not a key."""
    return isinstance(key, str) and ("[" in key or key.removeprefix("constrained-") in ("int", "float", "str"))
