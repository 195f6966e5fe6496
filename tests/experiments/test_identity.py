import os
import subprocess
import sys

import pytest

from rse.experiments.identity import digest

#: Notebook cells that define `f`. Each is run with two values in place of N.
CELLS = [
    "f = lambda x: x * N",
    "a = N\ndef f(x): return a * x",
    "def f(x, a=N): return a * x",
    "def f(x, *, a=N): return a * x",
    "def make(a): return lambda x: a * x\nf = make(N)",
    "def g(x): return N\ndef f(x): return [g(v) for v in x] or f(x)",
    "import numpy as np\na = np.zeros(5000); a[2500] = N\ndef f(x): return a[x]",
    "import numpy as np\ng = [0, np.log, np.log2][N]\ndef f(x): return g(x)",
    "import functools\nf = functools.partial(lambda x, a: a * x, a=N)",
    "import functools\n@functools.cache\ndef g(x): return N\ndef f(x): return g(x)",
    "import functools, rse\n@functools.wraps(rse.gini)\ndef f(x): return N",
    "import types\nm = types.ModuleType('mine'); m.a = N\ndef f(x): return m.a",
    "class C:\n  @property\n  def a(self): return N\nf = C()",
    "import dataclasses\n@dataclasses.dataclass\nclass C:\n  a: int\nf = C(N)",
    "from sklearn.svm import SVC\nclass C(SVC):\n  def fit(s, X, y): return super().fit(X * N, y)\n"
    "f = C()",
    "import dataclasses\n@dataclasses.dataclass\nclass C:\n  a: int = N\nf = C",
    "class C:\n  a: float = N\n  def g(self, x: int) -> float: return self.a\nf = C()",
    "def f(x): return f.a\nf.a = N",
    "f = dict(sorted({'r': [1], 's': [2]}.items(), reverse=N == 2))",
]


def key(cell, value, before=""):
    namespace = {"__name__": "__main__"}
    exec(compile(before + cell.replace("N", str(value)), f"<cell {before!r}>", "exec"), namespace)
    return digest(namespace["f"])[0]


@pytest.mark.parametrize("cell", CELLS)
def test_an_edit_changes_the_key_and_running_the_cell_again_does_not(cell):
    assert key(cell, 1) == key(cell, 1, before="unrelated = 5\n\n") != key(cell, 2)


@pytest.mark.slow
def test_keys_are_the_same_in_every_process():
    code = (
        "from rse.experiments.identity import digest\n"
        "from rse.files.datasets import load_datasets\n"
        "def f(x): return x in {'a', 'b', 'c', 'd'}\n"
        "print(digest([f, load_datasets('all')])[0])"
    )
    keys = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    }
    assert len(keys) == 1
