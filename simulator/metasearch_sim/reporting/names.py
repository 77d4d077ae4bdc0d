"""Short names that still tell things apart."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import Any

from metasearch_sim.model.scenario.overrides import Key, leaves, split_key


def short_keys(swept: Sequence[str], scenarios: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Return the shortest name of each swept key that fits no other swept key, and no other key of the scenarios.

    That is its last part (`alpha`), or else with the nearest part that settles it (`fans.count`, `plain…alpha`).
    """
    paths = {key: split_key(key) for key in swept}
    known = {path for scenario in scenarios for path, _ in leaves(scenario)}
    names = {}
    for key, path in paths.items():
        own = path[2:] if path[0] == "arms" else path
        rivals = [other for other in known if not _covers(own, other)] + [paths[k] for k in paths if k != key]
        rivals = [other for other in rivals if other[-1] == path[-1]]
        choices = [path[-1]] if not rivals and path[-1] != "*" else []
        for distance, part in enumerate(reversed(path[:-1])):
            if part != "*" and not any(part in other[:-1] for other in rivals):
                choices.append(f"{part}{'…' if distance else '.'}{path[-1]}")
        names[key] = next(iter(choices), key)
    return names


def shortened(names: Iterable[Any], most: int) -> dict[Any, str]:
    """Return each name cut to `most` characters, or left longer if that is the only way to keep them different."""
    whole = {name: str(name) for name in names}
    texts = list(whole.values())
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    start = max(len(list(shared)) - 3, 0)
    for forms in (texts, [f"…{text[start:]}" for text in texts]):
        if len(set(short := [cut(text, most) for text in forms])) == len(texts):
            return dict(zip(whole, short, strict=True))
    return whole


def cut(text: str, most: int) -> str:
    """Return at most `most` characters. The middle goes, since names often differ only at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def _covers(pattern: Key, path: Key) -> bool:
    return len(path) >= len(pattern) and all(map(fnmatchcase, path, pattern))
