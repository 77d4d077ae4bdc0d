"""`view`, as a real server in headless Chromium."""

import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import metasearch_sim

pytestmark = pytest.mark.slow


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


def drawn_ndcg(tab, steps):
    tab.wait_for_function(f"() => document.querySelectorAll('.js-plotly-plot')[1]?.data[0].y.length === {steps}")
    return tab.locator(".js-plotly-plot").nth(1).evaluate("plot => plot.data[0].y")


def status(address, path="/", **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_the_buttons_run_the_same_model_as_run_does(tab, marked_up):
    expected = metasearch_sim.run(marked_up).steps["ndcg"].to_list()
    changes = {
        "arms.<i>plain</i>.broker.merge": "borda",
        "arms.<i>plain</i>.broker.personalise.interest-tree.alpha": 0.35,
    }
    changed = metasearch_sim.run(marked_up, changes | {"users.*.drift": 0.01}).steps["ndcg"].to_list()
    tab.set_default_timeout(60_000)
    with viewing(marked_up) as address:
        tab.goto(address)
        tab.get_by_text(re.compile("(Step|Time): 0")).wait_for()
        tab.get_by_role("button", name="Step").click()
        tab.get_by_text(re.compile("(Step|Time): 1")).wait_for()
        assert drawn_ndcg(tab, 1) == expected[4:5]
        first = tab.locator(".sunburstlayer").first.inner_html()
        tab.get_by_role("button", name="▶").click()
        assert drawn_ndcg(tab, 4) == expected[4:]
        assert tab.locator(".sunburstlayer").first.inner_html() != first
        assert "<script>" in tab.locator(".legendtext").all_text_contents()

        for slider in ("alpha", "drift"):
            tab.locator(".v-input__slider", has_text=slider).get_by_role("slider").press("ArrowRight")
        tab.locator(".v-select", has_text="merge").click()
        tab.get_by_role("option", name="borda", exact=True).click()
        tab.get_by_role("button", name="Reset").click()
        tab.get_by_text("Running with alpha 0.35, drift 0.01, merge borda").wait_for()
        tab.get_by_role("button", name="▶").click()
        assert drawn_ndcg(tab, 4) == changed[:4] != expected[4:]

        tab.locator(".v-select", has_text="Cohort").click()
        tab.get_by_role("option", name="<img src=x").wait_for()
        assert tab.evaluate("() => window.ran") is None
        assert tab.errors == []
        assert all(url.startswith((address, "blob:")) for url in tab.requests)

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
