"""Writing the files for a paper into a folder."""

import logging
import re
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import written_whole
from metasearch_sim.formats.overwriting import CHECKSUM, check_output, sealed, unedited
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.findings import findings
from metasearch_sim.reporting.latex import escaped
from metasearch_sim.reporting.outcomes import means_table
from metasearch_sim.reporting.page import panels
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.paper.methods import methods
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.wording import named
from metasearch_sim.study.results.folder import Results

_MARK = "Written by metasearch-sim report"
_HEADER = f"% {_MARK}, {CHECKSUM}. Once you edit this file, it is never replaced.\n"
_EACH = {"difference": "cohort", "tree": "cohort"} | dict.fromkeys(
    ("contrast", "specification", "assumptions"), "contrast"
)
"""The figures that are drawn for several entries of a menu, and that menu."""
_MOST_OF_EACH = 6
_PREVIEW = r"""\documentclass[twocolumn]{article}
\usepackage[a4paper,margin=17mm]{geometry}
\usepackage{booktabs,graphicx,tabularx}
\extrafloats{200}
\sloppy
\begin{document}
\section*{%s}
%s
\end{document}"""


def write_paper(results: Results, folder: Path) -> None:
    """Write the methods, the tables, the figures, and `preview.tex`, in place of any earlier study's.

    Raises:
        InputError: The extra is missing, or an edited or foreign file is in the way. Nothing is then written.
    """
    if not find_spec("matplotlib"):
        raise InputError('--paper needs the paper extra. In the project\'s folder, run: pip install ".[paper]"')
    runs, found = Runs(results), findings(results)
    texts = {"methods": methods(runs)}
    means = [means_table(runs)] if runs.figures and not presenter(results).question else []
    texts |= {table.name: table.render("latex") for table in (*found.tables, *means)}
    files, texts["figures"] = _figures(results)
    inputs = [rf"\textbf{{{escaped(warning)}}}\par" for warning in found.warnings]
    top = [found.question, *(f"{named(arm)}: {words}" for arm, words in found.arms.items())]
    inputs += [rf"{escaped(line)}\par" for line in (*top, *found.sentences[: found.leading or 1]) if line]
    inputs += [rf"\input{{{name}}}" for name in texts]
    texts["preview"] = _PREVIEW % (escaped(results.manifest["name"]), "\n".join(inputs))
    files |= {f"{name}.tex": sealed(f"{_HEADER}{text}\n") for name, text in texts.items()}

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}.") from None
    stale = sorted(_written_before(folder) - files.keys())
    for name in (*files, *stale):
        check_output(folder / name, _is_ours, force=None)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    for name, contents in files.items():
        with written_whole(folder / name) as draft:
            draft.write_bytes(contents)


def _written_before(folder: Path) -> set[str]:
    """Return the files that an earlier preview includes. A user's copies have our mark too, so it cannot find them."""
    lists = (path for path in (folder / "preview.tex", folder / "figures.tex") if path.is_file())
    latex = "".join(path.read_text(encoding="utf-8", errors="replace") for path in lists)
    included = re.findall(r"\\(input|includegraphics)\{([^{}/\\]+)\}", latex)
    suffixes = {"input": ["tex"], "includegraphics": ["pdf", "svg"]}
    return {f"{name}.{suffix}" for command, name in included for suffix in suffixes[command]}


def _is_ours(path: Path) -> bool:
    """Say whether a file has our mark and, if it has a checksum, is as we left it."""
    contents = path.read_bytes()
    return unedited(path) if f"{_MARK}, checksum".encode() in contents else _MARK.encode() in contents


def _figures(results: Results) -> tuple[dict[str, bytes], str]:
    """Return the figures' files by name, and LaTeX that includes them with their captions."""
    from metasearch_sim.reporting.paper.drawing import drawn

    files: dict[str, bytes] = {}
    included = []
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always", UserWarning)
        for panel in panels(results):
            for name, choice in _choices(panel):
                if panel.flat or not (figure := panel.draw(**choice))["data"]:
                    continue
                files[f"{name}.pdf"], svg = drawn(figure, pdf=_MARK, svg=f"{_MARK}, {CHECKSUM}")
                files[f"{name}.svg"] = sealed(svg.decode())
                included += [
                    rf"\begin{{figure}}\centering\includegraphics{{{name}}}",
                    rf"\caption{{{escaped(_caption(panel, choice, figure))}}}\label{{fig:{name}}}",
                    r"\end{figure}",
                ]
    if any("missing from font" in str(each.message) for each in complaints):
        logging.getLogger(__name__).warning(
            "No installed font has some letters of your names, so the PDF figures show boxes. The SVG ones keep them."
        )
    return files, "\n".join(included)


def _choices(panel: Panel) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield a file name and the menus' values for each version of a figure."""
    yield panel.name, panel.defaults
    if menu := _EACH.get(panel.name):
        for number, value in enumerate(list(panel.menus[menu])[1:_MOST_OF_EACH], 2):
            yield f"{panel.name}-{number}", panel.defaults | {menu: value}


def _caption(panel: Panel, choice: dict[str, Any], figure: dict[str, Any]) -> str:
    meta, words = figure["layout"].get("meta", {}), {name: panel.menus[name][value] for name, value in choice.items()}
    where = [text if name == "point" else f"{name}: {text}" for name, text in words.items() if text]
    where += [f"step {meta['step']}"] if "step" in meta else []
    return " ".join(
        [panel.title + (f" ({', '.join(where)})." if where else "."), panel.caption, *meta.get("notes", [])]
    )
