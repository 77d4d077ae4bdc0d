"""Habits: how a cohort's users differ, and how they examine, click, dwell, vote, word queries and try again."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

import metasearch_agents.users.clicks  # noqa: F401 - registers the click models that habits name
from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.encodings import decode
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters, Share, describe
from metasearch_agents.core.registry import OneOf, Spec, lookup
from metasearch_agents.users.presets import NAMES, preset

FORMAT = 1
USUAL = "web"
STEADY = {"loyalty": 1.0, "passing": 0.0, "activity_spread": 0.0}
"""Users who care only for their favourites, have no passing topic, and are all equally active."""
OF_PEOPLE = {*STEADY, "favourites", "loyalty_spread", "passing_half_life"}
"""The habits that have no say in a session once its need is known."""
_LARGEST_FILE = 1_000_000
_CLICK_MODELS = ("ubm", "pbm", "dcm", "dbn", "navigational", "informational", "perfect")
_DWELLS = ([20.0], [15.0, 24.7, 40.8], [5.0, 120.0])


class Habits(Parameters):
    """The keys of a habits file. A cohort has all of them, and its own values override those of its habits."""

    clicks: Annotated[Any, OneOf("clicks", "position"), Plausible(among=_CLICK_MODELS)] = Field(
        description="The click model."
    )
    snippet: Annotated[float, Plausible(0, 2)] = Field(
        ge=0, le=10, description="How much snippets mislead: the deviation of a fixed error in a result's pull."
    )
    trust: Annotated[Share, Plausible(0, 1)] = Field(
        description="Trust bias: how far a high rank draws clicks by itself. At 1 it is as in Vardasbi et al. 2020."
    )
    dwell: Annotated[list[Annotated[float, Field(gt=0, le=1e6)]], Plausible(among=_DWELLS)] = Field(
        min_length=1, max_length=20, description="Median seconds on a page, at evenly spaced gains from 0 to 1."
    )
    dwell_shape: float = Field(ge=0.25, le=100, description="Shape of the log-logistic dwell; higher varies less.")
    downloads: Share = Field(description="Chance of a download after a click on a document of gain 1.")
    votes: Share = Field(description="Chance of a vote after a click.")
    fresh: Annotated[Share, Plausible(0, 0.65)] = Field(
        description="Share of searches put in a wording that nobody has used."
    )
    reword: Annotated[Share, Plausible(0, 1)] = Field(
        description="Scales the chance of searching again the same day; 0 is one search a day."
    )
    again: tuple[Share, Share] = Field(
        description="Chance of searching again after no click, and after clicks that did not satisfy."
    )
    next_page: Share = Field(description="Share of those further searches that turn the page and do not reword.")
    refind: Share = Field(description="Chance that a session goes back to the need of the user's last one.")
    favourites: Annotated[int, Plausible(1, 6, where="has_favourites")] = Field(
        ge=1, le=100, description="Draws of a favourite category, for popular and niche interests."
    )
    loyalty: Annotated[Share, Plausible(0.1, 0.7, where="has_favourites")] = Field(
        description="Mean share of a user's interest that is in their favourites. The rest follows the demand."
    )
    loyalty_spread: Annotated[float, Plausible(0.3, 0.7, where="has_favourites")] = Field(
        ge=0, lt=1, description="How much users differ in loyalty: at 0 not at all, and near 1 each has all or none."
    )
    passing: Annotated[Share, Plausible(0.1, 0.5)] = Field(
        description="Chance that a session which neither strays nor refinds is about the user's passing topic."
    )
    passing_half_life: Annotated[float, Plausible(0.5, 4)] = Field(
        gt=0, le=1000, description="Sessions after which half of the passing topics have been drawn anew."
    )
    activity_spread: Annotated[float, Plausible(0.5, 1.5)] = Field(
        ge=0, le=5, description="Standard deviation of the logarithm of users' activity, before it is capped at 1."
    )


def read_habits(name: str | Path, folder: Path = Path()) -> tuple[dict[str, Any], Path | None]:
    """Return the keys of a preset or a habits file, and the file's path.

    What a file leaves out is as in `STEADY`, or else as in `web`.
    """
    if isinstance(name, str) and name.casefold() in NAMES:
        return _keys(preset(name.casefold())), None
    path = (folder / Path(name).expanduser()).resolve()
    if not path.is_file():
        raise InputError(f"there is no habits file {path}, and it is an {unknown('preset', name, NAMES)}")
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is too large to be a habits file. Make one from a log with `metasearch-sim fit`.")
    try:
        tables = tomllib.loads(decode(path, path.read_bytes()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not a habits file, which is TOML: {error}.") from None
    if tables.get("format", FORMAT) != FORMAT:
        raise InputError(f"{path} has the format {tables['format']!r}, but this version reads {FORMAT}. Upgrade it.")
    if all(value == {} for value in _keys(tables).values()):
        raise InputError(
            f"{path} sets no habit. Make it again with `metasearch-sim fit`, or name the preset '{USUAL}'."
        )
    keys = overridden(_keys(preset(USUAL)) | STEADY, _keys(tables))
    try:
        Habits.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None
    return keys, path


def overridden(habits: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Return some habits with other keys laid over them.

    A click model of the habits' own kind keeps their parameters, and one of another kind keeps their `pull` if it
    has any. A table that names no kind has the habits' if its keys fit, and is otherwise `position`.
    """
    usual, given = habits["clicks"], own.get("clicks", {})
    table = {"kind": given} if isinstance(given, str) else given
    if isinstance(table, Spec) or not isinstance(table, Mapping):
        return {**habits, **own}
    fits = table.keys() <= lookup("clicks", usual["kind"]).Params.model_fields.keys()
    kind = table.get("kind", usual["kind"] if fits else "position")
    kept = usual if kind == usual["kind"] else {key: usual[key] for key in usual.keys() & {"pull"}}
    known = lookup("clicks", kind).Params.model_fields
    return {**habits, **own, "clicks": {**{key: kept[key] for key in kept if key in known}, **table, "kind": kind}}


def _keys(tables: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in tables.items() if key not in ("format", "sources")}
