"""Getting a job to another process, with the plug-ins that it names and, if need be, its input files."""

import io
import pickle
import sys
import sysconfig
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.broker import plugins
from metasearch_sim.study.execution.job import Job, StudyError
from metasearch_sim.study.parts import outside_parts
from metasearch_sim.study.study import Study

_UNPACKING = threading.Lock()


@dataclass(frozen=True)
class PackedJob:
    """A job as bytes.

    Attributes:
        sources: The module name and path of each plug-in file. A worker loads each once.
        pickled: The job and the registered classes that it names. Those from a script or a notebook go whole.
    """

    sources: tuple[tuple[str, str], ...]
    pickled: bytes

    def unpack(self, inputs: Mapping[str, Path] | None = None) -> Job:
        """Fill the registry, and return the job. `inputs` gives the copies of its files, by path."""
        inputs = inputs or {}
        with _UNPACKING:
            try:
                _load_plugins(tuple((name, inputs.get(path, Path(path))) for name, path in self.sources))
                job, classes = _Unpickler(self.pickled, inputs).load()
            except Exception as error:
                raise StudyError(
                    f"a worker could not load a plug-in: {type(error).__name__}: {error}. "
                    "Whatever a plug-in imports or reads must be there on every worker, or else give --workers 1."
                ) from None
            for (family, name), cls in classes.items():
                REGISTRY[family][name] = cls
        return job


class Packer:
    """Packs the jobs of one study."""

    def __init__(self, study: Study) -> None:
        self._sources = tuple((plugins.module_name(path), str(path.resolve())) for path in study.plugins)
        self._study = study

    @property
    def sends_no_code(self) -> bool:
        """Whether every class in use is built in, installed or from a plug-in file.

        One from a script or a notebook may share state with it, which a copy in another process would not.
        """
        return not any(self._own_modules(outside_parts(each).values()) for each in self._study.scenarios)

    def _own_modules(self, classes: Iterable[type]) -> set[str]:
        """Return the modules of some classes that a worker can neither import nor load from a plug-in file."""
        installed = sysconfig.get_path("purelib")
        names = {cls.__module__ for cls in classes} - {name for name, _ in self._sources}
        return {
            name for name in names if not (getattr(sys.modules.get(name), "__file__", None) or "").startswith(installed)
        }

    def pack(self, job: Job) -> PackedJob:
        """Return a job as bytes."""
        classes = outside_parts(job.run.scenario)
        stream = io.BytesIO()
        try:
            with ExitStack() as by_value:  # installed packages are imported by name
                for module in filter(None, map(sys.modules.get, self._own_modules(classes.values()))):
                    cloudpickle.register_pickle_by_value(module)
                    by_value.callback(cloudpickle.unregister_pickle_by_value, module)
                _Pickler(stream).dump((job, classes))
        except (pickle.PicklingError, TypeError) as error:
            raise StudyError(
                f"cannot send {', '.join(name for _, name in classes)} to the workers: {error}. "
                "Put it in a file, and load that as a plug-in."
            ) from None
        return PackedJob(self._sources, stream.getvalue())


@lru_cache(maxsize=1)
def _load_plugins(files: tuple[tuple[str, Path], ...]) -> None:
    """Load files under the names that they have at home, in place of any that an earlier study left here."""
    plugins.load()
    for own in REGISTRY.values() if files else ():
        for name in [name for name, cls in own.items() if cls not in plugins.BUILT_IN]:
            del own[name]
    for name, path in files:
        plugins.load_file(path, name)


class _Pickler(cloudpickle.Pickler):
    """Sets paths apart, so that the receiver can put its own copies in their place."""

    def persistent_id(self, thing: Any) -> str | None:
        return str(thing) if isinstance(thing, Path) else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, inputs: Mapping[str, Path]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._inputs = inputs

    def persistent_load(self, path: str) -> Path:
        return self._inputs.get(path) or Path(path)
