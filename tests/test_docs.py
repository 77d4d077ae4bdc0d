import re
import subprocess
import sys
import tomllib

import pytest
from support.manual import FENCED, ROOT, blocks, read

import metasearch_sim
from metasearch_sim.study.api import prepare

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted([*ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")]),
]


def anchors(page):
    """Return the anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", ["README.md", "docs/guides/extending.md"])
def test_python_examples_run(page, tmp_path):
    assert blocks(page, "python")
    subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("page", "runs"), [("README.md", 10), ("docs/guides/experiments.md", 30)])
def test_example_scenarios_are_valid(page, runs):
    assert len(prepare(tomllib.loads(blocks(page, "toml")[0])).runs) == runs


def test_the_reference_is_up_to_date(cli):
    written = read("docs/reference/keys.md")
    assert written == cli("list", "--markdown").stdout, "metasearch-sim list --markdown > docs/reference/keys.md"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", read(page))):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((path, anchor))
    assert broken == []


@pytest.mark.parametrize(("index", "pages"), [("README.md", "docs/**/*.md"), ("benchmarks/README.md", "*.md")])
def test_the_index_lists_every_page(index, pages):
    folder = (ROOT / index).parent
    names = {page.relative_to(folder).as_posix() for page in folder.glob(pages)} - {"README.md"}
    assert names and [name for name in names if f"]({name})" not in read(index)] == []


def test_every_public_name_is_in_the_python_reference():
    page = read("docs/guides/extending.md")
    assert [name for name in metasearch_sim.__all__ if not re.search(f"`{name}[`(]", page)] == []
