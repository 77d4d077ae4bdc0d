"""One table in four styles."""

import subprocess
import sys

import pytest

from metasearch_agents.core.errors import InputError
from metasearch_sim.reporting.tables import Table

ODD = Table(["run"], [["a|b_c <i> 5% \\input{x} α\x1b"]], "<b>")


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("text", "run\na|b_c <i> 5% \\input{x} α\n\n<b>"),
        ("markdown", r"| a\|b\_c \<i\> 5% \\input{x} α |"),
        ("html", r"<td>a|b_c &lt;i&gt; 5% \input{x} α </td>"),
        ("latex", r"a\textbar{}b\_\allowbreak{}c \textless{}i\textgreater{} 5\% \textbackslash{}input\{x\} $\alpha$"),
    ],
)
def test_cells_stay_text(style, expected):
    assert expected in ODD.render(style)
    assert style == "text" or "<b>" not in ODD.render(style)


def test_an_unknown_style_is_refused():
    with pytest.raises(InputError, match="latex"):
        ODD.render("latx")


def test_text_aligns_wide_letters_and_folds_the_widest_column():
    table = Table.of([{"arm": "日本", "about": "one two three"}, {"arm": "b", "about": 4}], title="Arms")
    assert table.text().splitlines() == ["Arms", "arm   about", "日本  one two three", "b     4"]
    assert table.text(13).splitlines()[2:] == ["日本  one two", "      three", "b     4"]


def test_a_long_latex_table_keeps_every_row_and_drops_minor_columns():
    table = Table(["n", "aside"], [[n, "hidden"] for n in range(30)], name="long", numeric=["n"], minor=["aside"])
    latex = table.render("latex")
    assert [line for line in latex.splitlines() if line[0].isdigit()] == [rf"{n} \\" for n in range(30)]
    assert (latex.count(r"\begin{tabular}{r}"), latex.count(r"\label{tab:long}")) == (2, 1)


def test_only_a_papers_table_needs_tabularx():
    rows = [["word " * 30]]
    assert "tabularx" not in Table(["a"], rows).render("latex")
    assert "tabularx" in Table(["a"], rows, name="wide").render("latex")


def test_the_table_imports_nothing_heavy():
    code = "import sys, metasearch_sim.reporting.tables; print({'polars', 'numpy', 'rich.console'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
