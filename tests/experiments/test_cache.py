import errno
import importlib
import os
import pickle
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rse
from rse.experiments import cache, identity
from rse.experiments.cache import run_all
from rse.files import datasets


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    monkeypatch.setattr(cache, "_IN_MEMORY", {})
    (tmp_path / "log").touch()
    return tmp_path / "cache"


def log():
    return Path(os.environ["LOG"]).read_text().split()


def double(n, pause=0):
    if str(n) == os.getenv("INTERRUPT"):
        raise KeyboardInterrupt
    with open(os.environ["LOG"], "a") as file:
        print(n, file=file)
    time.sleep(pause)
    return 2 * n


def total(dataset):
    return double(int(rse.load_dataset(dataset)[0].to_numpy().sum()))


def test_an_interrupted_run_resumes(monkeypatch):
    calls = [(1,), (2,), (3,), (1,)]
    monkeypatch.setenv("INTERRUPT", "3")
    with pytest.raises(KeyboardInterrupt):
        run_all(double, calls, 1)
    monkeypatch.delenv("INTERRUPT")
    assert run_all(double, calls, 1) == [2, 4, 6, 2]
    assert log() == ["1", "2", "3"]


def test_a_warm_run_starts_no_workers(monkeypatch):
    run_all(double, [(1,), (2,)], 1)
    monkeypatch.delattr(cache, "Parallel")
    assert run_all(double, [(2,), (1,)], -1) == [4, 2]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_result_is_computed_again_in_silence(folder, capfd, kept):
    run_all(double, [(4,)])
    (file,) = folder.rglob("*.pickle")
    os.truncate(file, int(kept * file.stat().st_size))
    assert run_all(double, [(4,)]) == run_all(double, [(4,)]) == [8]
    assert (log(), capfd.readouterr()) == (["4", "4"], ("", ""))


def test_an_unwritable_cache(folder):
    folder.write_text("a file stops even root from making the folder")
    assert run_all(double, [(1,), (2,)], 1) == run_all(double, [(1,), (2,)], 1) == [2, 4]
    assert log() == ["1", "2"]


def test_two_runs_share_the_work():
    calls = [(n, 0.05) for n in range(8)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: run_all(double, calls, 1), range(2))
    assert first == second == list(range(0, 16, 2))
    assert sorted(log()) == list("01234567")


def test_a_run_goes_on_with_what_another_has_not_claimed():
    taken = cache._Entry([cache._Part(double), cache._Part(1)])
    assert taken.claim()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(run_all, double, [(1,), (2,)], 1)
        deadline = time.monotonic() + 30
        while not log() and time.monotonic() < deadline:
            time.sleep(0.01)
        taken.store("theirs")
        assert run.result() == ["theirs", 4]


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_without_flock_a_killed_jobs_lock_is_not_waited_for(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    entry = cache._Entry([cache._Part(double), cache._Part(1)])
    entry.file.parent.mkdir(parents=True)
    Path(entry.lock.lock_file).write_text("12345\nanother-host\n")
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    monkeypatch.setattr(cache, "time", None)  # to wait would be an error
    assert run_all(double, [(1,), (2,)], 1) == [2, 4]
    assert pickle.loads(entry.file.read_bytes()) == 2


def test_a_result_depends_on_its_own_dataset_alone(tmp_path, monkeypatch):
    datasets.dataset_names()
    monkeypatch.setattr(datasets, "DATA", shutil.copytree(datasets.DATA, tmp_path / "data"))
    iris, wine = run_all(total, [("Iris",), ("Wine",)], 1)
    with (tmp_path / "data/iris.csv").open("a") as file:
        file.write("1,1,1,1,other\n")
    assert run_all(total, [("Iris",), ("Wine",)], 1) == [iris + 8, wine]
    assert len(log()) == 3


def test_a_users_data_leaves_nothing_on_disk_unless_asked(folder, tmp_path, monkeypatch):
    X, y = rse.load_dataset("iris")
    X.join(y).to_csv(tmp_path / "my.csv", index=False)
    calls = [(datasets.Dataset("mine", X, y),), (f"{tmp_path}/my.csv:class",)]
    assert run_all(total, calls, 1) == run_all(total, calls, 1)
    assert len(log()) == 2 and not folder.exists()
    monkeypatch.setenv("RSE_CACHE_DATA", "1")
    run_all(total, [(datasets.Dataset("mine", X + 1, y),)])
    assert len(list(folder.rglob("*.pickle"))) == 1


def test_what_cannot_be_read_is_never_reused():
    numbers = iter(n for n in range(9))
    assert [run_all(lambda: next(numbers), [()]) for _ in range(2)] == [[0], [1]]


@pytest.mark.slow
def test_workers_run_the_code_that_the_caller_has(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for factor in (2, 30):
        (tmp_path / "edited.py").write_text(f"def work(n): return n * {factor}")
        importlib.invalidate_caches()
        module = importlib.reload(importlib.import_module("edited"))
        assert run_all(module.work, [(1,), (2,)], 2) == [factor, 2 * factor]


@pytest.mark.slow
def test_a_worker_knows_an_argument_for_the_function_that_it_is():
    def which(function):
        return function is double, function is total

    assert run_all(which, [(double,), (total,)], 2) == [(True, False), (False, True)]


def test_a_worker_gets_one_copy_of_a_users_code_whatever_the_other_arguments():
    calls = [cache._Call([cache._Part(v) for v in (map, double, [n])]) for n in (1, 2)]
    one, two = (pickle.loads(pickle.dumps(call)) for call in calls)
    assert one.values[1] is two.values[1] is not double
    assert (one.values[2], two.values[2]) == ([1], [2])


def test_the_fingerprint_covers_the_kernels_and_numba_but_not_the_plots(tmp_path, monkeypatch):
    copy = shutil.copytree(identity._PACKAGE, tmp_path / "rse", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(identity, "_PACKAGE", copy)
    fingerprint = identity.fingerprint.__wrapped__
    for folder, counts in {"compiled": True, "search": True, ".": True, "plots": False}.items():
        before = fingerprint()
        (copy / folder / "imported_by_nothing.py").write_text("x = 1")
        assert (fingerprint() != before) == counts
    before, version = fingerprint(), identity.version
    monkeypatch.setattr(identity, "version", lambda name: "0" if name == "numba" else version(name))
    assert fingerprint() != before
