"""Write the tables of benchmarks/judged.md.

    python benchmarks/judged.py DATA [scifact] [ambient] [weights] [arxiv] [tastes] [start]

DATA is a folder with scifact/, ambient/ and arxiv/. It needs the `dense` extra, and downloads the model if need be.
"""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl
from evidence import table, write_section

import metasearch_sim
from metasearch_agents.users.habits import STEADY
from metasearch_agents.users.sessions import Searches
from metasearch_sim.model.truth import engine_ndcg

MODEL = "Xenova/all-MiniLM-L6-v2"
GUESSED = {"broker.categories": "guessed"}
PERSONALISERS = {
    "Interest tree, true categories": ("interest-tree", {}),
    "Interest tree, guessed categories": ("interest-tree", GUESSED),
    "Own clicks": ("own-clicks", {}),
    "Collaborative filtering": ("collaborative-filtering", {}),
    "Embeddings of clicked results": ("embeddings", {}),
    "Control: everyone's clicks": ("everyones-clicks", {}),
    "Control: a stranger's tree": ("strangers-tree", {}),
}


def gains(
    scenario: dict, alpha: float = 0.3, model: str | None = None, names: Iterable[str] = PERSONALISERS
) -> pl.DataFrame:
    """Return the contrasts of some personalisers with none, in `ndcg` and `ndcg_new`, over steps 16 to 30."""
    arms: dict[str, dict] = {"plain": {}}
    for name in names:
        kind, changes = PERSONALISERS[name]
        own = {"alpha": alpha} | ({"model": model} if model and kind == "embeddings" else {})
        arms[f"arm-{len(arms)}"] = {f"broker.personalise.{kind}": own} | changes
    contrasts = {
        f"{arm}-{measure}": {"arm": arm, "measure": measure} for measure in ("ndcg", "ndcg_new") for arm in [*arms][1:]
    }
    study = {"steps": 30, "replicates": 5, "arms": arms, "measures": {"new-queries": {}}}
    study["analysis"] = {"window": 15, "contrasts": contrasts}
    return metasearch_sim.run(study | scenario, download=True).contrasts


def cells(contrasts: pl.DataFrame, measure: str = "ndcg") -> list[str]:
    """Return the plain arm's mean, and then each difference with its interval."""
    own = contrasts.filter(measure=measure)
    estimates = ("{difference:+.3f} ({low:+.3f}, {high:+.3f})".format_map(row) for row in own.iter_rows(named=True))
    return [f"{own['baseline_mean'][0]:.3f}", *estimates]


def by_personaliser(columns: dict[str, list[str]], names: Iterable[str] = PERSONALISERS) -> str:
    """Return a table with a row for each personaliser."""
    return table(["Personaliser", *columns], zip(["None: nDCG@10 itself", *names], *columns.values(), strict=True))


def scifact_engines(data: Path) -> dict:
    """Return SciFact with BM25 and the model, merged by reciprocal rank fusion."""
    engines = {"bm25": {"kind": "lexical"}, "dense": {"kind": "dense", "model": MODEL}}
    world = {"kind": "judged", "folder": str(data / "scifact")}
    return {"world": world, "engines": engines, "broker": {"merge": "rrf", "depth": 100}}


def scifact(data: Path) -> str:
    """Score each engine and their merge once on every query."""

    def rows() -> Iterator[list[object]]:
        for stemmer, published in (("auto", "0.679"), ("none", "")):
            model = metasearch_sim.build(scifact_engines(data), {"engines.bm25.stemmer": stemmer}, download=True)
            needs = np.arange(len(model.world.needs), dtype=np.int32)
            lexical, dense = engine_ndcg(model)
            merged = model.probe(Searches.plain(0 * needs, needs)).ndcg.mean()
            yield [f'`stemmer = "{stemmer}"`', f"{lexical:.3f}", f"{dense:.3f}", f"{merged:.3f}"]
            yield from [["Published", published, "0.645", ""]] * bool(published)

    return table(["nDCG@10", "BM25", "Dense", "RRF of the two"], rows())


def ambient_world(data: Path, habits: str = "web") -> dict:
    """Return AMBIENT, with its one real engine, all of whose results may be personalised."""
    files = {
        "documents": "documents.jsonl.xz",
        "queries": "queries.tsv",
        "qrels": "judgements.tsv",
        "intents": "intent-categories.tsv",
        "runs": "original.run",
    }
    world = {"kind": "judged"} | {key: str(data / "ambient" / name) for key, name in files.items()}
    broker = {"merge": "rrf", "depth": 100, "candidates": 100}
    return {"world": world, "users": {"everyone": {"habits": habits, **STEADY}}, "broker": broker}


def ambient(data: Path) -> str:
    """Compare the personalisers for two kinds of user."""
    web, textbook = (gains(ambient_world(data, habits), model=MODEL) for habits in ("web", "textbook"))
    assert set(web["over"]) == set(textbook["over"]) != {"replicates"}, "the intervals must be over queries too"
    columns = {"Steady users": cells(web), "Steady users, new queries": cells(web, "ndcg_new")}
    columns |= {"Textbook users": cells(textbook), "Textbook users, new queries": cells(textbook, "ndcg_new")}
    model = metasearch_sim.build(ambient_world(data))
    labelled, guessed = model.world.text.categories, model.world.text.guessed_categories
    right = (labelled == guessed)[labelled >= 0].mean()
    return f"{by_personaliser(columns)}\nThe classifier guesses {right:.0%} of the labelled documents' categories.\n"


def weights(data: Path) -> str:
    """Compare them at other weights."""
    return by_personaliser(
        {f"alpha = {alpha}": cells(gains(ambient_world(data), alpha, MODEL)) for alpha in (0.1, 0.5, 0.8)}
    )


def arxiv(data: Path) -> str:
    """Compare true and guessed categories where relevance is simulated."""
    names, columns = list(PERSONALISERS)[:2], {}
    files = {"documents": "papers.jsonl.xz", "taxonomy": "taxonomy.csv"}
    world = {"kind": "corpus"} | {key: str(data / "arxiv" / name) for key, name in files.items()}
    for title, habits in (("Steady users", "web"), ("Textbook users", "textbook")):
        columns[title] = cells(
            gains({"world": world, "users": {"everyone": {"habits": habits, **STEADY}}}, names=names)
        )
    return by_personaliser(columns, names)


def tastes(data: Path) -> str:
    """Compare the personalisers in a generated world, as tastes come to matter."""
    worlds = {"No tastes": {}, **{f"Strength {each}": {"tastes": 4, "taste_strength": each} for each in (0.5, 1)}}
    steady = {"broker": {"merge": "rrf"}, "users": {"everyone": STEADY}}
    columns = {title: cells(gains({"world": world, **steady})) for title, world in worlds.items()}
    textbook = {
        "world": worlds["Strength 1"],
        "broker": {"merge": "rrf"},
        "users": {"everyone": {"habits": "textbook"}},
    }
    return by_personaliser(columns | {"Strength 1, textbook users": cells(gains(textbook))})


def start(data: Path) -> str:
    """Time a whole run of one step, once the vectors are cached. Each time is the best of three."""
    metasearch_sim.build(scifact_engines(data), download=True)
    rows = []
    for title, engine in (
        ("Two lexical engines", 'kind = "lexical"'),
        ("Lexical and dense", f'kind = "dense", model = "{MODEL}"'),
    ):
        with TemporaryDirectory() as folder:
            scenario, times = Path(folder, "start.toml"), []
            world = f"world = {{ kind = 'judged', folder = '{data / 'scifact'}' }}"
            scenario.write_text(f"steps = 1\n{world}\nengines = {{ one = {{}}, two = {{ {engine} }} }}\n")
            for _ in range(3):
                started, command = perf_counter(), ["run", scenario, "--out", Path(folder, "out"), "--force"]
                subprocess.run([sys.executable, "-m", "metasearch_sim", *command], check=True, capture_output=True)
                times.append(perf_counter() - started)
        rows.append([title, f"{min(times):.1f}"])
    return table(["Engines", "Seconds"], rows)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (scifact, ambient, weights, arxiv, tastes, start)}
    for name in sys.argv[2:] or parts:
        print(text := parts[name](Path(sys.argv[1]).resolve()), flush=True)
        write_section("judged.md", name, text)
