"""TOML files, such as scenarios."""

import re
import tomllib
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import read_text


def read_toml(path: Path) -> dict[str, Any]:
    """Return the tables of a TOML file."""
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        advice = "Text needs quotes, as in kind = 'rrf'."
        if quoted := re.search(r'"([^"]*\\[^"]*)"', line):
            advice = (
                f"In double quotes a backslash starts an escape. Put a Windows path in single quotes: '{quoted[1]}'."
            )
        raise InputError(f"{path}: this is not valid TOML: {error}. {advice}") from None
