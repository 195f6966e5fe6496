"""Each case is a new process, since the kernels are set up when they are imported."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rse
from rse.compiled import jit

pytestmark = pytest.mark.slow
#: A small kernel stands in for the walk, which takes long to compile.
SCRIPT = """
from rse.compiled import jit
{before}
@jit.slow_entry_point
def double(x):
    return 2 * x
print(double(21))
"""
NO_LOCKS = """
import errno, fcntl
def flock(*_):
    raise OSError(errno.ENOSYS, "no locks")
fcntl.flock = flock
"""
DIE = "import os; jit._Announcer.on_start = lambda *_: os._exit(0)"
SAID = f"{jit.NOTICE}\n"


@pytest.fixture
def run(tmp_path):
    def run_script(before="", package=Path(rse.__file__).parent):
        script = tmp_path / "script.py"
        source = SCRIPT.format(before=before)
        if not script.exists() or script.read_text() != source:  # numba notes the file's time
            script.write_text(source)
        places = {
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            "PYTHONPATH": str(package.parent),
            "TMPDIR": str(tmp_path),
        }
        done = subprocess.run(
            [sys.executable, script],
            env=os.environ | places,
            capture_output=True,
            text=True,
            timeout=jit.PATIENCE - 5,  # so no run waited for a lock until it gave up
        )
        assert done.returncode == 0, done.stderr
        return done

    return run_script


def test_a_truncated_cache_file_is_compiled_again(run, tmp_path):
    assert run().stdout == "42\n"
    for pattern, size in [("*.nbc", 100), ("*.nbi", 0)]:
        (file,) = tmp_path.rglob(pattern)
        os.truncate(file, size)
        assert run().stdout == "42\n"
        assert file.stat().st_size > size


def test_of_two_processes_that_start_together_only_one_compiles(run, tmp_path):
    slowly = "import time; jit._Announcer.on_end = lambda *_: time.sleep(3)"
    (tmp_path / "script.py").write_text(SCRIPT.format(before=slowly))
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(run, [slowly] * 2))
    assert [done.stdout for done in runs] == ["42\n"] * 2
    assert sorted(done.stderr for done in runs) == ["", SAID]


def test_an_edit_to_another_file_is_compiled_in(run, tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "bundled")
    package = shutil.copytree(Path(rse.__file__).parent, tmp_path / "copy/rse", ignore=ignored)
    assert [run(package=package).stderr for _ in range(2)] == [SAID, ""]
    with (package / "compiled/screen.py").open("a") as file:
        file.write("MAX_STEPS = 40\n")
    assert run(package=package).stderr == SAID


@pytest.mark.parametrize("file_system", ["", NO_LOCKS], ids=["locks", "no locks"])
def test_a_killed_process_leaves_no_lock_to_wait_for(run, tmp_path, file_system):
    assert run(file_system + DIE).stdout == ""
    assert list(tmp_path.rglob("*.lock"))
    first, second = (run(file_system) for _ in range(2))
    assert first.stdout == second.stdout == "42\n"
    assert SAID in first.stderr
    assert SAID not in second.stderr
