import ir_measures
import numpy as np
import pytest
from support.beir import DOCUMENTS, GRADES, QUERIES, listed, write_beir

import metasearch_sim
from metasearch_sim import InputError

BY_INTENT = "query\tintent\tdocument\tgrade\nq1\tcat\td1\t2\nq1\tcat\td3\t1\nq1\tcar\td2\t2\nq1\tbrand\td5\t1\n"
INTENTS = "intent,category\ncat,nature/animals\ncar,machines\nbrand,machines\n"


@pytest.fixture
def build(tmp_path):
    def make(files=None, collection=None, engines=None, **world):
        table = write_beir(tmp_path / "beir", **collection or {})
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text)
            table[name.partition(".")[0]] = str(tmp_path / name)
        scenario = {"world": table | world, "users": {"all": {"count": 30}}, "engines": engines or {}}
        return metasearch_sim.build(scenario)

    return make


def gains_of(world):
    """Return each need's query, category and {document: gain}."""
    needs, ids = np.arange(len(world.needs)), world.documents.ids
    gains = world.gains(needs, np.tile(np.arange(len(ids)), (len(needs), 1)))
    return [
        (world.queries.texts[query], world.taxonomy.names[intent], {ids[d]: row[d] for d in np.flatnonzero(row)})
        for query, intent, row in zip(world.needs.queries, world.needs.intents, gains, strict=True)
    ]


def test_a_beir_folder_gives_the_judged_queries_and_grades_over_the_top_grade(build):
    world = build().world
    assert gains_of(world) == [("jaguar", "documents", {"d1": 0.5, "d2": 1}), ("hunting", "documents", {"d3": 0.5})]
    assert world.judged(np.array([0]), np.arange(5)[None]).tolist() == [[True, True, False, True, False]]
    assert world.documents.titles[2].startswith("A big cat")


def test_ndcg_is_trec_evals_even_with_a_judged_document_that_the_corpus_lacks(build, caplog):
    grades = {"q1": GRADES["q1"] | {"gone": 3, "d5": -1}, "q2": GRADES["q2"], "q9": {"d1": 0}}
    model = build(collection={"grades": grades})
    world, needs = model.world, np.arange(3)
    ndcg = world.ndcg(needs, world.gains(needs, model.engines[0].ranked(10)[0]))
    lists = listed(model)
    run = {id: {doc: -rank for rank, doc in enumerate(lists[text])} for id, text in QUERIES.items()}
    expected = {each.query_id: each.value for each in ir_measures.iter_calc([ir_measures.nDCG @ 10], grades, run)}
    assert ndcg == pytest.approx([expected[id] for id in ("q1", "q2", "q9")])
    assert 0 < ndcg[0] < 1
    assert "lacks 1 of 4 documents" in caplog.text


def test_engines_index_everything_and_stem_unless_told_otherwise(build):
    assert sorted(listed(build())["hunting"]) == ["d1", "d3"]
    assert listed(build(engines={"plain": {"stemmer": "none"}}))["hunting"] == []
    assert build().engines[0].holds.all()


def test_a_title_that_only_stands_in_is_not_searched(build):
    model = build(collection={"queries": QUERIES | {"q2": "cat"}})
    assert (listed(model, 0)["cat"], listed(model, 1)["cat"]) == (["d3"], [])


def test_a_term_counts_as_often_as_the_query_has_it(build):
    _, scores = build().engines[0].retrieve(["fuel", "fuel fuel"], 1)
    assert scores[1] == pytest.approx(2 * scores[0])


def test_a_document_that_is_the_query_itself_is_not_listed(build):
    queries, grades = {"d1": DOCUMENTS["d1"][1], "d2": "jaguar coupe"}, {"d1": {"d3": 1}, "d2": {"d2": 1}}
    lists = listed(build(collection={"queries": queries, "grades": grades}))
    assert list(lists.values()) == [["d3", "d2"], ["d2", "d1"]]


def test_each_intent_has_its_own_gains_even_within_one_category(build):
    world = build({"qrels.tsv": BY_INTENT, "intents.csv": INTENTS}).world
    assert gains_of(world) == [
        ("jaguar", "machines", {"d5": 0.5}),
        ("jaguar", "machines", {"d2": 1}),
        ("jaguar", "nature/animals", {"d1": 1, "d3": 0.5}),
    ]
    assert world.ideal_dcg == pytest.approx([0.5, 1, 1 + 0.5 / np.log2(3)])
    assert world.demand[world.taxonomy.find("machines")] == pytest.approx(2 / 3)
    names = [world.taxonomy.names[category] for category in world.documents.categories]
    assert names[:3] == ["nature/animals", "machines", "nature/animals"]
    assert names[3] in names[:2]  # no label, but that does not show
    world.publish(np.array([0]), False)
    assert world.ideal_dcg[2] == 0.5


def test_trec_subtopics_are_numbered_within_their_query(build):
    qrels, intents = "q1 1 d1 1\nq1 2 d2 1\nq2 1 d3 1\n", "topic,subtopic,category\nq1,1,a\nq1,2,b\nq2,1,c\n"
    needs = gains_of(build({"qrels.txt": qrels, "intents.csv": intents}).world)
    assert needs == [("jaguar", "a", {"d1": 1}), ("jaguar", "b", {"d2": 1}), ("hunting", "c", {"d3": 1})]


def test_a_need_takes_its_category_from_its_query_or_else_from_its_documents(build):
    documents = "id,text,category\nd1,x,cats\nd2,y,cars\nd3,z,cats\nd4,w,cars\n"
    assert [each[1] for each in gains_of(build({"documents.csv": documents}).world)] == ["cars", "cats"]
    queries = "id,query,category,popularity\nq1,jaguar,zoo,3\nq2,hunting,,1\n"
    world = build({"documents.csv": documents, "queries.csv": queries}).world
    assert [each[:2] for each in gains_of(world)] == [("hunting", "cats"), ("jaguar", "zoo")]
    assert world.demand[world.taxonomy.find("zoo")] == 0.75


def test_two_ids_with_one_text_are_two_needs_of_one_query(build):
    world = build(collection={"queries": {"q1": "jaguar", "q2": "jaguar"}}).world
    assert world.queries.texts == ["jaguar"]
    assert [each[2] for each in gains_of(world)] == [{"d1": 0.5, "d2": 1}, {"d3": 0.5}]


def test_runs_are_replayed_beside_engines_that_retrieve(build):
    run = "q1 Q0 d4 1 9 x\nq1 Q0 elsewhere 2 8 x\nq1 Q0 d1 3 7 x\nq2 Q0 d3 1 1 x\n"
    assert [engine.name for engine in build({"runs.txt": run}).engines] == ["runs"]
    model = build({"runs.txt": run}, engines={"runs": {"kind": "replayed"}, "bm25": {}})
    assert listed(model) == {"jaguar": ["d4", "elsewhere", "d1"], "hunting": ["d3"]}
    assert sorted(listed(model, 1)["jaguar"]) == ["d1", "d2"]


def test_ms_marco_files_have_no_headers(build):
    files = {
        "documents.tsv": '7\tthe "jaguar" hunts\n8\tfast cars\n',
        "queries.tsv": "1\tjaguar\n",
        "qrels.tsv": "1\t0\t7\t1\n",
    }
    assert listed(build(files, folder=None)) == {"jaguar": ["7"]}


def test_another_split_can_be_chosen(build, tmp_path):
    write_beir(tmp_path / "beir")
    (tmp_path / "beir" / "qrels" / "dev.tsv").write_text("query-id\tcorpus-id\tscore\nq9\td1\t1\n")
    assert build().world.queries.texts == ["jaguar", "hunting"]
    assert build(split="dev").world.queries.texts == ["never judged"]


@pytest.mark.parametrize(
    ("files", "world", "message"),
    [
        ({}, {"folder": "absent"}, "there is no folder"),
        ({}, {"folder": None}, "give a folder in BEIR's layout, or else"),
        ({}, {"split": "train"}, "unknown split 'train'.*Choices: test"),
        ({}, {"holdout": 0.1}, "must leave one to hold out"),
        ({"documents.csv": "name,text\nd1,x\n"}, {}, "no column of ids"),
        ({"documents.csv": "id,text\n1,x\n"}, {}, r"none of the documents in .*\(d1, d2, d3\) is in"),
        ({"queries.csv": "id,query\n1,x\n"}, {}, "none of the queries in"),
        ({"queries.csv": "id,query\nq1,x\nq1,y\n"}, {}, "line 3: the id 'q1' has another text"),
        ({"queries.csv": "id,query,category\nq1,x,a\nq2,y,\n"}, {}, "the query 'q2' has no category"),
        ({"queries.csv": "id,query,popularity\nq1,x,1\n"}, {"zipf": 1}, "world.zipf has no use"),
        ({"qrels.txt": "q1 0 d1 0\n"}, {}, "no document has a grade above 0"),
        ({"intents.csv": INTENTS}, {}, "names no intents"),
        ({"qrels.tsv": BY_INTENT, "intents.csv": INTENTS.replace("car,", "auto,")}, {}, "lacks the intent 'car'"),
        ({"qrels.tsv": BY_INTENT, "intents.csv": INTENTS + "cat,pets\n"}, {}, "line 5: the intent 'cat' has another"),
        ({"runs.txt": "q1 Q0 D1 1 9 x\n"}, {}, r"none of the documents in .*\(D1\)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(build, files, world, message):
    with pytest.raises(InputError, match=message):
        build(files, **world)


def test_a_fault_in_a_query_matters_only_if_it_is_judged(build):
    rows = "id,query,popularity\nq1,jaguar,3\nq2,{},1\nq7,,2\nq8,one,\nq8,other,x\n,lost,1\n"
    assert gains_of(build({"queries.csv": rows.format("hunting")}).world) == gains_of(build().world)
    with pytest.raises(InputError, match="line 3: the query is empty"):
        build({"queries.csv": rows.format("")})


@pytest.mark.parametrize(("header", "row"), [("doc_id,passage_id", "book,d{0}"), ("pid,docid", "p{0},d{0}")])
def test_of_a_passage_id_and_a_document_id_the_judged_one_is_used(build, header, row):
    table = f"{header},text\n" + "".join(f"{row.format(number)},jaguar\n" for number in range(1, 6))
    assert gains_of(build({"documents.csv": table}).world) == gains_of(build().world)


def test_judgements_that_fit_passages_and_documents_alike_need_to_be_told_apart(build):
    files = {"documents.csv": "doc_id,pid,text\n1,2,jaguar\n2,1,cat\n", "qrels.txt": "q1 0 1 1\n"}
    with pytest.raises(InputError, match="could be of either"):
        build(files)
    assert list(build(files, fields={"id": "pid"}).world.documents.texts) == ["cat", "jaguar"]
