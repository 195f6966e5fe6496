"""Each case is a new process, since the kernels are set up when they are imported."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rse
from rse.compiled import jit

pytestmark = pytest.mark.slow
PREDICT = """
import numpy as np, rse
from rse.compiled import find_leaves
nodes = rse.grow(rse.Sample.of([[0], [1]], [0, 1]), rse.TwoTerm())
print(find_leaves(nodes, np.array([[1.0], [0.0]])))
"""


def run(script, cache):
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        cwd=Path(rse.__file__).parent.parent,
        capture_output=True,
        text=True,
        timeout=jit.PATIENCE - 5,  # so no run waited for a lock until it gave up
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_truncated_cache_file_is_compiled_again(tmp_path):
    assert run(PREDICT, tmp_path).stdout == "[2 1]\n"
    for pattern, size in [("*.nbc", 100), ("*.nbi", 0)]:
        (file,) = tmp_path.rglob(pattern)
        os.truncate(file, size)
        assert run(PREDICT, tmp_path).stdout == "[2 1]\n"
        assert file.stat().st_size > size


def test_of_two_processes_that_start_together_only_one_compiles_and_says_so_once(tmp_path):
    script = PREDICT + "rse.compiled.Grower(rse.Sample.of([[0]], [0]))"  # a second kernel
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(run, [PREDICT] * 2, [tmp_path / "together"] * 2))
    assert [done.stdout for done in runs] == ["[2 1]\n"] * 2
    assert sorted(done.stderr for done in runs) == ["", f"{jit.NOTICE}\n"]
    assert run(script, tmp_path / "alone").stderr == f"{jit.NOTICE}\n"


def test_processes_that_compile_different_kernels_say_so_once(tmp_path, capsys):
    for _ in range(2):
        jit._announce.__wrapped__(str(tmp_path))  # as each process would, with no memory
    assert capsys.readouterr().err == f"{jit.NOTICE}\n"


def test_a_killed_process_leaves_no_lock_to_wait_for(tmp_path):
    die = "import os, rse.compiled.jit as jit; jit._announce = lambda _: os._exit(0)"
    assert run(die + PREDICT, tmp_path).stdout == ""
    assert list(tmp_path.rglob("*.lock"))
    assert run(PREDICT, tmp_path).stdout == "[2 1]\n"


def test_the_cache_works_on_a_file_system_without_locks(tmp_path):
    no_locks = """
import errno, fcntl
def flock(*_):
    raise OSError(errno.ENOSYS, "no locks")
fcntl.flock = flock
"""
    first, second = (run(no_locks + PREDICT, tmp_path) for _ in range(2))
    assert first.stdout == second.stdout == "[2 1]\n"
    assert (first.stderr, second.stderr) == (f"{jit.NOTICE}\n", "")
