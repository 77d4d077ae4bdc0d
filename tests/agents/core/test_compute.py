import os
import runpy
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from metasearch_agents.core.compute import map_blocks, map_threads, one_thread

PROGRAM = """
from metasearch_agents.core.compute import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def answer(tmp_path):
    """Run a kernel in a new process, and return its answer and how often it came from the cache."""
    (tmp_path / "program.py").write_text(PROGRAM)
    own = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}

    def run(**options):
        environment = own | {"HOME": str(tmp_path / "home"), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [sys.executable, tmp_path / "program.py"], env=environment, capture_output=True, **options
        )
        assert not done.stderr
        return tuple(map(int, done.stdout.split()))

    return run


def test_the_installed_numba_has_the_private_names_that_our_cache_uses(tmp_path, capsys):
    (tmp_path / "program.py").write_text(PROGRAM)
    double = runpy.run_path(str(tmp_path / "program.py"), run_name="__main__")["double"]
    runpy.run_path(str(tmp_path / "program.py"), run_name="__main__")
    os.truncate(double._cache._cache_file._index_path, 40)
    runpy.run_path(str(tmp_path / "program.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == ["42 0", "42 1", "42 0"]


def test_code_that_was_cached_for_other_types_is_never_run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    double = runpy.run_path(str(tmp_path / "program.py"), run_name="__main__")["double"]
    double(0.5)
    whole, fractional = sorted(Path(double.stats.cache_path).glob("program*.nbc"))
    fractional.write_bytes(whole.read_bytes())  # as after a race between two processes
    assert runpy.run_path(str(tmp_path / "program.py"), run_name="__main__")["double"](0.25) == 0.5


def test_one_thread_keeps_blocks_in_the_caller():
    with one_thread():
        assert set(map_blocks(lambda block: threading.get_ident(), 8, 1)) == {threading.get_ident()}


@pytest.mark.slow
def test_kernels_run_with_nowhere_to_cache(answer, tmp_path):
    for name in ("__pycache__", "home"):  # not even root can make a folder where a file is
        (tmp_path / name).touch()
    assert [answer(), answer()] == [(42, 0), (42, 0)]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_written_again(answer, tmp_path, suffix):
    answer()
    os.truncate(next(tmp_path.glob(f"__pycache__/*.{suffix}")), 40)
    assert [answer(), answer()] == [(42, 0), (42, 1)]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
def test_a_full_disk_neither_stops_a_kernel_nor_brings_back_its_old_code(answer, tmp_path):
    import resource

    answer()
    (tmp_path / "program.py").write_text(PROGRAM.replace("2 * x", "10 * x"))
    assert answer(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))) == (210, 0)
    assert answer() == (210, 0)


@pytest.mark.slow
def test_blocks_within_blocks_do_not_wait_for_each_other():
    program = (
        "from metasearch_agents.core.compute import map_blocks\n"
        "print(sum(map_blocks(lambda outer: sum(map_blocks(lambda inner: inner.start, 4, 1)), 500, 1)))"
    )
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert int(finished.stdout) == 500 * (0 + 1 + 2 + 3)


def test_an_error_in_any_thread_reaches_the_caller_and_stops_the_rest():
    done = []

    def work(number):
        time.sleep(0.001)
        done.append(1 / (number - 3))

    with pytest.raises(ZeroDivisionError):
        map_threads(work, range(5000))
    assert 3 <= len(done) < 1000
