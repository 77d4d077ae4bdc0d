"""Turning a file's bytes into text."""

import logging
import re
from pathlib import Path

import charset_normalizer

from metasearch_agents.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_WESTERN = re.compile(rb"[\xa1-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
"""What Windows-1252 would garble: a word in another script, or a character of UTF-8 in a file that mixes the two."""


def decode(path: Path, data: bytes) -> str:
    """Return the text of a file's contents in UTF-8, UTF-16 or Windows-1252, with every line ending in `\\n`.

    Other encodings can pass for Windows-1252, so a warning says when it is used.
    """
    # With this threshold no encoding is dropped because its text looks odd, as ids and short rows do.
    found = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=100)
    best = min(found, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if best is None or (best.encoding == "cp1252" and _NOT_WESTERN.search(data)):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    text = str(best)
    if re.search("\0[^\0]\0[^\0]\0", text):
        raise InputError(f"{path} is UTF-16 without a byte order mark, or is not text. Save it as UTF-8.")
    if best.encoding == "cp1252" and (word := re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)):
        message = "%s is not UTF-8, so it is read as Windows-1252. If %r is misspelt, save the file as UTF-8."
        logging.getLogger(__name__).warning(message, path, word[0])
    # Files that were joined end to end keep their byte order marks.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
