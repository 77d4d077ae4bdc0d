import pytest

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.corpus import Fields, read_corpus

TAGGED = """<DOC>
<DOCNO> N-1 </DOCNO><DATE>1 May</DATE><DESK>Trade</DESK>
<HEADLINE><P>Tin &amp; lead</P></HEADLINE>
<TEXT type="story"><!-- page 4 --><P>Tin rose,
as 1 < 2.</P></TEXT><TEXT>Lead fell.</TEXT>
</DOC>
<doc><docno>N-2</docno><desk>Web</desk><dochdr>HTTP/1.1 200</dochdr>
<html><title>Zinc</title><script>go()</script><body>Zinc held.</body></html></doc>
"""


@pytest.fixture
def read(tmp_path):
    def corpus(text, **fields):
        (tmp_path / "documents").write_text(text)
        return read_corpus(tmp_path / "documents", Fields(**fields), None, None)

    return corpus


@pytest.mark.parametrize("text", [TAGGED, f'<?xml version="1.0"?>\n<docs>{TAGGED}</docs>'])
def test_trecs_tagged_documents_are_read(read, text):
    corpus = read(text, category="desk")
    assert (corpus.ids, corpus.text.titles) == (["N-1", "N-2"], ["Tin & lead", "Zinc"])
    assert corpus.text.bodies == ["Tin rose, as 1 < 2. Lead fell.", "Zinc held."]
    assert [corpus.taxonomy.names[each] for each in corpus.text.categories] == ["Trade", "Web"]


def test_faults_in_tagged_documents_are_named(read):
    with pytest.raises(InputError, match="line 7: this <DOC> has no </DOC>"):
        read(TAGGED[:-20])
    with pytest.raises(InputError, match="line 7: the id 'N-1' was already used on line 1"):
        read(TAGGED.replace("N-2", "N-1"))
    with pytest.raises(InputError, match="no document has a <topic>"):
        read(TAGGED, category="topic")


def test_passages_of_one_document_are_known_by_their_own_ids(read):
    assert read("doc_id,passage_id,text\nbook,p1,tin\nbook,p2,lead\n").ids == ["p1", "p2"]
    assert read("doc_id,passage_id,text\na,0,tin\nb,0,lead\n").ids == ["a", "b"]


@pytest.mark.parametrize("other", ["TIN", "Tin.", "\uff34in"])
def test_two_spellings_of_a_category_are_refused(read, other):
    with pytest.raises(InputError, match="Spell them the same way"):
        read(f"category,text\nTin,rose\n{other},fell\n")
