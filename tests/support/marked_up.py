"""Names that must stay text on every page."""

import json

import pytest


@pytest.fixture
def marked_up(tmp_path):
    """A scenario file whose every name is markup, a terminal's escape sequence, or Chinese or Persian."""
    categories = ["<script>", "<a href='/x'>link</a>", "篮球", "کشتی"]
    documents = [
        {
            "id": f"d{number}",
            "title": "\x1b[2J[bold]title\nnext",
            "text": " ".join(f"{'abcd'[number % 4] * 4}{letter}" for letter in "klmnopqrst"[number % 7 :][:4]),
            "category": categories[number % 4],
        }
        for number in range(200)
    ]
    (tmp_path / "documents.jsonl").write_text("\n".join(map(json.dumps, documents)))
    (tmp_path / "names.toml").write_text(
        """
        description = "</script><script>window.ran = true</script>"
        steps = 4
        world = { kind = "corpus", documents = "documents.jsonl", separator = "|" }
        users."<img src=x onerror='window.ran=true'>".count = 30
        users."دانشجویان".count = 10
        events."<b>pause</b>" = { kind = "freeze", start = 4 }
        arms."<i>plain</i>" = {}
        arms."<a href='/y'>个性</a>".broker.personalise.interest-tree.alpha = 0.3
        """,
        encoding="utf-8",
    )
    return tmp_path / "names.toml"
