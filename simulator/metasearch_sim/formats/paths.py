"""Parameters that name input files."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from metasearch_agents.core.errors import InputError, unknown


def existing_file(path: Path) -> Path:
    """Return `path`, or say which files lie where it was looked for."""
    if path.is_file():
        return path
    if not str(path).isprintable():
        raise InputError(
            f"there is no file {str(path)!r}. In double quotes a backslash starts an escape, such as \\n or \\t. "
            "Put a Windows path in single quotes."
        )
    if not path.parent.is_dir():
        raise InputError(f"there is no file '{path}', nor a folder '{path.parent}'. Check the path.")
    beside = sorted(each.name for each in path.parent.iterdir() if each.is_file())
    raise InputError(f"in {path.parent.resolve()}: {unknown('file', path.name, beside)}")


def _locate(path: Path, info: ValidationInfo) -> Path:
    folder = info.context.folder if info.context else Path()
    found = existing_file(folder / path.expanduser()).absolute()
    if info.context:
        info.context.inputs.append(found)
    return found


InputFile = Annotated[Path, AfterValidator(_locate)]
"""A file that must exist, relative to the scenario's own. Its hash goes into the manifest."""
