import importlib
import os
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

import rse
from rse.experiments.cache import run_all, use_cluster
from rse.experiments.comparison import Study
from rse.search.settings import grid
from rse.studies.main_study import nested_scores

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(host="127.0.0.1", processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_sweeps_searches_and_forests_give_the_same_numbers_on_the_workers(client):
    X, y = rse.load_dataset("ilpd")
    params = grid(r=[0.5, 2.0, 7.0], lam=[0.0, 0.3])
    search = rse.RSESearchCV(cv=3, n_evaluations=64, max_depth=3, random_state=0)
    for work in (
        lambda: rse.sweep(X, y, params, cv=10),
        lambda: search.fit(X, y).cv_results_["mean_test_score"],
        lambda: rse.RSEForestClassifier(6, random_state=0).fit(X, y).predict_proba(X),
    ):
        with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
            remote = work()
        assert len({task["worker"] for task in stream.data}) == 2
        np.testing.assert_array_equal(remote, work())


def test_results_are_stored_by_the_client_and_its_functions_travel(client, tmp_path, monkeypatch):
    monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "only_here.py").write_text("import os\ndef work(n): return n, os.getpid()")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    work = importlib.import_module("only_here").work
    with joblib.parallel_config(backend="dask"):
        remote = run_all(work, [(1,), (2,)])
    assert os.getpid() not in dict(remote).values()
    assert len(list(tmp_path.rglob("*.pickle"))) == 2
    assert run_all(work, [(1,), (2,)], 1) == remote


def test_an_experiment_runs_at_a_schedulers_address(client, tmp_path, monkeypatch):
    arguments = (["Iris"], Study(outer_folds=3, evaluations=10), -1, ["GN", "RSEIM"])
    with get_task_stream(client) as stream:
        use_cluster(client.scheduler.address)
        try:
            remote = nested_scores(*arguments)
        finally:
            use_cluster("")
        monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path))
        local = nested_scores(*arguments)
    assert len(stream.data) == 6  # so the second run stayed here
    pd.testing.assert_frame_equal(remote, local)
