import importlib
import traceback
import warnings

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import f1_score, make_scorer, zero_one_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rse
from rse.experiments.comparison import compare
from rse.experiments.design import PROTOCOLS
from rse.experiments.significance import conclusion
from rse.files.datasets import Dataset
from rse.search.methods import DEFAULT_LIMITS, METHODS, Method

#: Wine's rows of our Table 5, for GN, SE, TE, RSE and RSEIM.
TABLE_5 = {
    "tuning": [0.842, 0.909, 0.955, 0.956, 0.972],
    "held-out": [0.874, 0.900, 0.937],  # the notebook checks the two costly searches
}


@pytest.mark.slow
@pytest.mark.parametrize(("protocol", "repeats"), [("tuning", 1), ("held-out", 10)])
def test_wines_rows_of_table_5(protocol, repeats):
    methods = METHODS[: len(TABLE_5[protocol])]
    results = compare("wine", methods, protocol=protocol, repeats=repeats, n_jobs=1)
    means = results.groupby("method", sort=False).accuracy.mean()
    assert means.tolist() == pytest.approx(TABLE_5[protocol], abs=5e-4)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.slow
def test_a_name_a_method_and_a_classifier_share_their_folds(protocol):
    methods = ["gn", Method("as grid", grid={"r": [2.0]})]
    methods.append(("as tree", rse.RSETreeClassifier(r=2.0, **DEFAULT_LIMITS)))
    results = compare(["scale"], methods, protocol=protocol, repeats=2, n_jobs=1)
    assert list(results)[:4] == ["dataset", "method", "repeat", "accuracy"]
    assert results.method.unique().tolist() == ["GN", "as grid", "as tree"]
    named, *others = results.accuracy.to_numpy().reshape(3, 2)
    assert named[0] != named[1]
    np.testing.assert_allclose(others, [named, named], atol=1e-12)


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.slow
def test_a_classifier_gets_levels_one_hot_and_a_seed(shuffle):
    X, y = rse.load_dataset("scale")
    own = make_column_transformer((OneHotEncoder(sparse_output=False), list(X)))
    methods = [("a", ExtraTreesClassifier(2)), ("b", make_pipeline(own, ExtraTreesClassifier(2)))]
    design = {"protocol": "nested", "repeats": 5, "seed": 4, "shuffle_folds": shuffle}
    results = compare([("mine", X, y)], methods, n_jobs=1, **design)
    folds = StratifiedKFold(5, shuffle=shuffle, random_state=4 if shuffle else None)
    peer = cross_val_score(ExtraTreesClassifier(2, random_state=4), pd.get_dummies(X), y, cv=folds)
    assert results.accuracy.tolist() == pytest.approx([*peer, *peer])


def test_the_limits_bind_only_the_methods_that_do_not_tune_size():
    methods = ["GN", "gain ratio", "CART", "majority"]
    depth = compare("iris", methods, repeats=1, max_depth=1, n_jobs=1).depth.tolist()
    assert depth[:2] == [1, 1] and depth[2] > 1 and depth[3] == 0


def test_a_limit_that_a_method_does_not_tune_applies_to_it():
    methods = ["GN", Method("deep", grid={"max_depth": [15]})]
    methods.append(Method("leafy", grid={"min_samples_leaf": [1]}))
    gini, deep, leafy = compare("survival", methods, repeats=1, n_jobs=1).itertuples()
    assert deep.leaves == gini.leaves < leafy.leaves
    assert (deep.min_samples_leaf, leafy.min_samples_leaf, leafy.max_depth) == (3, 1, 15)


def test_each_row_holds_its_whole_setting():
    results = compare("iris", ["SE", "CART", "scikit-learn"], repeats=1, inner_folds=2, n_jobs=1)
    assert results.evaluations.tolist() == [1, 100, 36]
    assert results.loc[0, ["r", "max_depth", "min_samples_leaf"]].tolist() == [1, 15, 3]
    assert results.min_samples_leaf.notna().all()
    assert results.criterion[2] in ("gini", "entropy")


def test_a_users_data_is_cached_only_if_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path))
    mine = ("mine", *rse.load_dataset("iris"))
    first = compare([mine], ["GN"], repeats=1)
    assert not list(tmp_path.iterdir())
    pd.testing.assert_frame_equal(compare([mine], ["GN"], repeats=1, cache_data=True), first)
    assert len(list(tmp_path.rglob("output.pkl"))) == 1


@pytest.mark.slow
def test_a_changed_closure_meets_no_stale_result():
    sign = [1.0]

    def entropy(counts):
        return sign[0] * (1 - np.sum((counts / counts.sum()) ** 2))

    def score():
        tree = rse.RSETreeClassifier(criterion=entropy, max_depth=2)
        return compare("iris", [("mine", tree)], repeats=1).accuracy.item()

    good, sign[0] = score(), -1.0
    assert score() < 0.7 < good


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"protocol": "test"}, "tuning, held-out, nested"),
        ({"repeats": 0}, "repeats"),
        ({"methods": []}, "one method"),
        ({"methods": ["GN", "gn"]}, "two methods are named 'GN'"),
        ({"methods": ["gini"]}, "'gini'.*GN, .*auto, majority, gain ratio, scikit-learn"),
        ({"metrics": ["f2"]}, "f2"),
        ({"scoring": "f2"}, "f2"),
        ({"metrics": {"leaves": "f1"}}, "already have a column 'leaves'"),
        ({"methods": [DecisionTreeClassifier()]}, r"\(name, classifier\)"),
        ({"methods": [("line", LinearRegression())]}, r"\(name, classifier\)"),
        ({"class_weight": "balanced"}, r"'class_weight'.*evaluations, .*\(name, classifier\)"),
    ],
)
def test_refusals_name_their_cause(change, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        compare("iris", **change)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.slow
def test_metrics_describe_the_trees_whose_accuracy_is_reported(protocol):
    metrics = {"again": lambda tree, X, y: tree.score(X, y), "f1_macro": "f1_macro"}
    methods = ["TE", "auto", "scikit-learn", ("tree", DecisionTreeClassifier())]
    design = {"protocol": protocol, "repeats": 1, "inner_folds": 3, "evaluations": 9, "n_jobs": 1}
    plain, more = (compare("wine", methods, metrics=m, **design) for m in ((), metrics))
    assert more.accuracy.tolist() == pytest.approx(plain.accuracy.tolist())
    assert more.again.tolist() == pytest.approx(plain.accuracy.tolist())
    assert (more.f1_macro != more.accuracy).all()


@pytest.mark.parametrize("protocol", ["tuning", "held-out"])
def test_accuracy_stays_accuracy_whatever_is_tuned_for(protocol):
    design = {"protocol": protocol, "repeats": 1, "n_jobs": 1, "details": True}
    usual = compare("survival", ["GN", "majority", "CART"], **design)
    other = compare("survival", ["GN", "majority", "CART"], scoring="balanced_accuracy", **design)
    assert other.accuracy[:2].tolist() == pytest.approx(usual.accuracy[:2].tolist())
    assert other.tuning[0] < usual.tuning[0] - 0.05
    if protocol == "tuning":
        assert other.accuracy[2] < usual.accuracy[2] and "accuracy" not in other.tried[2]


def test_an_undefined_metric_is_nan_with_one_warning():
    design = {"protocol": "nested", "repeats": 5, "metrics": ["roc_auc_ovr"], "n_jobs": 1}
    for _ in ("computed", "from the cache"):
        with pytest.warns(UserWarning, match="roc_auc_ovr is undefined.* of Ecoli ") as seen:
            results = compare("iris,ecoli", ["GN", "SE"], **design)
        assert len(seen) == 1
    gaps = results.roc_auc_ovr.isna().groupby(results.dataset).sum()
    assert gaps.Iris == 0 < gaps.Ecoli and "undefined" not in results


def test_a_failure_names_the_method_and_the_dataset():
    with pytest.raises(ValueError, match="(?s)Bayes failed on Hepatitis: .*NaN"):
        compare("iris,hepatitis", ["GN", ("Bayes", GaussianNB())], repeats=1, n_jobs=1)


@pytest.mark.parametrize(
    ("method", "scoring"),
    [("scikit-learn", "neg_log_loss"), ("scikit-learn", "roc_auc_ovr"), ("GN", "roc_auc_ovr")],
)
def test_a_score_that_a_rare_class_leaves_undefined_names_that_class(method, scoring):
    with pytest.raises(ValueError, match="on Glass: .*the class 6 has 6 rows, too few for 10"):
        compare("glass", [method], scoring=scoring, repeats=1, n_jobs=1)


def test_nested_uses_every_row_unless_told_otherwise():
    X = np.arange(2500)[:, None]
    data = ("long", X, X[:, 0] % 2)
    design = {"protocol": "nested", "repeats": 1, "details": True, "n_jobs": 1}
    assert len(compare([data], "majority", **design).trees[0].y) == 2500
    assert len(compare([data], "majority", max_rows=99, **design).trees[0].y) == 99


def test_the_positive_class_is_chosen_once_from_all_the_rows():
    design = {"scoring": "f1", "metrics": ["f1"], "repeats": 3, "details": True, "n_jobs": 1}
    with pytest.warns(UserWarning, match="f1 takes 'died' as the positive class") as said:
        results = compare("survival", ["GN", "SE"], **design)
    assert len(said) == 1
    ((tree, X, y),) = results.trees[0].fitted()
    assert results.f1[0] == f1_score(y, tree.predict(X), pos_label="died")


def test_results_say_what_each_column_holds():
    metrics = {"auc": "roc_auc_ovr", "f1": make_scorer(zero_one_loss)}
    results = compare("iris", ["GN", "majority"], metrics=metrics, repeats=3, n_jobs=1)
    assert conclusion(results, "GN", "majority", "auc").startswith("GN beats majority")
    assert " lower than majority's" in conclusion(results, "GN", "majority", "f1")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_datasets_groups_stay_on_one_side_of_every_split(protocol):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 4)
    X = pd.DataFrame(rng.random((150, 3))[groups])
    y = pd.Series(rng.integers(2, size=150)[groups])
    design = {"protocol": protocol, "repeats": 2, "details": True, "n_jobs": 1}
    apart = compare(Dataset("copies", X, y), "GN", min_samples_leaf=1, **design)
    together = compare(Dataset("copies", X, y, groups=groups), "GN", min_samples_leaf=1, **design)
    assert together.accuracy.mean() < 0.65 < 0.85 < apart.accuracy.mean()
    assert together.tuning.mean() < 0.65
    for train, test in together.trees[0].folds:
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == 600


@pytest.mark.slow
def test_a_scorer_may_call_a_module_that_holds_a_lock(tmp_path, monkeypatch):
    (tmp_path / "locked.py").write_text(
        "import threading\nLOCK = threading.Lock()\n"
        "def score(tree, X, y):\n    with LOCK:\n        return tree.score(X, y)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    get_reusable_executor().shutdown()  # a worker has the path that there was when it started
    locked = importlib.import_module("locked")
    metrics = {"again": lambda *data: locked.score(*data)}
    results = compare("iris", "GN", repeats=2, metrics=metrics, n_jobs=2)
    assert results.again.tolist() == results.accuracy.tolist()


@pytest.mark.parametrize("n_jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_fault_in_a_users_function_has_a_short_traceback(n_jobs):
    def faulty(node):
        return node.row

    with pytest.raises(ValueError, match=r"m failed on Iris: .*line \d+, in faulty") as raised:
        compare("iris", Method("m", choose_split=faulty), repeats=10, n_jobs=n_jobs)
    assert len("".join(traceback.format_exception(raised.value)).splitlines()) < 15


@pytest.mark.parametrize(
    ("method", "metric", "expected"),
    [
        ("majority", "precision", np.nan),
        ("majority", "recall", 0),
        ("GN", "positive_likelihood_ratio", np.nan),
        ("GN", "neg_negative_likelihood_ratio", 0),
    ],
)
def test_what_scikit_learn_calls_undefined_is_nan(method, metric, expected):
    y = np.repeat([0, 1], [40, 20])
    with warnings.catch_warnings(record=True, action="always") as seen:
        results = compare(("plain", y[:, None], y), method, repeats=2, metrics=metric, n_jobs=1)
    np.testing.assert_array_equal(results[metric], [expected] * 2)
    assert [str(warning.message).split()[:3] for warning in seen] == (
        [[metric, "is", "undefined,"]] if np.isnan(expected) else []
    )


def test_briers_score_of_two_classes_with_text_labels():
    design = {"scoring": "neg_brier_score", "metrics": "neg_brier_score", "details": True}
    results = compare(
        "survival", ["GN", "scikit-learn"], repeats=1, inner_folds=2, **design, n_jobs=1
    )
    for trees, found in zip(results.trees, results.neg_brier_score, strict=True):
        ((tree, X, y),) = trees.fitted()
        errors = tree.predict_proba(X)[:, 0] - (y == tree.classes_[0])
        assert found == pytest.approx(-np.mean(errors**2))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_fewer_groups_than_folds(protocol):
    groups = np.repeat(np.arange(8), 10)
    data = Dataset("few", pd.DataFrame({"x": groups % 2}), pd.Series(groups % 2), groups=groups)
    assert compare(data, "GN", protocol=protocol, repeats=1, n_jobs=1).accuracy.item() == 1
