"""Numbers and names as the report and the terminal write them."""

import re
from collections.abc import Iterable


def number(value: float | None, sign: str = "") -> str:
    """Write a figure, or a dash if there is none. With `sign="+"`, a positive one has its sign."""
    if value is None:
        return "-"
    return format(value, f"{sign}.1e" if 0 < abs(value) < 5e-5 else f"{sign},.{0 if abs(value) >= 1000 else 4}f")


def printable(value: object) -> str:
    """Keep a name from steering the terminal, or from starting a line of its own."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e]", " ", str(value))


def counted(count: int, noun: str) -> str:
    """Write `1 step` or `2 steps`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def steps_in_words(first: int, last: int) -> str:
    """Write `steps 3–5` or `step 3`."""
    return f"step {first}" if first == last else f"steps {first}–{last}"


def named(name: str) -> str:
    """Quote a user's name for something. The isolates keep right-to-left script from reordering the sentence."""
    return f"“\u2068{name}\u2069”"


def listed(items: Iterable[str]) -> str:
    """Write `a`, `a and b`, or `a, b and c`."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
