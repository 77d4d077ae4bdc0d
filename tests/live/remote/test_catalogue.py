import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasearch_sim.live.remote.catalogue import normalise


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("http://a.example/p?id=1&utm_source=x", "http://a.example/p?id=1"),
        ("http://a.example/p", "https://www.a.example/p#top"),
        ("http://a.example/p", "http://a.example/p#:~:text=cats"),
        ("http://a.example/", "http://a.example/#/"),
        ("HTTPS://A.Example:443/guide/", "http://a.example:80/guide"),
        ("http://a.example/?b=2&a=1&gclid=9", "http://a.example?a=1&b=2"),
        ("http://a.example/caf%c3%a9?q=a+b", "http://a.example/café?q=a%20b"),
    ],
)
def test_the_same_page(one, other):
    assert normalise(one) == normalise(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("http://a.example/p?id=1", "http://a.example/p?id=2"),
        ("http://a.example/p", "http://a.example/P"),
        ("http://a.example/p", "http://a.example:8080/p"),
        ("http://a.example/p", "http://b.a.example/p"),
        ("http://a.example/p?a=1", "http://a.example/p%3Fa=1"),
        ("http://a.example/%e9", "http://a.example/%e8"),
        ("http://a.example/?a=1&a=2", "http://a.example/?a=2&a=1"),
        ("http://a.example/#/one", "http://a.example/#/two"),
        ("http://a.example/#!one", "http://a.example/"),
        ("http://a.example/p#id=1", "http://a.example/p#id=2"),
        ("http://a.example/a%2Fb", "http://a.example/a/b"),
        ("doc#1", "doc#2"),
    ],
)
def test_different_pages(one, other):
    assert normalise(one) != normalise(other)


@given(st.text("aw.-/_~1", max_size=8), st.sampled_from(["http://", "https://www."]))
def test_the_short_cut_for_plain_urls_gives_the_same_key(rest, start):
    assert normalise(f"{start}a{rest}") == normalise(f"{start}a{rest}#top")


@given(st.sampled_from(["", "http://", "http://[", "https://a.example/"]), st.text(st.characters()))
def test_any_text_has_a_key(start, rest):
    assert isinstance(normalise(start + rest), str)
