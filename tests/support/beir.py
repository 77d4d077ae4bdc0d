"""A small test collection in BEIR's layout."""

import json

MODEL = "Xenova/all-MiniLM-L6-v2"
DOCUMENTS = {
    "d5": ("Running shoes", "Shoes for runners who run on roads."),
    "d1": ("Jaguar habitat", "The jaguar hunts in the rainforest."),
    "d2": ("Jaguar cars", "The jaguar coupe has a fast engine."),
    "d3": ("", "A big cat that hunted deer in the rainforest."),
    "d4": ("Engines", "An engine turns fuel into motion."),
}
QUERIES = {"q2": "hunting", "q9": "never judged", "q1": "jaguar"}
GRADES = {"q1": {"d1": 1, "d2": 2, "d4": 0}, "q2": {"d3": 1}}


def write_beir(folder, documents=DOCUMENTS, queries=QUERIES, grades=GRADES):
    """Write the folder, and return the `[world]` table that reads it."""
    (folder / "qrels").mkdir(parents=True, exist_ok=True)
    records = {
        "corpus": [
            {"_id": id, "title": title, "text": text, "metadata": {}} for id, (title, text) in documents.items()
        ],
        "queries": [{"_id": id, "text": text, "metadata": {}} for id, text in queries.items()],
    }
    for name, rows in records.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    rows = [f"{query}\t{doc}\t{grade}\n" for query, docs in grades.items() for doc, grade in docs.items()]
    (folder / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(rows))
    return {"kind": "judged", "folder": str(folder)}


def listed(model, engine=0, depth=10):
    """Return the ids that one of a model's engines lists for each query's text."""
    docs, world = model.engines[engine].ranked(depth)[0], model.world
    return {
        text: [world.documents.ids[doc] for doc in row if doc >= 0]
        for text, row in zip(world.queries.texts, docs.tolist(), strict=True)
    }
