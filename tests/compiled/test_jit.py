"""Each case is a new process, since the kernels are set up when they are imported."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rse

pytestmark = pytest.mark.slow
PREDICT = """
import numpy as np, rse
from rse.compiled import find_leaves
nodes = rse.grow(rse.Sample.of([[0], [1]], [0, 1]), rse.TwoTerm())
print(find_leaves(nodes, np.array([[1.0], [0.0]])))
"""
SWEEP = """
import rse
X, y = rse.load_dataset("ilpd")
tree = rse.RSETreeClassifier(r=2.2, s=2.4, lam=0.2, mu=0.1, max_depth=4).fit(X, y)
result = str([tree.apply(X).tolist(), rse.sweep(X, y, {"r": [1, 3], "lam": [0, 1]}, cv=2).tolist()])
"""


def run(script, cache):
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        cwd=Path(rse.__file__).parent.parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_truncated_cache_file_is_compiled_again(tmp_path):
    assert run(PREDICT, tmp_path) == "[2 1]"
    for pattern, size in [("*.nbc", 100), ("*.nbi", 0)]:
        (file,) = tmp_path.rglob(pattern)
        os.truncate(file, size)
        assert run(PREDICT, tmp_path) == "[2 1]"
        assert file.stat().st_size > size


def test_of_two_processes_that_start_together_only_one_compiles(tmp_path):
    report = """
from rse.compiled import rows
print(len(rows.route.__wrapped__.stats.cache_misses))
"""
    with ThreadPoolExecutor() as pool:
        outputs = pool.map(run, [PREDICT + report] * 2, [tmp_path] * 2)
    assert sorted(outputs) == ["[2 1]\n0", "[2 1]\n1"]


def test_without_numbas_internals_plain_njit_gives_the_same_results(tmp_path):
    hide = """
import numba, sys
numba.njit(lambda: 0)()
sys.modules["numba.core.compiler_machinery"] = None
from rse.compiled import jit
assert "pipeline_class" not in jit._SCALAR
"""
    tuned = {}
    exec(SWEEP, tuned)
    assert run(f"{hide}{SWEEP}print(result)", tmp_path) == tuned["result"]
