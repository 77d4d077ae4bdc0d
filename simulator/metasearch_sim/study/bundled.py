"""The scenarios that come with the package."""

import tomllib
from pathlib import Path

import metasearch_scenarios
from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.formats.paths import existing_file

FOLDER = Path(metasearch_scenarios.__file__).parent


def descriptions() -> dict[str, str]:
    """Return what each bundled scenario is for, by name."""
    paths = sorted(FOLDER.glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text(encoding="utf-8"))["description"] for path in paths}


def locate(scenario: str | Path) -> Path:
    """Return the file at this path, or else the bundled scenario with this name."""
    path = Path(scenario).expanduser()
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return existing_file(path)
    if (FOLDER / f"{path}.toml").is_file():
        return FOLDER / f"{path}.toml"
    here = sorted(each.name for each in Path().glob("*.toml"))
    raise InputError(
        f"there is no file '{scenario}', and it is an {unknown('scenario', scenario, [*descriptions(), *here])}"
    )
