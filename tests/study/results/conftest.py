import pytest


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("metasearch_sim.reporting.page.write_report", lambda folder: None)


@pytest.fixture
def command(tmp_path, monkeypatch, no_report):
    """Run a command in this process, in a scratch folder, and return what it prints."""
    from typer.testing import CliRunner

    from metasearch_sim.cli.app import app

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.freeze", lambda: None)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output
