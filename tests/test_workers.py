"""Each test that needs a cluster starts its own, on this machine's loopback address."""

import importlib
import os
import sys
import threading
import time
from contextlib import contextmanager

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn import config_context, get_config

import rse
from rse import workers
from rse.experiments.cache import run_all
from rse.search.settings import grid

pytestmark = pytest.mark.slow


@contextmanager
def cluster_of(n_workers):
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(host="127.0.0.1", n_workers=n_workers, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with cluster_of(2) as client:
        yield client


def on(client):
    return joblib.parallel_config(backend="dask", client=client)


def test_sweeps_searches_and_forests_give_the_same_numbers_on_the_workers(client):
    X, y = rse.load_dataset("ilpd")
    params = grid(r=[0.5, 2.0, 7.0], lam=[0.0, 0.3])
    search = rse.RSESearchCV(cv=3, n_evaluations=64, max_depth=3, random_state=0)
    for work in (
        lambda: rse.sweep(X, y, params, cv=10),
        lambda: search.fit(X, y).cv_results_["mean_test_score"],
        lambda: rse.RSEForestClassifier(6, random_state=0).fit(X, y).predict_proba(X),
    ):
        with on(client), get_task_stream(client) as stream:
            remote = work()
        assert stream.data
        np.testing.assert_array_equal(remote, work())


def test_a_users_function_and_scikit_learns_settings_travel(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("import os\ndef work(n): return n, os.getpid()")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setenv("A_SECRET", "stays here")
    work = importlib.import_module("only_here").work
    with on(client), config_context(working_memory=77):
        assert os.getpid() not in dict(run_all(work, [(1,), (2,)])).values()
        assert run_all(lambda: get_config()["working_memory"], [()]) == [77]
        assert run_all(lambda: os.getenv("A_SECRET"), [()]) == [None]


def test_a_comparison_runs_at_a_schedulers_address_and_is_stored_here(
    client, tmp_path, monkeypatch
):
    def run(folder):
        monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path / folder))
        return rse.compare("iris", "GN,RSEIM", repeats=3, evaluations=10, n_jobs=1)

    with get_task_stream(client) as stream:
        workers.use_cluster(client.scheduler.address)
        try:
            remote = run("remote")
        finally:
            workers.use_cluster("")
        local = run("local")
    assert sum(task["key"].startswith("work") for task in stream.data) == 6
    assert len(list((tmp_path / "remote").rglob("output.pkl"))) == 6
    pd.testing.assert_frame_equal(remote, local)


@pytest.mark.parametrize(
    ("change", "undo", "cause"),
    [
        (
            "rse.__version__ = '0.9'",
            "rse.__version__ = version",
            f"has rse 0.9, and we have {rse.__version__}",
        ),
        (
            "sys.modules['rse'] = None",
            "sys.modules['rse'] = rse",
            f"has no rse, and needs version {rse.__version__}",
        ),
        ("w.source_checksum = str", "w.source_checksum = checksum", "has rse .* source differs"),
    ],
)
def test_a_worker_with_another_rse_is_refused_at_the_start(client, change, undo, cause):
    def there(code):
        client.run(lambda: exec(code, vars(threading).setdefault("kept", {})), workers=[odd])

    odd = next(iter(client.nthreads()))
    there("import sys, rse, rse.workers as w")
    there("version = rse.__version__; checksum = w.source_checksum")
    there(change)
    try:
        refused = pytest.raises(RuntimeError, match=f"the worker {odd} {cause}")
        with on(client), get_task_stream(client) as stream, refused:
            rse.sweep(*rse.load_dataset("iris"), {"r": [2]}, cv=2)
    finally:
        there(undo)
    assert not stream.data


def test_a_killed_workers_tasks_go_to_the_others(client, tmp_path):
    shared = np.arange(10_000)

    def work(n):
        if n == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os._exit(1)
        return shared[n]

    with on(client):
        assert workers.in_order(work, range(12), None) == list(range(12))
    assert (tmp_path / "killed").exists()
    client.wait_for_workers(2)


def test_workers_that_join_later_are_waited_for_and_used(capsys, tmp_path):
    def work(n):
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 60
        while n == 0 and len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        return os.getpid()

    def add_workers(cluster):
        time.sleep(1)
        cluster.scale(1)
        while not list(tmp_path.iterdir()):
            time.sleep(0.05)
        cluster.scale(2)

    with cluster_of(0) as client, on(client):
        threading.Thread(target=add_workers, args=[client.cluster], daemon=True).start()
        processes = set(workers.in_order(work, range(6), None))
    assert len(processes - {os.getpid()}) == 2
    assert capsys.readouterr().err.count("waiting for a worker") == 1


def test_a_search_runs_under_the_multiprocessing_backend():
    X, y = rse.load_dataset("iris")
    for scoring in ("accuracy", "confusion", "roc_auc_ovr"):
        options = {
            "cv": 4,
            "scoring": scoring,
            "max_leaf_nodes": 4 if scoring != "accuracy" else None,
        }
        alone = rse.sweep(X, y, {"r": [1, 2]}, **options)
        with joblib.parallel_config(backend="multiprocessing"):
            np.testing.assert_array_equal(
                rse.sweep(X, y, {"r": [1, 2]}, n_jobs=2, **options), alone
            )
