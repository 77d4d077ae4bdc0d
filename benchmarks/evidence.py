"""Writing measured tables into the pages beside the scripts."""

from pathlib import Path

PAGES = Path(__file__).parent


def table(header, rows):
    """Return a Markdown table."""
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def write_section(page, name, text):
    """Replace what stands between `<!-- name -->` and the next `<!-- end -->` on a page."""
    path, start = PAGES / page, f"<!-- {name} -->"
    before, rest = path.read_text(encoding="utf-8").split(start)
    path.write_text(f"{before}{start}\n{text.strip(chr(10))}\n{rest[rest.index('<!-- end -->') :]}", encoding="utf-8")
