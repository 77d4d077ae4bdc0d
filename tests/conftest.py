import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_runtest_setup(item):
    if item.get_closest_marker("realdata") and not DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. Mark tests that use it `realdata`."""
    return DATA


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a scratch folder, and return the finished process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "metasearch_sim", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def small():
    """Return a function that builds a small model of textbook users, with some dotted keys changed, and steps it."""
    import metasearch_sim

    models = []

    def build(changes=None, steps=0, **options):
        scenario = {
            "world": {"documents": 1500, "queries": 80},
            "users": {"everyone": {"count": 200, "habits": "textbook"}},
        }
        models.append(metasearch_sim.build(scenario, changes, **options))
        for _ in range(steps):
            models[-1].step()
        return models[-1]

    yield build
    for model in models:
        model.close()
