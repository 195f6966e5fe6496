import copy
import os
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from users_methods import gini, gini_rule

import rse
from rse import workers
from rse.search.sweeps import Sweeper

FOLDS = StratifiedKFold(3)


def scores_of(search, names):
    results = search.cv_results_
    keys = [repr([setting[name] for name in names]) for setting in results["params"]]
    return dict(zip(keys, results["mean_test_score"], strict=True))


@pytest.mark.parametrize(
    ("grid", "fixed", "is_shared"),
    [
        ({"r": [1.0, 3.0]}, {"penalty_scale": None, "lam": 0.4, "max_depth": 3}, True),
        ({"lam": [0.1, 0.9], "penalty_scale": ["minmax", None]}, {}, True),
        ({"class_weight": [None, "balanced", {0: 9}], "penalty_scale": [None]}, {"mu": 0.1}, True),
        ({"categorical_features": [["whole"], None]}, {"max_depth": 4}, True),
        ({"r": [1.0, 3.0]}, {"categorical_features": ["whole"]}, True),
        ({"criterion": ["rs", "gain_ratio"]}, {}, True),
        ({"ccp_alpha": [0.0, 0.02, 0.1]}, {"class_weight": "balanced"}, False),
        ({"max_leaf_nodes": [2, 5, None]}, {}, False),
        ({"r": [1.0, 2.0]}, {"ccp_alpha": 0.05}, False),
        ({"r": [1.0, 2.0]}, {"grower": "plain", "max_depth": 2}, False),
        ({"choose_split": [None, gini_rule, rse.TwoTerm(0.2)]}, {"max_depth": 3}, False),
        ({"max_features": [1, "sqrt", 0.9]}, {"random_state": 4}, False),
    ],
)
@pytest.mark.filterwarnings("ignore:levels unseen")
def test_any_argument_fixed_or_tuned_equals_grid_search(table, monkeypatch, grid, fixed, is_shared):
    X, y = table(1, 90, gaps=True)
    if is_shared:
        monkeypatch.delattr(Sweeper, "_in_turn")
    ours = rse.RSESearchCV(rse.Method("m", grid=grid, **fixed), cv=FOLDS).fit(X, y)
    peer = GridSearchCV(rse.RSETreeClassifier(**fixed), grid, cv=FOLDS).fit(X, y)
    assert scores_of(ours, grid) == pytest.approx(scores_of(peer, grid))
    chosen = {name: ours.best_params_[name] for name in grid}
    assert (
        ours.best_estimator_.get_params() == rse.RSETreeClassifier(**fixed, **chosen).get_params()
    )


def test_bounds_on_other_arguments(table):
    method = rse.Method("m", bounds={"ccp_alpha": (0, 0.1), "max_leaf_nodes": (2, 9)})
    search = rse.RSESearchCV(method, cv=2, n_evaluations=8, random_state=0).fit(*table(0))
    assert len(set(search.cv_results_["param_ccp_alpha"])) == 8
    assert search.best_estimator_.max_leaf_nodes in range(2, 10)


def test_a_function_has_fixed_and_tuned_parameters(table):
    def scaled(counts, factor, power):
        return factor * gini(counts) ** power

    fixed = {"criterion": scaled, "criterion_params": {"factor": 3}, "grower": "plain"}
    method = rse.Method("m", grid={"power": [2]}, max_depth=1, **fixed)
    tree = rse.RSESearchCV(method, cv=2).fit(*table(0)).best_estimator_
    assert tree.criterion_params == {"factor": 3, "power": 2}


def test_a_methods_arguments_outrank_the_comparisons():
    raw = rse.Method("raw", lam=0.5, penalty_scale=None, max_depth=None, max_features=2)
    first, again = (
        rse.compare("wine", method, repeats=1, max_depth=1, details=True, n_jobs=1)
        for method in (raw, replace(raw, name="again"))
    )
    tree = first.trees[0].classifier
    assert (tree.penalty_scale, tree.max_depth, tree.min_samples_leaf) == (None, None, 3)
    assert first.tuning[0] == again.tuning[0]


def test_a_copy_of_a_subclass_keeps_a_field_that_is_named_as_an_argument():
    @dataclass(frozen=True, kw_only=True)
    class Limited(rse.Method):
        max_depth: int

    assert copy.deepcopy(Limited("m", max_depth=4)) == Limited("m", max_depth=4)


def test_a_tuned_function_is_named_in_the_results_and_kept_in_their_trees():
    method = rse.Method("m", grid={"choose_split": [gini_rule], "class_weight": [{"setosa": 2}]})
    results = rse.compare("iris", method, repeats=1, inner_folds=2, details=True, n_jobs=1)
    assert (results.choose_split[0], results.class_weight[0]) == ("gini_rule", "{'setosa': 2}")
    assert results.trees[0].classifier.choose_split is gini_rule


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kappa": 1}, "no argument 'kappa'.*criterion_params"),
        ({"r": 1, "grid": {"r": [2]}}, "r is both fixed and tuned"),
        ({"ccp_alpha": -1}, "ccp_alpha"),
        ({"grid": {"class_weight": ["even"]}}, "class_weight"),
        ({"choose_split": gini_rule, "grid": {"r": [1, 2]}}, "does not take"),
        ({"choose_split": gini_rule, "grid": {"mu": [0, 1]}}, "choose_split replaces"),
    ],
)
def test_refusals(table, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        rse.RSESearchCV(rse.Method("m", **options), cv=2).fit(*table(0))


@pytest.mark.slow
def test_one_slow_search_goes_to_other_processes_and_reports_each_tree(tmp_path, monkeypatch):
    def noting(node, unused):
        (tmp_path / str(os.getpid())).touch()
        return gini_rule(node)

    shares = []
    monkeypatch.setattr(workers, "LISTENERS", [shares.append])
    method = rse.Method("m", choose_split=noting, grid={"unused": [1, 2]})
    results = rse.compare("iris", ["GN", method], protocol="tuning", repeats=1, n_jobs=2)
    assert results.accuracy[0] == results.accuracy[1]
    assert {int(file.name) for file in tmp_path.iterdir()} > {os.getpid()}
    assert shares == pytest.approx(np.arange(1, 21) / 20)
