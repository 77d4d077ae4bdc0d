"""What a study's manifest says, and how two manifests differ."""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.parts import code_hash, describe_parts, outside_parts
from metasearch_sim.study.results.folder import FORMAT_VERSION
from metasearch_sim.study.study import PLAIN, Study

_PACKAGES = ("metasearch-sim", "mesa", "networkx", "numba", "numpy", "polars", "scipy", "bm25s")
_COMPARED = ("scenario", "sweep", "points", "analysis", "versions", "inputs", "code")


@cache
def versions() -> dict[str, str]:
    """Return the versions of the packages that results depend on."""
    return {package: version(package) for package in _PACKAGES}


def describe_study(study: Study, folder: Path) -> dict[str, Any]:
    """Return the manifest of a study that has not started."""
    values = [point.values for point in study.points]
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "name": study.name,
        "source": study.origin and study.origin.source(folder),
        "derived": study.design.kind != PLAIN,
        "design": study.design.model_dump(mode="json"),
        "finished": False,
        "seed": next(iter(study.arms.values())).seed,
        "runs": len(study.runs),
        "scenario": _dump(study.arms),
        "sweep": {key: list(dict.fromkeys(each[key] for each in values)) for key in values[0]},
        "points": [{"values": point.values, "scenario": _dump(point.arms)} for point in study.sweep],
        "analysis": study.analysis.model_dump(mode="json"),
        "arms": to_jsonable_python(study.labels),
        "notes": to_jsonable_python(study.notes),
        "versions": versions(),
        "inputs": {str(path): file_hash(path) for path in (*study.inputs, *study.plugins)},
        "code": {
            f"{family} {name}": code_hash(cls)
            for scenario in study.scenarios
            for (family, name), cls in outside_parts(scenario).items()
        },
    }
    dumps = (each for point in manifest["points"] or [manifest] for each in point["scenario"].values())
    manifest["parts"] = describe_parts(dumps)
    # Files count by their contents, so that a study can be moved and then resumed.
    identity = json.dumps([study.design.kind, *(manifest[key] for key in _COMPARED)])
    for path in sorted(manifest["inputs"], key=len, reverse=True):
        identity = identity.replace(json.dumps(path), manifest["inputs"][path])
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()
    return manifest | {"fingerprint": fingerprint, "tables": {}, "files": []}


def first_difference(old: dict[str, Any], new: dict[str, Any]) -> str:
    """Name something that has changed between two manifests."""
    if new.keys() - old.keys():
        return f"it was run with an earlier release, metasearch-sim {old['versions']['metasearch-sim']}"
    if old["design"]["kind"] != new["design"]["kind"]:
        return f"its design was {old['design']['kind']}, and this is {new['design']['kind']}"
    for package, then in old["versions"].items():
        if (now := new["versions"].get(package, then)) != then:
            return f"it was run with {package} {then}, and this is {now}, whose numbers may differ"
    for path, digest in new["inputs"].items():
        if old["inputs"].get(path, digest) != digest:
            return f"the file {path} has changed"
    for part, digest in new["code"].items():
        if old["code"].get(part, digest) != digest:
            return f"the code of the {part} has changed"
    changes = (change for key in _COMPARED for change in _differences(key, old[key], new[key]))
    return next(changes, "the order of its tables has changed")


def repeating_scenario(study: Study, folder: Path, manifest: dict[str, Any]) -> str:
    """Return the text of a scenario file that repeats a study from within its results folder."""
    assert study.origin is not None
    notes = ["This scenario repeats the study in this folder. Give it to `metasearch-sim run`."]
    notes += [f"It needs --plugin {json.dumps(str(path))}." for path in study.plugins]
    notes += [f"It uses the plug-in {json.dumps(part)}." for part in manifest["code"] if not study.plugins]
    if "replies" in manifest["tables"]:
        notes += ["To answer its http engines as they were answered then, add --replay and this folder."]
    design = study.design.model_dump(mode="json", exclude_defaults=True) if manifest["derived"] else {}
    return study.origin.with_design(design).toml(folder, bool(study.inputs), notes)


def _differences(key: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list) and key == "points":
        old, new = dict(enumerate(old, 1)), dict(enumerate(new, 1))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            if name in old and name in new:
                yield from _differences(f"{key}.{name}", old[name], new[name])
            else:
                yield f"{key}.{name} is {'new' if name in new else 'gone'}"
    elif old != new:
        yield f"{key} was {json.dumps(old)} and is now {json.dumps(new)}"


def _dump(arms: dict[str, Scenario]) -> dict[str, Any]:
    return {arm: scenario.model_dump(mode="json") for arm, scenario in arms.items()}


def file_hash(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
