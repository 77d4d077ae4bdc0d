"""What a run may reach beyond this process. That comes from the caller, never from a scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Access:
    """The servers themselves, a recording of them, or by default neither.

    Attributes:
        network: The client of each engine, by its name and its table as JSON. They cannot leave this process, so
            a study that has any does not use workers.
        recording: A results folder to replay.
        labels: The columns that tell this run's rows from the others' in the recording.
        world_seed: The seed of the world whose queries were recorded, for a run that has another seed.
    """

    network: Mapping[tuple[str, str], Any] = field(default_factory=dict)
    recording: Path | None = None
    labels: Mapping[str, Any] = field(default_factory=dict)
    world_seed: int | None = None

    def for_run(self, labels: Mapping[str, Any]) -> "Access":
        """Return the access of the run with these labels."""
        return replace(self, labels=labels)
