"""What the folders of earlier releases leave unsaid."""

from typing import Any


def with_design(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return a manifest that names its design and labels its arms. Up to 0.2.0, only the arms' names told those."""
    if "design" in manifest:
        return manifest
    arms = manifest.get("scenario", {})
    attacked = any(event.startswith("stress/") for scenario in arms.values() for event in scenario["events"])
    kind, labels = "run", {}
    if manifest.get("derived", attacked) and attacked:
        names = ((arm, *arm.rsplit("/", 1)) for arm in arms)
        kind = "stress"
        labels = {arm: {"merge": merge, "attack": attack} for arm, merge, attack in names if "@" not in attack}
    elif manifest.get("derived"):
        kind, labels = "robust", {arm: {"variant_of": arm.rpartition(" | ")[0]} for arm in arms if " | " in arm}
    return manifest | {"design": {"kind": kind}, "arms": labels, "notes": {}}
