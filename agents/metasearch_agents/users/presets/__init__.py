"""The habits that come with the package. Each is a habits file, and says where its numbers came from."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

NAMES = ("web", "tasks", "textbook")


@cache
def preset(name: str) -> dict[str, Any]:
    """Return the tables of a preset. They are shared, so do not change them."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
