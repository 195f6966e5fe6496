import importlib
from pathlib import Path

import pytest

import rse
from rse.experiments import cache

SOURCE = """
calls, broken = [], set()

def work(n):
    if n in broken:
        raise KeyboardInterrupt
    calls.append(n)
    return helper(n)

def helper(n):
    return n * {}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path / "cache"))

    def load(factor):
        (tmp_path / "slow_module.py").write_text(SOURCE.format(factor))
        cache.fingerprint.cache_clear()
        return importlib.reload(importlib.import_module("slow_module"))

    return load


def test_an_interrupted_run_resumes(load):
    module, calls = load(2), [(1,), (2,), (3,)]
    module.broken.add(3)
    with pytest.raises(KeyboardInterrupt):
        cache.run_all(module.work, calls, 1)
    module.broken.clear()
    assert cache.run_all(module.work, calls, 1) == [2, 4, 6]
    assert module.calls == [1, 2, 3]


def test_an_edit_to_a_callee_discards_the_result(load):
    assert cache.run_all(load(2).work, [(5,)], 1) == [10]
    assert cache.run_all(load(30).work, [(5,)], 1) == [150]


def test_the_key_covers_the_kernels_but_not_the_plots():
    package = Path(rse.__file__).parent
    files = set(cache.source_files(package / "experiments" / "protocols.py"))
    assert files >= set(package.glob("compiled/[a-z]*.py")) | {package / "search/optimisers.py"}
    assert not files & set(package.glob("plots/*.py"))
