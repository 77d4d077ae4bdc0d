"""The report in headless Chromium."""

from xml.etree import ElementTree

import pytest

import metasearch_sim

pytestmark = pytest.mark.slow


def shapes(tab, figure):
    return tab.locator(f"#{figure} .slice path").evaluate_all("all => all.map(path => path.getAttribute('d'))")


def test_every_figure_draws_offline_and_the_controls_work(tab, study):
    address = (study / "report.html").as_uri()
    tab.goto(address)
    assert tab.locator(".plot .svg-container").count() == tab.locator("figure").count() == 9

    last = shapes(tab, "tree")
    tab.locator("#tree .slider-rail-touch-rect").click(position={"x": 2, "y": 10}, force=True)
    tab.locator("#tree").get_by_text("Step 1", exact=True).wait_for()
    first = shapes(tab, "tree")
    assert first != last

    tab.select_option("#tree [name=cohort]", "rare")
    assert shapes(tab, "tree") != first
    tab.select_option("#tree [name=cohort]", "fans")
    assert shapes(tab, "tree") == first  # the slider has stayed where it was

    tab.select_option("#measure [name=measure]", "click_through")
    tab.select_option("#measure [name=cohort]", "rare")
    expected = metasearch_sim.figure(study, "measure", measure="click_through", cohort="rare").data[-1].y
    assert tab.locator("#measure .plot").evaluate("plot => plot.data.at(-1).y") == list(expected)

    for name, label in (("measure", "clicks per search"), ("user-tree", "Learned")):
        with tab.expect_download() as saving:
            tab.click(f"#{name} button")
        assert saving.value.suggested_filename.endswith(".svg")
        assert label in ElementTree.parse(saving.value.path()).getroot().itertext()

    tab.set_viewport_size({"width": 380, "height": 800})
    tab.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    assert tab.errors == []
    assert [url for url in tab.requests if not url.startswith("blob:")] == [address]


def test_names_stay_text(tab, marked_up, tmp_path):
    metasearch_sim.run(marked_up, out=tmp_path / "out")
    tab.goto((tmp_path / "out" / "report.html").as_uri())
    assert {"<script>", "篮球", "کشتی"} <= set(tab.locator("#tree .slicetext").all_text_contents())
    assert "<a href='/x'>link</a>" in tab.locator("#tree .legendtext").all_text_contents()
    assert tab.locator("#quality .legendtext").all_text_contents() == ["<i>plain</i>", "<a href='/y'>个性</a>"]
    assert tab.locator("#quality .annotation-text").all_text_contents() == ["<b>pause</b>"]
    assert tab.inner_text(".question") == "</script><script>window.ran = true</script>"

    tab.locator("#tree .slicetext", has_text="<script>").first.hover(force=True)
    assert tab.text_content("#tree .hovertext").startswith("<script>: ")
    assert tab.locator("a, img").count() == 0
    assert tab.evaluate("() => window.ran") is None
    assert tab.errors == []
