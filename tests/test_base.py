"""The estimators among scikit-learn's checks and tools."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import NotFittedError
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import rse
from rse.search.folds import make_folds

TREE = rse.RSETreeClassifier(r=2.2, s=2.4, lam=0.2, mu=0.1)
FOREST = rse.RSEForestClassifier(5, random_state=0)
SEARCH = rse.RSESearchCV(cv=2, n_evaluations=3, random_state=0)
pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")
each_model = pytest.mark.parametrize(
    "model", [TREE, FOREST, SEARCH], ids=["tree", "forest", "search"]
)


def expected_failures(model):
    if not isinstance(model, rse.RSEForestClassifier):
        return {}
    reason = "repeated rows are drawn into other bootstrap samples"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore:The least populated class", "error::RuntimeWarning")
@estimator_checks.parametrize_with_checks(
    [TREE, FOREST, SEARCH], expected_failed_checks=expected_failures
)
@pytest.mark.slow
def test_estimator_checks(estimator, check):
    check(estimator)


@each_model
def test_column_names_are_checked(model):
    estimator_checks.check_dataframe_column_names_consistency(type(model).__name__, model)


def test_without_bootstrap_a_forests_weights_equal_repeated_rows():
    forest = clone(FOREST).set_params(bootstrap=False)
    estimator_checks.check_sample_weight_equivalence_on_dense_data("forest", forest)


@each_model
def test_pipeline_in_a_grid_search(table, model):
    X, y = table(0, gaps=True)
    scale = make_column_transformer((StandardScaler(), ["noise"]), remainder="passthrough")
    pipeline = Pipeline([("scale", scale.set_output(transform="pandas")), ("model", model)])
    search = GridSearchCV(pipeline, {"model__max_depth": [1, 3]}, cv=2, error_score="raise")
    best = search.fit(X, y).best_estimator_
    assert best["model"].columns_.categorical.sum() == 3
    np.testing.assert_array_equal(search.predict(X), clone(best).fit(X, y).predict(X))


@each_model
def test_pickle_and_permutation_importance(table, model):
    X, _ = table(0, 80, gaps=True)
    X, y = X[["noise", "level"]], X.level.isin(["a", "b"])
    fitted = clone(model).fit(X, y)
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))
    found = permutation_importance(copy, X, y, n_repeats=2, random_state=0).importances_mean
    assert found[1] > found[0] + 0.1
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)


def test_cross_val_score_is_a_sweep(table):
    X, y = table(0)
    folds = make_folds(3, X, y)
    swept = rse.sweep(X, y, [{"r": 2.2, "s": 2.4, "lam": 0.2, "mu": 0.1}], cv=folds)[0]
    np.testing.assert_array_equal(cross_val_score(TREE, X, y, cv=folds), swept)


def test_boosting_improves_a_stump():
    X, y = rse.load_dataset("wine")
    stump = rse.RSETreeClassifier(max_depth=1)
    boosted = AdaBoostClassifier(stump, n_estimators=10).fit(X, y)
    assert boosted.score(X, y) > 0.9 > stump.fit(X, y).score(X, y)
