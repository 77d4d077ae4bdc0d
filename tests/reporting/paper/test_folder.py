"""`report --paper`. These tests need matplotlib, pdflatex and pdftotext."""

import re
import subprocess
from xml.etree import ElementTree

import pytest

import metasearch_sim

pytestmark = pytest.mark.slow

TINY = {"steps": 4, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 20}}}
CITED = '''
import metasearch_sim

@metasearch_sim.register("merge", "first-list")
def first_list(lists):
    """Takes the first engine's list.

    Source: Example & Sample, “100% of one list”,
    2031.
    """
    return next(iter(lists.values()), [])
'''


def compiled(folder):
    """Return the words of the preview, which must compile with nothing running off a page."""
    for _ in range(2):
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "preview"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1500:]
    assert not re.findall(r"undefined|Float too large|Overfull \\hbox \(\d\d.*", done.stdout)
    return " ".join(subprocess.check_output(["pdftotext", "-raw", folder / "preview.pdf", "-"], text=True).split())


def test_a_study_compiles_with_its_numbers_and_sources(study, tmp_path):
    assert metasearch_sim.report(study, paper=tmp_path) == study / "report.html"
    text = compiled(tmp_path)
    for row in metasearch_sim.load(study).contrasts.to_dicts():
        assert f"{row['difference']:+.4f}" in text.replace("−", "-")
    assert all(said in text for said in ("12 days", "4 replicates", "Cormack", "Holm"))
    for name in ("quality", "difference", "tree", "diversity", "engines"):
        svg = ElementTree.parse(tmp_path / f"{name}.svg").getroot()
        assert svg.get("width") == f"{3.3 * 72:g}pt"
        assert min(map(float, re.findall(r"([\d.]+)px", ElementTree.tostring(svg, encoding="unicode")))) >= 7


def test_names_stay_text(marked_up, tmp_path, caplog):
    hostile = r"[x]\input{missing} 50% #1 $a^b$ & c_d ~"
    metasearch_sim.run(marked_up, {"arms": {hostile: {"broker": {"page": 5}}}}, out=tmp_path / "out")
    metasearch_sim.report(tmp_path / "out", paper=tmp_path / "paper")
    text = compiled(tmp_path / "paper")
    assert all(said in text for said in (r"\input{missing}", "50%", "<b>pause", "U+4E2A"))
    assert hostile in ElementTree.parse(tmp_path / "paper" / "quality.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("command", "made"),
    [
        (["run", "--set", "sweep.users.*.drift=[0, 0.1]", "--set", "sweep.broker.page=[5, 10]"], "sweep-contrasts.pdf"),
        (["stress", "--merge", "rrf,borda", "--attack", "outage", "--breaking"], "breaking.tex"),
    ],
)
def test_a_sweep_and_a_stress_test_compile(cli, tmp_path, command, made):
    small = "--set", "world.documents=500", "--set", "users.*.count=20", "--set", "replicates=2", "--set", "steps=4"
    assert cli(command[0], "quickstart", *command[1:], *small, "--out", "out").returncode == 0
    done = cli("report", "out", "--paper", "paper")
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "paper" / made).is_file()
    compiled(tmp_path / "paper")


@pytest.mark.parametrize(("name", "made"), [("entrant", "brokers"), ("online-test", "tests")])
def test_a_study_of_several_brokers_compiles(tmp_path, name, made):
    small = {"steps": 10, "replicates": 2, "users.*.count": 2000, "world.documents": 500, "world.queries": 30}
    metasearch_sim.run(name, small | {"analysis.enabled": False}, out=tmp_path / "out")
    metasearch_sim.report(tmp_path / "out", paper=tmp_path / "paper")
    assert (tmp_path / "paper" / f"{made}.pdf").is_file() and (tmp_path / "paper" / f"{made}.tex").is_file()
    text = compiled(tmp_path / "paper").replace("- ", "")
    assert "Searches were routed among the brokers" in text and ("independent units" in text) == (made == "tests")


def test_a_plugin_is_cited_without_being_loaded_again(cli, tmp_path):
    (tmp_path / "cited.py").write_text(CITED, encoding="utf-8")
    changes = "--set", "broker.merge=first-list", "--set", "steps=2", "--set", "replicates=1"
    assert cli("run", "quickstart", "--plugin", "cited.py", *changes, "--out", "out").returncode == 0
    metasearch_sim.report(tmp_path / "out", paper=tmp_path / "paper")
    assert "Example & Sample, “100% of one list”, 2031." in compiled(tmp_path / "paper")


def test_only_our_own_files_are_replaced(tmp_path):
    metasearch_sim.run(TINY, out=tmp_path / "out")
    for _ in range(2):
        metasearch_sim.report(tmp_path / "out", paper=tmp_path)
    (tmp_path / "methods.tex").write_text("My own words.")
    with pytest.raises(metasearch_sim.InputError, match=r"methods\.tex already exists"):
        metasearch_sim.report(tmp_path / "out", paper=tmp_path)
    assert (tmp_path / "methods.tex").read_text() == "My own words."


def test_a_used_folder_keeps_only_this_studys_files_and_the_users_own(tmp_path):
    metasearch_sim.run(TINY | {"arms": {"long": {}, "short": {"broker.page": 2}}}, out=tmp_path / "two")
    metasearch_sim.run(TINY, out=tmp_path / "one")
    metasearch_sim.report(tmp_path / "two", paper=(used := tmp_path / "used"))
    (used / "kept.svg").write_bytes((used / "difference.svg").read_bytes())
    written = (used / "contrasts.tex").read_text(encoding="utf-8")
    (used / "contrasts.tex").write_text(written.replace("Contrasts.", "My caption."), encoding="utf-8")
    with pytest.raises(metasearch_sim.InputError, match=r"contrasts\.tex already exists"):
        metasearch_sim.report(tmp_path / "one", paper=used)
    assert (used / "difference.pdf").exists()

    (used / "contrasts.tex").write_text(written, encoding="utf-8")
    for folder in (used, tmp_path / "fresh"):
        metasearch_sim.report(tmp_path / "one", paper=folder)
    assert {path.name for path in used.iterdir()} == {"kept.svg", *(path.name for path in folder.iterdir())}
