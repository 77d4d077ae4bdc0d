"""Turning a file's bytes into text."""

from pathlib import Path

import charset_normalizer

from metasearch_agents.core.errors import InputError


def decode(path: Path, data: bytes) -> str:
    """Return the text of a file's contents in UTF-8, UTF-16 or Windows-1252, with every line ending in `\\n`."""
    found = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False)
    if (best := found.best()) is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    # Files that were joined end to end keep their byte order marks.
    return str(best).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
