"""No sequence of commands and accidents loses finished results, or touches another scenario's folder.

Each command is a real process, which takes real signals. To spare it the imports, it is forked from one
that has loaded the libraries and has not yet started their threads.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import metasearch_sim as sim

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and sends signals")

TINY = """
steps = 2
replicates = 3
world = { documents = 300, queries = 30 }
users.all.count = 10
engines.web.count = 2
"""
SCENARIOS = ("exp.toml", "exp-2.toml", "other/exp.toml")
SEEDS = (1, 2)
MOST_CHANGES = 95
"""A little more than the files and folders that a command makes, renames and removes."""

LAUNCHER = """
import itertools, json, os, resource, signal, sys

import metasearch_sim.study.api, metasearch_sim.cli.experiment, metasearch_sim.reporting.page
from metasearch_sim.cli.app import main

metasearch_sim.broker.plugins.load()
metasearch_sim.reporting.page.write_report = lambda folder: None


def start(words, accident, moment):
    if process := os.fork():
        return process
    changes = itertools.count()

    def watch(event, arguments):
        changing = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
        if changing and "pycache" not in str(arguments[0]) and next(changes) == moment:
            if accident == "full":
                sys.dont_write_bytecode = True  # Python would keep a truncated file
                resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
            elif accident:
                os.kill(os.getpid(), getattr(signal, accident))

    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.dup2(2, 1)
    sys.addaudithook(watch)
    sys.argv[1:] = words
    try:
        main()
    except SystemExit as stop:
        os._exit(stop.code or 0)


for line in sys.stdin:
    processes = [start(*command) for command in json.loads(line)]
    print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(each, 0)[1]) for each in processes]), flush=True)
"""


class Project:
    """Three scenarios whose usual folders are easily confused."""

    def __init__(self, folder, launcher):
        self.folder, self.launcher = folder, launcher
        for name in SCENARIOS:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(f"description = '{name}'{TINY}")
        self.expected = {seed: sim.run(folder / "exp.toml", seed=seed, workers=1).steps for seed in SEEDS}

    def run(self, name, seed, *moves):
        """Start a command for each (option, accident, moment) at once, and return their exit codes."""
        words = ["run", name, "--seed", str(seed), "--workers", "1"]
        commands = [([*words, *option.split()], accident, moment) for option, accident, moment in moves]
        print(json.dumps(commands), file=self.launcher.stdin, flush=True)
        print(commands, codes := json.loads(self.launcher.stdout.readline()))
        return codes

    def folders(self):
        """Return each folder's scenario, seed, finished replicates and files, after checking its numbers."""
        found = {}
        for folder in self.folder.glob("results/*"):
            if (folder / "manifest.json").exists():
                results = sim.load(folder)
                seed, whole = results.manifest["seed"], results.finished_runs()
                done = set(results.runs.filter(status="finished")["replicate"]) if "runs" in results else set()
                if done:
                    expected = self.expected[seed]
                    assert whole.steps.equals(expected.filter(expected["replicate"].is_in(done)))
                assert done == {1, 2, 3} or not results.manifest["finished"]
                files = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
                found[folder.name] = results.manifest["scenario"]["main"]["description"], seed, done, files
        return found

    def check(self, name, seed, *moves):
        before, codes, after = self.folders(), self.run(name, seed, *moves), self.folders()
        for (_, accident, _), code in zip(moves, codes, strict=True):
            assert code in {0, 2, *{"SIGKILL": [-9], "SIGINT": [130], "full": [1], "": []}[accident]}
        for folder, (owner, old_seed, done, _) in before.items():
            if owner != name or not any(option for option, _, _ in moves):
                assert after[folder] == before[folder]
            elif done:
                _, new_seed, new_done, _ = after[folder]
                assert new_done == {1, 2, 3} or (new_seed == old_seed and new_done >= done)
        if 0 in codes:
            assert (name, seed, {1, 2, 3}) in [each[:3] for each in after.values()]
        return codes


@pytest.fixture
def project(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    with subprocess.Popen(
        [sys.executable, "-c", LAUNCHER], cwd=tmp_path, env=environment, text=True, **pipes
    ) as launcher:
        yield Project(tmp_path, launcher)


@pytest.mark.parametrize(
    ("seed", "length"), [(0, 5), *(pytest.param(seed, 40, marks=pytest.mark.slow) for seed in (1, 2, 3))]
)
def test_random_commands_and_accidents_lose_nothing(project, seed, length):
    chance = random.Random(seed)
    for name in SCENARIOS[:2]:
        assert project.check(name, 1, ("", "", 0)) == [0]
    accidents = ["SIGINT", "SIGKILL", "full", "race", ""] * (length // 5)
    chance.shuffle(accidents)
    for accident in accidents:
        name = chance.choices(SCENARIOS, (6, 1, 1))[0]
        options = chance.choices(["", "--force", "--resume"], (1, 5, 3), k=2 if accident == "race" else 1)
        moves = [(option, accident.replace("race", ""), chance.randrange(MOST_CHANGES)) for option in options]
        codes = project.check(name, chance.choice(SEEDS), *moves)
        assert accident or options == ["--resume"] or codes == [0]


@pytest.mark.slow
@pytest.mark.parametrize("accident", ["SIGKILL", "SIGINT", "full"])
def test_a_replacement_can_be_stopped_at_any_moment_and_finished(project, accident):
    project.check("exp.toml", 1, ("", "", 0))
    stopped = 0
    for turn, moment in enumerate(range(0, MOST_CHANGES, 3)):
        seed = SEEDS[(turn + 1) % 2]
        stopped += project.check("exp.toml", seed, ("--force", accident, moment)) != [0]
        if project.check("exp.toml", seed, ("--resume", "", 0)) != [0]:  # it had stored nothing
            assert project.check("exp.toml", seed, ("--force", "", 0)) == [0]
    assert stopped > 10 and [path.name for path in Path(project.folder, "results").iterdir()] == ["exp"]
