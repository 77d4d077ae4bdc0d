import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import metasearch_sim
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import create
from metasearch_sim import InputError

DOCS = """id,category,title,text
f1,finance,Bond yields,A bond pays. Each bond matures.
f2,finance,The bond market,Yields rose.
f3,finance,Inflation,Prices rose and one bond fell.
c1,chemistry,Hydrogen bond,Water is polar.
c2,chemistry,A covalent bond,Electrons are shared.
007,science,Method,How we know.
"""
TREE = "category,parent,label\nscience,,Science\nchemistry,science,化学\nempty,science,\nfinance,,مالی\n"


@pytest.fixture
def scenario(tmp_path):
    def write(docs=DOCS, tree=TREE, asked=None, asked_in="queries.csv", **world):
        for key, name, text in (
            ("documents", "docs.csv", docs),
            ("taxonomy", "tree.csv", tree),
            ("queries", asked_in, asked),
        ):
            if text is not None:
                (tmp_path / name).write_text(text, encoding="utf-8")
                world.setdefault(key, str(tmp_path / name))
        return {"steps": 3, "replicates": 2, "world": {"kind": "corpus", **world}, "users": {"all": {"count": 20}}}

    return write


def world_of(scenario, replicate=1):
    return metasearch_sim.build(scenario, replicate=replicate).world


def needs_of(world):
    return {
        (world.queries.texts[query], world.taxonomy.names[intent]): popularity
        for query, intent, popularity in zip(*world.needs.columns(), strict=True)
    }


def relevance_of(world, text):
    rows = world.relevance[world.relevance.queries == world.queries.texts.index(text)]
    return {world.documents.ids[doc]: value for doc, value in zip(rows.docs, rows.values, strict=True)}


def test_an_ambiguous_word_has_a_need_in_each_of_its_categories(scenario):
    world = world_of(scenario())
    assert {intent for text, intent in needs_of(world) if text == "bond"} == {"finance", "chemistry"}
    assert {world.taxonomy.labels[node] for node in np.flatnonzero(world.askable)} == {"Science", "化学", "مالی"}
    assert world.documents.ids == ["007", "c1", "c2", "f1", "f2", "f3"]


def test_relevance_follows_mentions_and_a_phrase_needs_most_of_its_words(scenario):
    world = world_of(scenario(asked="query\nbond\nbond yields\nyeti", relevance_noise=0))
    once, title, most = 1 - 2**-1, 1 - 2**-2, 1 - 2**-4
    expected = {"f1": 1, "f3": once / most} | dict.fromkeys(["f2", "c1", "c2"], title / most)
    assert relevance_of(world, "bond") == pytest.approx(expected)
    assert relevance_of(world, "bond yields") == pytest.approx({"f1": 1, "f2": (title + once) / (most + title)})
    assert relevance_of(world, "yeti") == {}


def test_a_replicate_redraws_the_truth_but_not_the_queries(scenario):
    table = scenario()
    first, again, second = (world_of(table, replicate) for replicate in (1, 1, 2))
    assert first.queries.texts == second.queries.texts
    assert first.text.index() is second.text.index()
    assert relevance_of(first, "bond") == relevance_of(again, "bond") != relevance_of(second, "bond")
    assert (first.documents.quality != second.documents.quality).any()


def test_popularity_is_zipf_within_a_category(scenario):
    world = world_of(scenario(asked="query,category\nbond,finance\nyields,finance\nprices,finance", zipf=2))
    assert sorted(world.needs.popularity) == pytest.approx([1 / 9, 1 / 4, 1])


def test_a_minor_meaning_is_less_often_its_categorys_top_query(scenario):
    world = metasearch_sim.build(scenario(asked="query\nbond\nhydrogen")).config.world
    source, tops = create("world", world), []
    for seed in range(600):
        tops.append(needs_of(source.build(Draws.root(seed), 1))["bond", "chemistry"] == 1)
    assert np.mean(tops) == pytest.approx(0.5 / (0.5 + 1), abs=0.06)  # half of "bond", all of "hydrogen"


def test_a_query_file_sets_intents_popularity_and_navigational_targets(scenario):
    asked = "query,category,popularity,document\nbond,化学,6,\nhow to,,2,007\nrose,,1,\nrose,,1,\n"
    world = world_of(scenario(asked=asked))
    assert needs_of(world) == {("bond", "chemistry"): 6, ("how to", "science"): 2, ("rose", "finance"): 2}
    assert world.demand[world.taxonomy.find("chemistry")] == pytest.approx(0.6)
    assert relevance_of(world, "how to") == {"007": 1}
    assert world.queries.navigational.tolist() == [False, True, False]


def test_a_text_file_holds_a_query_a_line(scenario):
    world = world_of(scenario(asked='water, "polar"\r\n\r\nbond\r\n', asked_in="queries.txt"))
    assert world.queries.texts == ["bond", 'water, "polar"']


def test_the_tree_comes_from_paths_or_is_flat(scenario):
    docs = "category,text\nSport / Tennis/,net\nSport,ball\n"
    assert world_of(scenario(docs, None, separator="/")).taxonomy.names[1:] == ["Sport", "Sport/Tennis"]
    assert world_of(scenario(docs, None)).taxonomy.depth.tolist() == [0, 1, 1]


def test_ids_and_titles_may_be_left_out(scenario):
    docs = "topic,body\n" + "a,word word\n" * 9 + "a," + "lengthy " * 20
    documents = world_of(scenario(docs, None, fields={"category": "topic", "text": "body"})).documents
    assert (documents.ids[0], documents.titles[0]) == ("row-01", "word word")
    assert (documents.ids[9], documents.titles[9]) == ("row-10", "lengthy " * 9 + "lengthy…")


@pytest.mark.parametrize("column", ["doc_id", "_id", "DocNo", "Document ID", "pid"])
def test_the_usual_names_of_an_id_are_found(scenario, column):
    documents = world_of(scenario(f"{column},category,text\n3,film,Jaws\n1,music,song\n", None)).documents
    assert dict(zip(documents.ids, documents.texts, strict=True)) == {"1": "song", "3": "Jaws"}


def test_a_log_is_never_matched_to_ids_that_were_made_up(scenario, tmp_path):
    (tmp_path / "log.csv").write_text("time,user,query,doc,rank,clicked\n2024-05-01,u,song,1,1,1\n")
    docs = "sku,category,text\n3,film,Jaws\n1,music,song\n"
    with pytest.raises(InputError, match=r"no column of ids.*world\.fields"):
        world_of(scenario(docs, None, "query\nsong", log=str(tmp_path / "log.csv")))


@pytest.mark.parametrize(
    "docs",
    [
        '[\n {"id": 1, "categories": ["finance", "science"], "abstract": "bond"},\n'
        ' {"id": 2, "categories": ["chemistry"], "abstract": "water"}\n]',
        """id,category,text\n1,"['finance', 'science']",bond\n2,['chemistry'],water\n""",
        "id,categories,contents\n1,finance science,bond\n2,chemistry,water\n",
    ],
)
def test_of_a_list_of_categories_the_first_counts(scenario, docs):
    world = world_of(scenario(docs))
    assert [world.taxonomy.names[each] for each in world.documents.categories] == ["finance", "chemistry"]
    assert world.documents.texts == ["bond", "water"]


@pytest.mark.parametrize(
    "docs",
    [
        '{"_id": "7", "title": "", "text": "a bond", "metadata": {}}\n{"_id": "8", "title": "Water", "text": "wet"}\n',
        "7\ta bond\n8\twet\n",
        "7\thttp://a.example\tBonds\ta bond\n8\thttp://b.example\tWater\twet\n",
    ],
)
def test_a_beir_or_ms_marco_collection_has_one_category(scenario, docs):
    world = world_of(scenario(docs, None))
    assert (world.documents.ids, world.documents.texts) == (["7", "8"], ["a bond", "wet"])
    assert world.taxonomy.names[1:] == ["documents"]


def test_a_workbook_is_read(scenario, tmp_path):
    frame = pl.DataFrame({"Doc ID": [12, 3], "Category": ["finance", "science"], "Text": ["bond", "water"]})
    frame.write_excel(tmp_path / "docs.xlsx")
    documents = world_of(scenario(None, documents=str(tmp_path / "docs.xlsx"))).documents
    assert (documents.ids, documents.texts) == (["12", "3"], ["bond", "water"])


def test_a_changed_file_is_noticed(scenario):
    assert "Method" in world_of(scenario()).documents.titles
    assert "Theory" in world_of(scenario(DOCS.replace("Method", "Theory"))).documents.titles


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"documents": "absent.csv"}, "unknown file 'absent.csv'"),
        ({"queries": "absent.csv"}, "unknown file 'absent.csv'"),
        ({"queries": 0}, "queries: should be greater than or equal to 1"),
        ({"separator": "."}, "a taxonomy or a separator, not both"),
        ({"fields": {"titel": "x"}}, "Did you mean 'title'"),
        ({"fields": {"title": "headline"}}, "column 'headline' is missing.*world.fields"),
        ({"docs": "id,category,text\n"}, "has 0 documents"),
        ({"docs": DOCS + "x,chemestry,a,b"}, "line 8: unknown category 'chemestry'. Did you mean 'chemistry'"),
        ({"docs": "id,category,text\nf1,finance,\n"}, "no document has a title or a text"),
        ({"docs": DOCS + "x,,a,b"}, "line 8: the category is empty"),
        ({"docs": DOCS + ",finance,a,b"}, "line 8: the id is empty"),
        ({"docs": DOCS + "f2,finance,a,b"}, "line 8: the id 'f2' was already used on line 3"),
        ({"tree": TREE.replace("science,,", "science,chemistry,")}, r"tree\.csv: .*cycle: .*chemistry"),
        ({"tree": TREE + "x,x,"}, "cycle: x > x"),
        ({"tree": TREE + "chemistry,finance,"}, "'chemistry' has several parents"),
        ({"tree": TREE + "x,sceince,"}, "line 6: unknown parent 'sceince'. Did you mean 'science'"),
        ({"asked": "query\n"}, "0 distinct queries"),
        ({"asked": "query,category\nbond,finanse"}, "line 2: unknown category 'finanse'"),
        ({"asked": "query,category\nbond,empty"}, "line 2: no document lies in or under 'empty'"),
        ({"asked": "query,document\nbond,7"}, "line 2: no document has the id '7'"),
        ({"asked": "query,document\nbond,f1\nbond,"}, "line 3: 'bond' has another document"),
        ({"asked": "query;popularity\nbond;many"}, "line 2: the popularity 'many' is not a number"),
        ({"asked": "query,popularity\nbond,nan"}, "line 2: the popularity 'nan' is not a number"),
        ({"asked": "query,popularity\na,1\nb,2\nTotal,3"}, "line 4: 'Total' looks like the sum"),
        ({"tree": None, "docs": DOCS + "x,Finance,a,b"}, "categories 'Finance' and 'finance'"),
        ({"tree": "category,parent"}, "has no categories"),
        ({"asked": "query,popularity\nbond,0"}, "every popularity is 0"),
        (
            {"docs": "category,text\nfinance,x", "asked": "query,document\nx,1"},
            "line 2: the documents have no column of",
        ),
        ({"docs": "id,topic,text\n1,finance,x"}, "the column 'category'.* is missing.*world.fields"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(scenario, change, message):
    with pytest.raises(InputError, match=message):
        metasearch_sim.build(scenario(**change))


TEXT = st.lists(st.sampled_from(["fox", "the", "x-", "-", "7", "篮", "球赛", "ها", "?", "\u200c", "ً"]), max_size=5)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["a", "a/b", "c"]), TEXT, TEXT), min_size=1, max_size=5))
def test_any_tiny_corpus_runs_and_every_category_is_asked_for(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("tiny") / "docs.jsonl"
    rows = [(category, " ".join(title), "".join(text)) for category, title, text in rows]
    assume(any((title + text).strip() for _, title, text in rows))
    pl.DataFrame(rows, ["category", "title", "text"], orient="row").write_ndjson(path)
    world = {"kind": "corpus", "documents": str(path), "separator": "/"}
    model = metasearch_sim.build({"world": world, "users": {"all": {"count": 5}}})
    model.step()
    assert model.world.askable[model.world.documents.categories].all()
    assert 0 <= model.log.latest["ndcg"] <= 1


@pytest.mark.slow
@pytest.mark.realdata
@pytest.mark.parametrize("name", ["papers", "papers-large"])
def test_on_arxiv_trees_approach_true_interests_and_personalisation_helps_textbook_users(data, name):
    world = {
        "kind": "corpus",
        "documents": str(data / "arxiv" / f"{name}.jsonl.xz"),
        "taxonomy": str(data / "arxiv" / "taxonomy.csv"),
        "fields": {"text": "abstract"},
    }
    final = {}
    for alpha in (0, 0.3):
        broker = {"personalise": {"interest-tree": {"alpha": alpha}}}
        scenario = {
            "replicates": 3,
            "world": world,
            "users": {"all": {"count": 1000, "habits": "textbook"}},
            "broker": broker,
        }
        for replicate in (1, 2, 3):
            model = metasearch_sim.build(scenario, replicate=replicate)
            errors = []
            for _ in range(25):
                model.step()
                errors.append(model.log.latest["profile_error"])
            assert errors[-1] < 0.75 * errors[0]
            final[alpha, replicate] = model.log.latest["ndcg"]
    assert all(final[0.3, replicate] > final[0, replicate] for replicate in (1, 2, 3))
