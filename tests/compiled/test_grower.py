"""The compiled grower against the plain one."""

import os
import subprocess
import sys
from dataclasses import astuple, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rse
from rse.compiled import Grower, buffers, find_leaves
from rse.search import sweeps


def random_setting(rng):
    return {
        "r": rng.choice([1, 2, 10, 36, 1 + 1e-9, 1 - 1e-5, rng.random(), *rng.uniform(0, 10, 3)]),
        "s": rng.choice([0, 1, 10, 1e-8, -0.5, *rng.uniform(0, 10, 3)]),
        "lam": rng.choice([0, rng.random()]),
        "mu": rng.choice([0, rng.random()]),
        "min_samples_leaf": rng.choice([1, 1, 3, 6]),
        "min_samples_split": rng.choice([2, 2, 9]),
        "min_weight_fraction_leaf": rng.choice([0, 0, 0.1]),
        "max_depth": [3, None][rng.integers(2)],
        "penalty_scale": ["minmax", None][rng.integers(2)],
    }


WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(4, size=n),
    "fractions": lambda rng, n: rng.random(n),
    "far apart": lambda rng, n: 10 ** rng.uniform(-6, 6, n),
}


@pytest.fixture
def check(same_tree):
    def both_grow_one_tree(X, y, weight=None, **setting):
        trees = (rse.RSETreeClassifier(**setting, grower=kind) for kind in ("compiled", "plain"))
        same_tree(*(tree.fit(X, y, weight).tree_ for tree in trees))

    return both_grow_one_tree


@pytest.mark.parametrize("pool_size", [16, buffers.POOL_SIZE])
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_mixed_tables(table, check, monkeypatch, weights, gaps, pool_size):
    monkeypatch.setattr(buffers, "POOL_SIZE", pool_size)
    rng = np.random.default_rng([len(weights), gaps, pool_size])
    for n_rows, n_classes in [(12, 3), (30, 7), (40, 3), (70, 2)]:
        X, y = table(rng.integers(2**31), n_rows, n_classes, gaps)
        check(X, y, WEIGHTS[weights](rng, n_rows), **random_setting(rng))


@pytest.mark.parametrize(
    ("r", "s"), [(2, 1), (1, 1), (0.5, 2), (2, 0.5), (0.3, 8), (5, 0.05), (10, 10), (0.01, 1)]
)
def test_long_runs_of_one_class(check, r, s):
    """Thresholds inside a run are skipped only where the entropy is concave."""
    rng = np.random.default_rng(0)
    for leaf, weighted in [(1, False), (25, False), (4, True)]:
        y = np.repeat(np.arange(7) % 3, rng.choice([1, 5, 30, 90], 7))
        X = np.c_[np.arange(len(y)), np.arange(len(y)) // 3 % 50]
        weight = rng.integers(1, 4, len(y)) if weighted else None
        check(X, y, weight, r=r, s=s, min_samples_leaf=leaf, max_depth=3)


@pytest.mark.parametrize(("r", "pool_size"), [(0.1, 2048), (2.2, 16), (10, 2048)])
def test_evenly_spaced_s(table, monkeypatch, r, pool_size):
    """Along such a grid, the screen gets each term from the last."""
    monkeypatch.setattr(buffers, "POOL_SIZE", pool_size)
    X, y = table(3, 150)
    train, test, steps = np.arange(50), np.arange(50, 150), np.arange(101) / 10
    params = pd.DataFrame({"r": r, "s": steps, "mu": 0.1 * (r == 2.2)})
    found = rse.sweep(X, y, params, cv=[(train, test)], max_depth=3)[:, 0]
    sample = rse.Sample.of(X, y)
    fitted = rse.Sample(sample.X[train], y[train], np.ones(50), sample.columns, sample.classes)
    for i in (0, 1, 23, 50, 51, 52, 100):
        nodes = rse.grow(fitted, rse.TwoTerm(**params.iloc[i]), max_depth=3)
        assert found[i] == np.mean(nodes.majority[nodes.apply(sample.X[test])] == y[test])


def test_many_tied_candidates_make_the_pool_grow(check, monkeypatch):
    monkeypatch.setattr(buffers, "POOL_SIZE", 16)
    x = np.arange(60.0)
    check(np.tile(x[:, None], 8), x % 2, max_depth=4)
    X, y = np.random.default_rng(0).random((80, 5)), np.arange(80) % 4
    params = pd.DataFrame({"r": np.arange(1, 41) / 8, "s": 0.5, "min_samples_leaf": range(1, 41)})
    small = rse.sweep(X, y, params, cv=[(np.arange(80), np.arange(80))])
    monkeypatch.undo()
    np.testing.assert_array_equal(small, rse.sweep(X, y, params, cv=[(np.arange(80),) * 2]))


@pytest.mark.slow
def test_the_kernels_also_run_as_python(table, tmp_path):
    """There, an index out of bounds is an error."""
    X, y = table(0, 24, gaps=True)
    X.assign(y=y).to_pickle(tmp_path / "rows.pickle")
    script = f"""
import pandas as pd, rse
X = pd.read_pickle({str(tmp_path / "rows.pickle")!r})
y = X.pop("y")
tree = rse.RSETreeClassifier(r=2.2, s=2.4, lam=0.2, mu=0.1).fit(X, y, 0.5 + X.index % 3)
scores = rse.sweep(X, y, dict(r=[1, 3, 3], s=[1, 1, 2]), cv=2)
search = rse.RSESearchCV(cv=2, n_evaluations=70, max_depth=2, random_state=0).fit(X, y)
scores = scores.tolist() + search.cv_results_["mean_test_score"].tolist()
result = str([rse.export_text(tree), tree.apply(X).tolist(), scores])
"""
    compiled = {}
    exec(script, compiled)
    run = subprocess.run(
        [sys.executable, "-c", script + "print(result)"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=Path(rse.__file__).parent.parent,
        capture_output=True,
        text=True,
    )
    assert run.stdout.strip() == compiled["result"], run.stderr


@pytest.mark.parametrize("pool_size", [64, buffers.POOL_SIZE])
def test_a_workspace_kept_from_earlier_walks_changes_nothing(table, monkeypatch, pool_size):
    monkeypatch.setattr(buffers, "POOL_SIZE", pool_size)
    X, y = table(5, 150, gaps=True)
    rng, folds = np.random.default_rng(0), sweeps.make_folds(3, X, y)
    sweeper = sweeps.Sweeper(X, y, folds, "confusion")
    for _ in range(12):
        params = {"r": rng.choice([0.5, 1, 2, 7], 3), "min_samples_leaf": rng.choice([1, 4], 3)}
        params["lam"] = rng.choice([0, 0, 0.5], 3)
        fresh = rse.sweep(X, y, params, cv=folds, scoring="confusion")
        np.testing.assert_array_equal(sweeper(sweeper.complete(params)), fresh)
    assert sweeper._kept


def test_more_equal_rows_than_one_entry_holds():
    X = np.repeat([[0, 0], [0, 1], [1, 1]], [70_000, 5, 40_000], axis=0)
    nodes = rse.RSETreeClassifier().fit(X, X[:, 0] ^ X[:, 1]).tree_
    assert sorted(nodes.n_rows[nodes.is_leaf]) == [5, 40_000, 70_000]


def test_the_layout_of_x_in_memory_changes_nothing(same_tree):
    rng = np.random.default_rng(0)
    X, y = rng.integers(6, size=(120, 8)).astype(float), rng.integers(2, size=60)
    views = X[::2, ::2], np.asfortranarray(X[::2, ::2]), X[::2, ::2].copy()
    strided, *others = (rse.RSETreeClassifier().fit(view, y).tree_ for view in views)
    for other in others:
        same_tree(strided, other)
    np.testing.assert_array_equal(find_leaves(strided, X[:, :4]), strided.apply(X[:, :4]))
    assert X.flags.writeable


def test_a_grower_that_reuses_its_memory_grows_the_same_trees_as_a_new_one():
    sample = rse.Sample.of(*rse.load_dataset("ilpd"))
    shared, rng = Grower(sample), np.random.default_rng(0)
    weights = [sample.weight, rng.integers(3, size=len(sample.y)) * 1.0, rng.random(len(sample.y))]
    for seed, (weight, drawn, depth) in enumerate(product(weights, [3, None], [2, None, 4])):
        tree = rse.RSETreeClassifier(
            lam=0.1, max_features=drawn, max_depth=depth, random_state=seed
        )
        own = replace(sample, weight=weight)
        expected = tree.fit_sample(own, Grower(sample)).tree_
        np.testing.assert_equal(astuple(tree.fit_sample(own, shared).tree_), astuple(expected))
