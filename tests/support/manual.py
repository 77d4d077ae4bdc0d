"""Reading the manual's pages, and doing what they say."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def read(page):
    """Return the text of a page, named from the root of the repository."""
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    """Return the code of a page's fenced blocks in one language."""
    return [code for each, code in FENCED.findall(read(page)) if each == language]


def follow(page, cli, folder):
    """Do a page's blocks in order, in the folder where `cli` runs.

    TOML is saved under the name in its first line, `sh` and `python` are run, and every line of a `text` block
    must have been printed by the block before it, however it was wrapped.
    """
    printed = []
    for language, code in FENCED.findall(read(page)):
        if language == "toml":
            (folder / code.splitlines()[0].removeprefix("# ")).write_text(code, encoding="utf-8")
        elif language == "text":
            output = "\n".join(printed)
            missing = [line for line in code.splitlines() if " ".join(line.split()) not in " ".join(output.split())]
            assert not missing, f"{page} shows {missing}, but the output is:\n{output}"
        else:
            if language == "python":
                ran = [subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)]
            else:
                ran = [cli(*shlex.split(line.removeprefix("metasearch-sim "))) for line in code.splitlines()]
            assert [each.stderr for each in ran if each.returncode] == []
            printed = [each.stdout for each in ran]
