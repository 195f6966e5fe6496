import errno
import functools
import importlib
import os
import pickle
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn import config_context
from sklearn.naive_bayes import GaussianNB

import rse
from rse import workers
from rse.experiments import cache
from rse.experiments.cache import run_all
from rse.experiments.design import Study
from rse.files.datasets import Dataset, load_datasets
from rse.search.pickle_by_value import Parcel

LOG = []


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_IN_MEMORY", {})
    LOG.clear()
    return tmp_path / "cache"


@pytest.fixture
def double(monkeypatch):
    """A function that passes for one of the package's own."""

    def double(n, pause=0):
        if str(n) == os.getenv("INTERRUPT"):
            raise KeyboardInterrupt
        LOG.append(n)
        time.sleep(pause)
        return 2 * n if isinstance(n, int) else len(LOG)

    double.__module__ = "rse.entropy"
    double.__qualname__ = "double"
    monkeypatch.setattr("rse.entropy.double", double, raising=False)
    return double


def stored(folder):
    return list(folder.rglob("output.pkl"))


def test_an_interrupted_run_resumes(double, monkeypatch):
    calls = [(1,), (2,), (3,), (1,)]
    monkeypatch.setenv("INTERRUPT", "3")
    with pytest.raises(KeyboardInterrupt):
        run_all(double, calls, 1)
    monkeypatch.delenv("INTERRUPT")
    assert run_all(double, calls, 1) == [2, 4, 6, 2]
    assert LOG == [1, 2, 3]


def test_a_tilde_is_the_home_folder(double, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("RSE_CACHE_DIR", "~/x")
    run_all(double, [(1,)])
    assert len(stored(tmp_path / "x")) == 1


def test_a_warm_run_starts_no_workers(double, folder, monkeypatch):
    run_all(double, [(1,), (2,)], 1)
    assert len(stored(folder)) == 2
    monkeypatch.delattr(workers, "as_finished")
    assert run_all(double, [(2,), (1,)], -1) == [4, 2]


def test_the_function_and_every_argument_are_in_the_key():
    assert run_all(divmod, [(7, 2), (2, 7), (7, 3)], 1) == [(3, 1), (0, 2), (2, 1)]
    assert run_all(pow, [(7, 2)], 1) == [49]


def test_a_result_depends_on_a_datasets_rows_labels_and_groups(double):
    (iris,) = load_datasets("iris").values()
    others = [
        Dataset("Iris", iris.X + 1, iris.y, private=False),
        Dataset("Iris", iris.X, iris.y[::-1], private=False),
        Dataset("Iris", iris.X, iris.y, private=False, groups=np.arange(150)),
    ]
    again = load_datasets("iris")["Iris"]
    assert run_all(double, [(data,) for data in [iris, *others, again]], 1) == [1, 2, 3, 4, 1]


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:9], lambda b: b[:-9] + b"?" * 9])
@pytest.mark.parametrize("name", ["output.pkl", "*.*"])
def test_a_damaged_cache_only_costs_time(double, folder, capfd, caplog, damage, name):
    run_all(double, [(4,)])
    for file in folder.rglob(name):
        if file.is_file():
            file.write_bytes(damage(file.read_bytes()))
    joblib.memory._FUNCTION_HASHES.clear()  # as in a new process
    assert run_all(double, [(4,)]) == run_all(double, [(4,)]) == [8]
    assert LOG == [4, 4]
    assert capfd.readouterr() == ("", "")
    assert not caplog.text


def test_an_unwritable_cache(double, folder):
    folder.write_text("a file stops even root from making the folder")
    assert run_all(double, [(1,), (2,)], 1) == run_all(double, [(1,), (2,)], 1) == [2, 4]
    assert LOG == [1, 2]


def test_two_runs_share_the_work(double):
    run_all(double, [(9,)])
    calls = [(n, 0.05) for n in range(8)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: run_all(double, calls, 1), range(2))
    assert first == second == list(range(0, 16, 2))
    assert sorted(LOG) == [*range(8), 9]


def test_a_run_goes_on_with_what_another_has_not_claimed(double):
    other = cache._Run([(double, 1)])
    ((key, _),) = other.claimed()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(run_all, double, [(1,), (2,)], 1)
        deadline = time.monotonic() + 30
        while not LOG and time.monotonic() < deadline:
            time.sleep(0.01)
        other.stores[key].save(key, pickle.dumps("theirs"))
        assert run.result() == ["theirs", 4]


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_locks_the_cache_works_and_waits_for_no_killed_job(
    double, folder, monkeypatch, code
):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    (key,) = cache._Run([(double, 1)]).keys
    (folder / cache.fingerprint() / f"{key}.lock").write_text("12345\nanother-host\n")
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    monkeypatch.setattr(cache, "time", None)  # to wait would be an error
    assert run_all(double, [(1,), (2,)], 1) == [2, 4]
    assert len(stored(folder)) == 2


def test_a_users_data_leaves_nothing_on_disk_unless_asked(double, folder, monkeypatch):
    X, y = rse.load_dataset("iris")
    calls = [(Dataset("mine", X, y),)]
    assert run_all(double, calls, 1) == run_all(double, calls, 1) == [1]
    assert not folder.exists()
    monkeypatch.setenv("RSE_CACHE_DATA", "1")
    run_all(double, calls)
    assert len(stored(folder)) == 1


def mine(counts):
    return 0.0


class MyBayes(GaussianNB):
    pass


@pytest.mark.parametrize(
    "code",
    [
        mine,
        lambda counts: 0.0,
        functools.wraps(rse.gini)(lambda counts: 0.0),
        functools.partial(mine),
        rse.Method("m", criterion=mine),
        ("tree", rse.RSETreeClassifier(penalty=mine)),
        {"bayes": MyBayes()},
        (n for n in range(9)),
    ],
)
def test_what_a_users_code_gives_is_never_kept(double, folder, tmp_path, monkeypatch, code):
    monkeypatch.setenv("RSE_RUN_CACHE", str(tmp_path / "run"))
    monkeypatch.setenv("RSE_CACHE_DATA", "1")
    assert [run_all(double, [(code,)]) for _ in range(2)] == [[1], [2]]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", [rse.Method("m", criterion=rse.gini), GaussianNB(), Study()])
def test_what_our_code_gives_is_kept(double, folder, code):
    assert [run_all(double, [(code,)]) for _ in range(2)] == [[1], [1]]
    assert len(stored(folder)) == 1


@pytest.mark.slow
def test_keys_are_the_same_in_every_process():
    code = (
        "from rse.experiments.cache import _describe\n"
        "from rse.files.datasets import load_datasets\n"
        "print(_describe(load_datasets('all')))"
    )
    command = [sys.executable, "-c", code]
    keys = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": s}) for s in "12"}
    assert len(keys) == 1
    assert b"FOR_EVER" in keys.pop()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_workers_have_the_callers_code_variables_and_settings(tmp_path, monkeypatch, backend):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "edited", raising=False)
    for k in (2, 30):
        (tmp_path / "edited.py").write_text(
            "import os, sklearn\n"
            f"def work(n): return n * {k}, os.environ['K'], sklearn.get_config()['working_memory']"
        )
        importlib.invalidate_caches()
        module = importlib.reload(importlib.import_module("edited"))
        monkeypatch.setenv("K", str(k))
        with joblib.parallel_config(backend=backend), config_context(working_memory=k):
            assert run_all(module.work, [(1,), (2,)], 2) == [(k, str(k), k), (2 * k, str(k), k)]


def test_a_users_code_travels_in_a_parcel_and_ours_by_name():
    (call,) = cache._Run([(rse.gini, mine)]).calls.values()
    assert call[0] is rse.gini
    assert isinstance(call[1], Parcel)


def test_a_worker_gets_one_copy_of_a_parcel_and_another_of_the_next():
    parcel = Parcel(lambda: 1)
    one, two, later = (
        pickle.loads(pickle.dumps(p)) for p in (parcel, parcel, Parcel(parcel.value))
    )
    assert one is two
    assert later is not one


def test_the_fingerprint_covers_the_source_the_data_and_the_libraries(tmp_path, monkeypatch):
    def skipped(folder, names):
        return [name for name in names if name == "__pycache__"]

    package = shutil.copytree(Path(rse.__file__).parent, tmp_path / "rse", ignore=skipped)
    data = shutil.copytree(cache.DATA, tmp_path / "data")
    monkeypatch.setattr(workers, "_PACKAGE", package)
    monkeypatch.setattr(workers, "source_checksum", workers.source_checksum.__wrapped__)
    monkeypatch.setattr(cache, "DATA", data)
    fingerprint = cache.fingerprint.__wrapped__
    counted = ["rse/compiled/walk.py", "rse/tree.py", "rse/studies/noise.py"]
    counted += ["data/iris.csv", "data/further/bands.csv", "data/paper/table_6.csv"]
    for name in [*counted, "rse/plots/style.py"]:
        before = fingerprint()
        (tmp_path / name).write_text("edited")
        assert (fingerprint() != before) == (name in counted), name
    before = fingerprint()
    version = cache.version
    for library in ("numba", "numpy", "pandas", "scikit-learn", "scipy"):
        monkeypatch.setattr(cache, "version", lambda n, old=library: n == old or version(n))
        assert fingerprint() != before
