"""The report in real browsers."""

import re
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest
from support.browser import DESKTOP, PHONE, serious_faults

import metasearch_sim

pytestmark = pytest.mark.slow

SMALL = {"replicates": 2, "world.documents": 1000, "world.queries": 60, "users.*.count": 30}
ALPHA = "arms.personal.broker.personalise.interest-tree.alpha"


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    """Return a function that gives the results folder of a bundled scenario, made small."""
    changes = {
        "niche-trap": {f"events.{name}": {"kind": "freeze", "start": start} for name, start in (("a", 62), ("b", 70))},
        "everything": {"steps": 3},
        "imitation": {"steps": 20},
        "minority": {"steps": 10},
        "answers": {"steps": 10},
        "entrant": {"users.*.count": 200},
        "online-test": {"steps": 10, "analysis.window": 10, "users.*.count": 5000},
        "slant": {"steps": 8},
        "quickstart": {"steps": 4, f'sweep."{ALPHA}"': [0.1, 0.3, 0.6]},
    }
    root = tmp_path_factory.mktemp("bundled")

    def folder(name):
        if not (root / name).exists():
            metasearch_sim.run(name, SMALL | changes[name], out=root / name)
        return root / name

    return folder


def visit(tab, folder):
    tab.goto((folder / "report.html").as_uri())


def words(text):
    return " ".join(re.sub("[\u2068\u2069]", "", text).split())


def shapes(tab, figure):
    return tab.locator(f"#{figure} .slice path").evaluate_all("all => all.map(path => path.getAttribute('d'))")


def numbers(tab, figure):
    """Open a figure's table by keyboard, and return its rows."""
    tab.locator(f"#{figure} summary").press("Enter")
    tab.locator(f"#{figure} table").wait_for()
    return tab.locator(f"#{figure} tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


def boxes(tab, selector):
    return tab.locator(selector).evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def overlap(a, b):
    return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def test_every_figure_draws_offline_and_the_menus_work(tab, study):
    visit(tab, study)
    assert tab.locator(".plot .svg-container").count() == tab.locator("figure").count() == 8
    tab.select_option("#measure [name=measure]", "click_through")
    tab.select_option("#measure [name=cohort]", "rare")
    expected = metasearch_sim.figure(study, "measure", measure="click_through", cohort="rare").data[-1].y
    assert tab.locator("#measure .plot").evaluate("plot => plot.data.at(-1).y") == list(expected)
    assert serious_faults(tab) == []
    assert tab.errors == []
    assert {url for url in tab.requests if not url.startswith(("blob:", "data:"))} <= {tab.url}


def test_the_keyboard_reaches_and_works_every_control(tab, study):
    visit(tab, study)
    for _ in range(tab.locator(":is(select, input, button, summary, .scrolls):visible").count()):
        tab.keyboard.press("Tab")
        tab.evaluate("() => document.activeElement.dataset.reached = true")
    assert tab.locator(":is(select, input, button, summary):not([data-reached]):visible").count() == 0

    last = shapes(tab, "tree")
    tab.locator("#tree [name=step]").press("Home")
    assert tab.inner_text("#tree .step") == "1"
    assert (first := shapes(tab, "tree")) != last
    tab.locator("#tree [name=branch]").press("ArrowDown")
    assert len(shapes(tab, "tree")) < len(first)
    tab.locator("#quality").get_by_label("plain").press("Space")
    assert tab.locator("#quality .js-line").count() == 1


def test_after_a_drag_an_arrow_key_moves_the_slider(tab, study):
    visit(tab, study)
    tab.locator("#user-tree [name=user]").focus()
    tab.locator("#user-tree [name=step]").click(position={"x": 2, "y": 8})
    tab.keyboard.press("ArrowRight")
    assert (tab.inner_text("#user-tree .step"), tab.input_value("#user-tree [name=user]")) == ("2", "0 (fans)")


def test_a_click_opens_a_branch_and_the_centre_closes_it(tab, study):
    visit(tab, study)
    for branch in ("Sport", "all"):
        label = tab.locator("#tree .slicetext", has_text="Sport").first
        label.hover(force=True)
        label.click(force=True)
        assert tab.inner_text("#tree [name=branch] :checked") == branch


def test_each_figures_numbers_are_in_a_table(tab, study):
    visit(tab, study)
    drawn = metasearch_sim.figure(study)
    band, line = drawn.select_traces({"name": "plain"})
    header, first, *_ = numbers(tab, "quality")
    assert header == ["step (day)", "plain", "personal"]
    assert first[:2] == ["1", f"{line.y[0]} ({band.y[0]} to {band.y[-1]})"]
    tree = {row[0]: row[1] for row in numbers(tab, "tree")}
    assert (tree["Sport"], tree["Culture / Film"]) == ("75.0%", "25.0%")
    for name in ("learning", "measure", "difference", "user-tree", "diversity", "engines"):
        assert re.match(r"-?\d", numbers(tab, name)[1][1])
    assert serious_faults(tab) == []


def test_choices_outlast_a_change_of_menu(tab, study):
    visit(tab, study)
    tab.locator("#measure").get_by_label("plain").uncheck()
    tab.select_option("#measure [name=measure]", "click_through")
    assert tab.locator("#measure .js-line").count() == 1

    tab.locator("#tree [name=step]").press("Home")
    tab.select_option("#tree [name=branch]", label="Sport")
    before = shapes(tab, "tree")
    tab.select_option("#tree [name=cohort]", "rare")
    assert shapes(tab, "tree") != before
    tab.select_option("#tree [name=cohort]", "fans")
    assert shapes(tab, "tree") == before


def test_a_swept_key_has_its_shortest_name(tab, bundled):
    visit(tab, bundled("quickstart"))
    assert tab.text_content("#sweep .xtitle") == "interest-tree.alpha"  # `intent` has an alpha too
    options = tab.locator("#quality [name=point] option").all_text_contents()
    assert options == [f"interest-tree.alpha = {a}" for a in (0.1, 0.3, 0.6)]
    assert ALPHA in tab.inner_text("#design")
    assert numbers(tab, "sweep")[0][1:] == ["0.1", "0.3", "0.6"]


def test_every_contrast_says_what_it_compares(tab, bundled):
    visit(tab, bundled("niche-trap"))
    sentences = list(map(words, tab.locator("#findings li").all_inner_texts()))
    rows = tab.locator("#findings > .scrolls tbody tr").all_inner_texts()
    for place, row in enumerate(metasearch_sim.load(bundled("niche-trap")).contrasts.to_dicts()):
        assert f"{row['arm']} vs {row['baseline']}\t{row['cohort']}" in rows[place]
        assert all(f"“{row[key]}”" in sentences[place] for key in ("contrast", "arm", "baseline", "cohort"))


def test_events_are_stated_and_their_labels_stay_apart(tab, bundled):
    tab.set_viewport_size(PHONE)
    visit(tab, bundled("niche-trap"))
    said = "From step 61, the event “switch-off” sets broker.personalise.*.enabled = false."
    assert said in words(tab.inner_text("#design"))
    assert tab.locator("#quality .annotation-text").all_text_contents() == ["steps 61–62: switch-off, a", "step 70: b"]
    assert not overlap(*boxes(tab, "#quality .annotation-text"))


def test_the_baseline_is_always_offered(tab, bundled):
    visit(tab, bundled("everything"))
    for figure in ("tree", "user-tree"):
        assert tab.locator(f"#{figure} [name=arm] option").all_text_contents()[:2] == ["no-collaborative", "everything"]


def test_two_replicates_on_a_phone_are_legible(tab, bundled):
    tab.set_viewport_size(PHONE)
    visit(tab, bundled("quickstart"))
    low, high = tab.locator("#quality .plot").evaluate("plot => plot.layout.yaxis.range")
    assert -0.06 < low < high < 1.06
    size = "text => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getCTM().a, text.getCTM().b)"
    assert min(filter(None, tab.locator(".plot text").evaluate_all(f"all => all.map({size})"))) >= 10.5
    for figure in ("sweep", "sweep-contrasts"):
        assert boxes(tab, f"#{figure} .heatmap-label")
        cells = boxes(tab, f"#{figure} :is(.heatmap-label, .xtitle, .xtick text)")
        assert not any(overlap(*pair) for pair in combinations(cells, 2))
    assert tab.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    assert serious_faults(tab) == []


def test_a4_holds_every_row_and_the_whole_of_each_figure(chromium_tab, bundled, tmp_path):
    visit(chromium_tab, bundled("niche-trap"))
    chromium_tab.pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True)
    for row in metasearch_sim.load(bundled("niche-trap")).contrasts.to_dicts():
        assert f"{row['baseline_mean']:.4f}" in text  # the last column
    assert "Learned" in text.split()  # the centre of the right-hand tree
    assert text.split().count("80") == chromium_tab.locator(".xtick", has_text="80").count() > 0


def test_a_saved_tree_is_ready_for_a_paper(chromium_tab, study):
    visit(chromium_tab, study)
    chromium_tab.locator("#user-tree [name=step]").fill("4")
    with chromium_tab.expect_download() as saving:
        chromium_tab.click("#user-tree button")
    svg = ElementTree.parse(saving.value.path()).getroot()
    markup = ElementTree.tostring(svg, encoding="unicode")
    assert "user: 0 (fans), arm: personal, step 5" in words(" ".join(svg.itertext()))
    assert "Learned" in markup and "slider" not in markup
    pixels = min(map(float, re.findall(r"font-size: ([\d.]+)px", markup)))
    assert pixels / float(svg.get("width")) * 3.5 * 72 > 7  # points, in a column of 3.5 inches


def test_names_stay_text(tab, marked_up, tmp_path):
    metasearch_sim.run(marked_up, out=tmp_path / "out")
    visit(tab, tmp_path / "out")
    assert {"<script>", "篮球", "کشتی"} <= set(tab.locator("#tree .slicetext").all_text_contents())
    assert "<a href='/x'>link</a>" in tab.locator("#tree .legendtext").all_text_contents()
    arms = ["<i>plain</i>", "<a href='/y'>个性</a>"]
    assert tab.locator("#quality .series").all_text_contents() == numbers(tab, "quality")[0][1:] == arms
    assert tab.locator("#quality .annotation-text").all_text_contents() == ["step 4: <b>pause</b>"]
    assert tab.inner_text(".question") == "</script><script>window.ran = true</script>"

    tab.locator("#tree .slicetext", has_text="<script>").first.hover(force=True)
    assert tab.text_content("#tree .hovertext").startswith("<script>: ")
    assert tab.locator("a, img").count() == 0
    assert tab.evaluate("() => window.ran") is None
    assert tab.errors == []


@pytest.mark.parametrize(
    ("name", "arm", "about", "measure"),
    [
        ("imitation", "winner", "imitate the top result", "categories on a page"),
        ("minority", "learning", "ranks by clicks", "share of users who stayed"),
        ("niche-trap", "personal", "learned interests", "entropy of true interests (bits)"),
    ],
)
def test_a_phones_first_screen_has_the_question_the_arms_and_the_answer(tab, bundled, name, arm, about, measure):
    tab.set_viewport_size(PHONE)
    visit(tab, bundled(name))
    tops = [boxes(tab, part)[0]["top"] for part in (".question", "dt", ".answer", ".plot")]
    assert tops == sorted(tops) and tops[-1] < PHONE["height"]
    assert tab.locator("dt").first.inner_text() == tab.input_value("#tree [name=arm]") == arm
    assert about in tab.locator("dd").first.inner_text()
    assert measure in tab.inner_text(".answer") and tab.text_content("#contrast .ytitle") == measure
    assert not [text for text in tab.locator("option, .ytitle, .xtitle").all_text_contents() if "_" in text]


def assert_answered_at_once(tab, figure, title, size):
    """The page opens with a bold answer and then its figure, which has this axis, and nothing runs off the side."""
    assert boxes(tab, ".answer b")[0]["bottom"] < size["height"]
    assert title in tab.locator(f"#findings #{figure} :is(.xtitle, .ytitle)").all_text_contents()
    assert not [text for text in tab.locator(".ytitle, .xtitle, .answer b").all_text_contents() if "_" in text]
    assert tab.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    assert tab.errors == []


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize(
    ("name", "figure", "title", "own"),
    [
        ("entrant", "contrast", "entrant's share of users", "brokers"),
        ("online-test", "tests", "days needed", "brokers"),
        ("slant", "contrast", "stance shown (-1 to 1)", "opinions"),
        ("answers", "contrast", "nDCG@10", "publishers"),
    ],
)
def test_brokers_tests_slant_and_answers_open_on_their_answer(chromium_tab, bundled, name, figure, title, own, size):
    chromium_tab.set_viewport_size(size)
    visit(chromium_tab, bundled(name))
    assert_answered_at_once(chromium_tab, figure, title, size)
    assert re.match(r"-?\d", numbers(chromium_tab, own)[1][1])
    bands = chromium_tab.locator("#quality .plot").evaluate("plot => plot.data.filter(trace => trace.fill)")
    assert 0 < sum(band["opacity"] for band in bands) < 0.41, "together they would hide the lines"
    assert serious_faults(chromium_tab) == []


def test_a_robust_page_has_one_bold_line_for_a_contrast_and_no_keys_above_its_figure(chromium_tab, tmp_path):
    small = SMALL | {"steps": 2, "assumptions": {"*": False, "broker.depth": [10, 20]}}
    metasearch_sim.robust("quickstart", small, contrast="intent vs plain: fans vs readers", worlds=5, out=tmp_path)
    for size in (DESKTOP, PHONE):
        chromium_tab.set_viewport_size(size)
        visit(chromium_tab, tmp_path)
        assert_answered_at_once(chromium_tab, "specification", "difference in nDCG@10", size)
    (bold,) = chromium_tab.locator(".answer b").all_inner_texts()
    assert "the gap in nDCG@10 between fans and readers" in bold and len(bold) < 160
    assert "Held fixed" in chromium_tab.inner_text("#design")


def test_a_stress_page_says_its_attacks_and_keeps_yellow_for_the_best(tab, tmp_path):
    small = {"steps": 4, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 20}}}
    attacks = ["flood", "camouflaged-worthless"]
    metasearch_sim.stress(small, merges=["rrf"], attacks=attacks, search=True, bots=0, out=tmp_path)
    tab.set_viewport_size(PHONE)
    visit(tab, tmp_path)
    said = tab.inner_text("#findings")
    assert re.search("the search (beat|did not beat) the suite", said) and "=" not in said
    assert "flood\tSpam fills the top 20 of every list from the best 3 of 8 engines." in said
    lines = tab.locator("#stress .ytick tspan.line").all_text_contents()
    assert {"camouflaged-", "worthless"} <= set(lines)
    for measure, best in (("ndcg", max), ("spam", min)):
        tab.select_option("#stress [name=measure]", measure)
        cells = [cell for (cell,) in tab.locator("#stress .plot").evaluate("plot => plot.data[0].z")]
        row = cells.index(best(cell for cell in cells if cell is not None))
        pixel = """async (map, down) => {
            const image = Object.assign(new Image(), { src: map.href.baseVal });
            await image.decode();
            const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
            canvas.drawImage(image, 0, 0);
            return [...canvas.getImageData(image.width / 2, image.height * down, 1, 1).data];
        }"""
        assert tab.locator("#stress .hm image").evaluate(pixel, (row + 0.5) / len(cells)) == [253, 231, 37, 255]


def centres(tab):
    return tab.locator("#tree .trace").evaluate_all(
        """discs => discs.map(disc => disc.querySelector(".slice:has([style*=bold])"))
            .map(slice => [slice.textContent, getComputedStyle(slice.querySelector("path")).fillOpacity])"""
    )


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_an_opened_branch_names_both_discs_and_is_hollow_without_interest(tab, study, size):
    tab.set_viewport_size(size)
    visit(tab, study)
    tab.select_option("#tree [name=branch]", label="Sport")
    true, learned = centres(tab)
    assert true == ["TrueSport75.0%", "1"] and learned[0].startswith("LearnedSport")
    tab.select_option("#tree [name=branch]", label="Business")
    true, learned = centres(tab)
    assert true == ["TrueBusinessno interest", "0"] and learned[1] == "1"
    assert all(box["height"] > 20 for box in boxes(tab, "#tree .slicetext:has([style*=bold])"))
    hollow = tab.locator("#tree .slicetext", has_text="no interest").first
    hollow.hover(force=True)
    hollow.click(force=True)
    assert tab.inner_text("#tree [name=branch] :checked") == "all"


def test_a_trees_labels_are_legible_in_the_dark(tab, study):
    visit(tab, study)
    pairs = tab.evaluate(
        """() => {
            const element = document.body.appendChild(document.createElement("div"));
            const [figure] = JSON.parse(document.querySelector("#tree script").textContent);
            new FigureView(element, "dark").show(figure, true);
            const looks = (slice) => ["text", "path"].map((part) => getComputedStyle(slice.querySelector(part)));
            return [...element.querySelectorAll(".slice")].map(looks).filter(([, path]) => path.fillOpacity != 0)
                .map(([text, path]) => [text.fill, path.fill, path.opacity]);
        }"""
    )

    def luminance(colour):  # as WCAG 2 defines it
        levels = [int(level) / 255 for level in re.findall(r"\d+", colour)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in levels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    assert len(pairs) > 20
    for *colours, opacity in pairs:
        darker, lighter = sorted(map(luminance, colours))
        assert opacity == "1" and (lighter + 0.05) / (darker + 0.05) >= 4.5
