"""`tune --for python`, which writes a merge as one function that needs only the standard library."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.overwriting import CHECKSUM, sealed
from metasearch_sim.fusion.linear import NORMS, USUAL_MIX

KINDS = "linear", "rrf", "combsum"


def check_exportable(merge: Mapping[str, Any]) -> None:
    """Refuse the table of a merge, or of the values to try for it, if it cannot be written as a function."""
    norms = merge.get("norm", [])
    if merge["kind"] not in KINDS:
        fault = f"the merge '{merge['kind']}' cannot be written as Python: only {', '.join(KINDS)} can"
    elif not all(norm in NORMS for norm in (norms if isinstance(norms, list) else [norms])):
        fault = f"only the norms {', '.join(NORMS)} can be written as Python"
    else:
        return
    raise InputError(f"{fault}, as they add up one rescaled value from each list. Or save it as JSON, for load_merge.")


def python_source(
    merge: Mapping[str, Any], engines: Sequence[str], window: int | None, scores: Mapping[str, str]
) -> str:
    """Return the source of a function that gives what `load_merge` does. Names go in only as ASCII literals."""
    from jinja2 import StrictUndefined, Template

    check_exportable(merge)
    usual = USUAL_MIX if merge["kind"] == "linear" else {merge.get("norm", "rrf"): 1.0}
    table = {
        name: (
            scores[name],
            merge["weights"].get(name, 1.0),
            dict(sorted(merge.get("mix", {}).get(name, usual).items())),
        )
        for name in engines
    }
    text = files(__package__).joinpath("export.py.jinja").read_text(encoding="utf-8")
    source = Template(text, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined).render(
        checksum=CHECKSUM,
        engines=[f"{name!a}: {row!a}" for name, row in table.items()],
        signals=sorted({signal for _, _, mix in table.values() for signal in mix}),
        k=merge.get("k"),
        window=window,
    )
    return sealed(source).decode()
