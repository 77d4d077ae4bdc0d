import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import metasearch_sim
from metasearch_sim.api import prepare

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


@pytest.mark.parametrize("page", ["README.md", "docs/guides/extending.md"])
def test_python_examples_run(page, tmp_path):
    assert blocks(page, "python")
    subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("page", "runs"), [("README.md", 10), ("docs/reference/scenarios.md", 30)])
def test_example_scenarios_are_valid(page, runs):
    assert len(prepare(tomllib.loads(blocks(page, "toml")[0])).runs) == runs


def test_the_reference_is_up_to_date(cli):
    written = (ROOT / "docs" / "reference/keys.md").read_text(encoding="utf-8")
    assert written == cli("list", "--markdown").stdout, "metasearch-sim list --markdown > docs/reference/keys.md"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_is_in_the_python_reference():
    page = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    assert [name for name in metasearch_sim.__all__ if not re.search(f"`{name}[`(]", page)] == []
