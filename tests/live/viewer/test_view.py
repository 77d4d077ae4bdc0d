"""`view`, as a real server in real browsers."""

import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from io import BytesIO
from urllib.parse import urlsplit

import pytest
from support.browser import PHONE, serious_faults

import metasearch_sim
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.model.scenario.schema import Logging
from metasearch_sim.study.api import prepare

pytestmark = pytest.mark.slow

SCENARIO = """
steps = 30
world = { documents = 500, queries = 40 }
users.fans = { count = 20, drift = 0.004 }
users.readers = { count = 20, drift = 0.004 }
experts.editors.count = 3
publishers.sites.count = 10
broker.personalise.yoda = {}
broker.personalise.interest-tree.alpha = 0.33
events.switch = { kind = "set", start = 8, broker = { merge = "borda", personalise."*".enabled = false } }
analysis.measure = "click_through"
"""


@contextmanager
def viewing(*arguments):
    command = [sys.executable, "-m", "metasearch_sim", "view", *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.send_signal(signal.SIGINT)
            complaints = server.communicate(timeout=30)[1]
    assert complaints == ""


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "watched.toml"
    path.write_text(SCENARIO)
    return path


@pytest.fixture(scope="module")
def address(scenario):
    with viewing(scenario) as address:
        yield address


def press(tab, button, until):
    tab.get_by_role("button", name=button).click()
    tab.get_by_text(until).wait_for()


def curves(tab, steps):
    """Return the first figure's curves by name, once they have some steps."""
    tab.wait_for_function(f"() => document.querySelector('#primary .plot')?.data?.[0].y.length === {steps}")
    return dict(tab.locator("#primary .plot").evaluate("plot => plot.data.map(({name, y}) => [name, y])"))


def status(address, path="/", **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_it_draws_the_scenarios_own_measure_by_cohort_and_stops_at_the_end(tab, address, scenario):
    tab.goto(address)
    tab.fill("[name=interval]", "7")
    press(tab, "Step", "Step 7 of 30")
    assert "merge rank-secount; personalisers yoda, interest-tree (alpha 0.33)" in tab.inner_text(".status")
    press(tab, "▶", "Step 30 of 30, in one replicate. The run has ended.")
    assert "merge borda; personalisers none; drift 0.004; events switch" in tab.inner_text(".status")

    drawn, results = curves(tab, 30), metasearch_sim.run(scenario)
    assert drawn["all users"] == pytest.approx(results.steps["click_through"].to_list(), rel=1e-3)
    assert drawn["fans"] == pytest.approx(results.cohorts.filter(cohort="fans")["click_through"].to_list(), rel=1e-3)
    left = tab.locator("#publishers .plot").evaluate("plot => plot.data[0].y")
    assert left == pytest.approx(results.steps["publishers_left"].to_list(), rel=1e-3)
    assert tab.locator("#trust .series").all_text_contents() == ["editors-1", "editors-2", "editors-3"]
    assert serious_faults(tab) == []
    assert tab.errors == []
    assert all(url.startswith((address, "blob:", "data:")) for url in tab.requests)


def test_niche_trap_opens_on_the_trap_beside_its_baseline_and_offers_the_other_arms(tab):
    smaller = {"users.*.count": 30, "world.documents": 1000, "world.queries": 60}
    study = prepare("niche-trap", smaller)

    def entropy(arm):
        model = MetaSearchModel(study.arms[arm].model_copy(update={"log": Logging(every=1)}))
        for _ in range(5):
            model.step()
        return pytest.approx(model.log.take()["cohorts"].filter(cohort="niche")["interest_entropy"].to_list(), rel=1e-3)

    with viewing("niche-trap", *(f"--set={key}={value}" for key, value in smaller.items())) as address:
        tab.set_viewport_size(PHONE)
        tab.goto(address)
        assert tab.inner_text(".description") == study.arms["plain"].description
        assert tab.locator("[name=watched] option").all_text_contents()[:3] == ["personal", "plain", "lower"]
        tab.fill("[name=interval]", "5")
        tab.fill("[name=drift]", "0.9")  # another arm starts from its own settings
        for arm, baseline, alpha in (("personal", "plain", "0.6"), ("lower", "plain", "0.3")):
            if arm != "personal":
                tab.select_option("[name=watched]", arm)
                tab.get_by_text("Step 0 of 90").wait_for()
                assert tab.input_value("[name=drift]") == "0.05"
                press(tab, "Reset", "Step 0 of 90")
            press(tab, "Step", "Step 5 of 90")
            drawn = curves(tab, 5)
            assert tab.inner_text("h1") == tab.title() == f"niche-trap: {arm} beside {baseline}"
            assert tab.input_value("[name=alpha]") == alpha
            assert drawn[f"niche, {arm}"] == entropy(arm) != drawn[f"niche, {baseline}"] == entropy(baseline)
        tab.locator("#engines .plot").scroll_into_view_if_needed()
        assert 0 <= tab.get_by_role("button", name="Step").bounding_box()["y"] < 100
        assert tab.errors == []


def test_whatever_the_keyboard_reaches_has_a_ring(tab, address):
    tab.goto(address)
    press(tab, "Step", "Step 1 of")
    curves(tab, 1)
    tab.get_by_role("button", name="Reset").focus()
    ringed = set()
    for _ in range(11):
        tab.keyboard.press("Tab")
        style = "each => [each.tagName, getComputedStyle(each).outlineStyle, getComputedStyle(each).outlineWidth]"
        ringed.add(tuple(tab.locator(":focus").evaluate(style)))
    assert ringed == {(tag, "solid", "2px") for tag in ("BUTTON", "INPUT", "SELECT", "SUMMARY")}


def test_reset_applies_only_the_controls_that_were_moved(tab, address, scenario):
    tab.goto(address)
    assert [tab.input_value(f"[name={name}]") for name in ("alpha", "drift")] == ["0.33", "0.004"]
    tab.fill("[name=alpha]", "7")
    tab.get_by_text("less than or equal to 1").wait_for()
    tab.fill("[name=alpha]", "0.5")
    tab.select_option("[name=merge]", "isr")
    tab.fill("[name=interval]", "3")
    tab.get_by_text("Reset applies").wait_for()
    press(tab, "Reset", "merge isr; personalisers yoda, interest-tree (alpha 0.5); drift 0.004")
    press(tab, "Step", "Step 3 of 30")
    changed = metasearch_sim.run(scenario, {"broker.merge": "isr", "broker.personalise.interest-tree.alpha": 0.5})
    assert curves(tab, 3)["all users"] == pytest.approx(changed.steps["click_through"][:3].to_list(), rel=1e-3)


def test_a_second_view_in_the_same_tab_has_charts_and_its_names_stay_text(tab, address, marked_up):
    with viewing(marked_up) as second:
        for each in (address, second):
            tab.goto(each)
            press(tab, "Step", "Step 1 of")
            drawn = curves(tab, 1)
        assert len(drawn) == 6
        series = tab.locator("#primary .series").all_text_contents()
        assert any(name.startswith("<img src=x onerror") for name in series)
        assert tab.inner_text("h1") == "names: <a href='/y'>个性</a> beside <i>plain</i>"
        assert tab.inner_text(".description") == "</script><script>window.ran = true</script>"
        assert "<script>" in tab.locator(".legendtext").all_text_contents()
        assert tab.evaluate("() => window.ran") is None


@pytest.mark.parametrize("size", [{"width": 1366, "height": 650}, PHONE], ids=["laptop", "phone"])
def test_the_buttons_and_the_first_curves_are_in_sight_together(tab, address, size):
    tab.set_viewport_size(size)
    tab.goto(address)
    press(tab, "Step", "Step 1 of")
    curves(tab, 1)
    box = tab.locator("#primary .plot").bounding_box()
    assert box["y"] + box["height"] <= size["height"] and box["x"] + box["width"] <= size["width"]
    tab.locator("#primary .plot").hover()  # which waits for ever if anything covers it


def test_dark_mode_has_no_white_blocks(chromium_tab, address):
    from matplotlib.image import imread

    chromium_tab.emulate_media(color_scheme="dark")
    chromium_tab.goto(address)
    press(chromium_tab, "Step", "Step 1 of")
    curves(chromium_tab, 1)
    assert (imread(BytesIO(chromium_tab.screenshot()))[..., :3].min(axis=2) > 0.8).mean() < 0.02
    assert serious_faults(chromium_tab) == []


def test_other_sites_are_refused(address):
    assert status(address) == 200
    assert status(address, Host="elsewhere.invalid") == 403
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Origin": "http://elsewhere.invalid"}
    assert status(address, "/jupyter/api/kernels/1/channels?session_id=1", **upgrade) == 403


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("view", "quickstart", "--port", taken.getsockname()[1], timeout=60)
    assert done.returncode == 2
    assert "Choose another --port" in done.stderr
