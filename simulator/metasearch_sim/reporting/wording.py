"""Numbers and names as the report and the terminal write them."""

import re
from collections.abc import Iterable
from os.path import commonprefix


def number(value: float | None, sign: str = "") -> str:
    """Write a figure, or a dash if there is none. With `sign="+"`, a positive one has its sign."""
    if value is None:
        return "-"
    return format(value, f"{sign}.1e" if 0 < abs(value) < 5e-5 else f"{sign},.{0 if abs(value) >= 1000 else 4}f")


def span(low: float | None, high: float | None) -> str:
    """Write the interval of a difference, or a dash if there is none."""
    return "-" if low is None else f"{number(low, '+')} to {number(high, '+')}"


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


def shortened(names: Iterable[str], most: int) -> dict[str, str]:
    """Return each name cut to `most` characters, or left longer if that is the only way to keep them different."""
    whole = list(names)
    start = max(len(commonprefix(whole)) - 3, 0)  # noqa: RUF071 - these are not paths
    choices = [cut(name, most) for name in whole], [cut(f"…{name[start:]}", most) for name in whole]
    return dict(zip(whole, next((each for each in choices if len(set(each)) == len(whole)), whole), strict=True))


def cut(text: str, most: int) -> str:
    """Return at most `most` characters. The middle goes, since names often differ only at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
