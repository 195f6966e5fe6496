import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, get_config
from sklearn.metrics import accuracy_score, f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_score

import rse
from rse.search import auto
from rse.search.settings import complete
from rse.search.sweeps import Sweeper

LIMITS = {"max_depth": 4, "min_samples_leaf": 3}


@pytest.fixture(scope="module")
def wine():
    return rse.load_dataset("wine")


@pytest.mark.parametrize(
    ("method", "tried"), [("GN", 1), ("se", 1), ("te", 100), ("rse", 10_000), ("rseim", 1000)]
)
@pytest.mark.slow
def test_each_method_tries_the_papers_number_and_reports_the_first_best(wine, method, tried):
    search = rse.RSESearchCV(method, cv=3, random_state=1, **LIMITS).fit(*wine)
    results = pd.DataFrame(search.cv_results_)
    assert len(results) == tried
    assert search.best_index_ == results.index[results.rank_test_score == 1][0]
    tree = rse.RSETreeClassifier(**search.best_params_, **LIMITS)
    folds = StratifiedKFold(3, shuffle=True, random_state=1)
    assert search.best_score_ == pytest.approx(cross_val_score(tree, *wine, cv=folds).mean())
    assert (search.predict_proba(wine[0]) == tree.fit(*wine).predict_proba(wine[0])).all()


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "neg_log_loss"])
def test_equals_grid_search(wine, scoring):
    folds = StratifiedKFold(3)
    ours = rse.RSESearchCV("te", cv=folds, scoring=scoring, n_evaluations=5, random_state=0)
    ours.fit(*wine)
    grid = {"r": ours.cv_results_["param_r"]}
    peer = GridSearchCV(rse.RSETreeClassifier(), grid, cv=folds, scoring=scoring).fit(*wine)
    assert ours.cv_results_["mean_test_score"] == pytest.approx(peer.cv_results_["mean_test_score"])
    assert set(ours.cv_results_) >= set(peer.cv_results_)
    assert ours.refit_time_ > 0
    assert ours.score(*wine) == pytest.approx(peer.score(*wine))


@pytest.mark.parametrize(
    ("name", "free"), [("iris", ["lam"]), ("scale", ["mu"]), ("ilpd", ["lam", "mu"])]
)
def test_a_weight_with_no_column_of_its_kind_stays_zero(name, free):
    search = rse.RSESearchCV(cv=2, n_evaluations=70, max_depth=2, random_state=0)
    tried = pd.DataFrame(search.fit(*rse.load_dataset(name)).cv_results_["params"])
    assert [weight for weight in ("lam", "mu") if tried[weight].any()] == free
    assert tried[["r", "s"]].stack().between(0, 10, inclusive="right").all()
    assert tried[["lam", "mu"]].stack().between(0, 1).all()
    assert search.history_.evaluations.tolist() == [40, 64, 70]
    assert search.history_["mean"].is_monotonic_increasing
    assert search.history_.best.iloc[-1] == search.best_score_


@pytest.mark.parametrize("method", ["rseim", "auto"])
@pytest.mark.slow
def test_the_number_of_jobs_changes_nothing(table, method):
    X, y = table(0, 80, gaps=True)
    one, two = (
        rse.RSESearchCV(method, cv=3, n_evaluations=64, random_state=5, n_jobs=n).fit(X, y)
        for n in (1, 2)
    )
    results = (pd.DataFrame(s.cv_results_).drop(columns="mean_fit_time") for s in (one, two))
    pd.testing.assert_frame_equal(*results)
    assert one.best_params_ == two.best_params_


def test_no_setting_is_scored_twice(wine, monkeypatch):
    scored, sweep = [], Sweeper.__call__

    def spy(self, table):
        scored.extend(zip(table["r"], table["s"], table["lam"], strict=True))
        return sweep(self, table)

    monkeypatch.setattr(Sweeper, "__call__", spy)
    search = rse.RSESearchCV(cv=2, n_evaluations=400, max_depth=2, random_state=0).fit(*wine)
    assert len(set(scored)) == len(scored) < len(search.cv_results_["params"]) == 400


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"grid": {"r": []}}, "no values"),
        ({"bounds": {"r": (2, 1)}}, r"\(low, high\)"),
        ({"grid": {"r": [1]}, "bounds": {"r": (1, 2)}}, "both"),
        ({"grid": {"depth": [1]}}, "depth"),
    ],
)
def test_a_bad_method_is_refused(wine, options, cause):
    with pytest.raises(ValueError, match=cause):
        rse.RSESearchCV(rse.Method("mine", **options)).fit(*wine)


@pytest.fixture
def weighted(wine):
    """The best score of a weighted search, by a scorer; and that without test weights."""
    X, y = wine
    weight, folds = 1 + np.arange(178) % 5, list(StratifiedKFold(3).split(X, y))
    tree = rse.RSETreeClassifier(max_depth=1)
    plain = [tree.fit(X.iloc[a], y[a], weight[a]).score(X.iloc[b], y[b]) for a, b in folds]

    def score(scorer):
        search = rse.RSESearchCV("gn", cv=folds, scoring=scorer, max_depth=1)
        return search.fit(X, y, weight).best_score_

    assert score(make_scorer(accuracy_score)) != pytest.approx(np.mean(plain))
    return score, pytest.approx(np.mean(plain))


@pytest.mark.parametrize(
    "scorer", [lambda tree, X, y: tree.score(X, y), make_scorer(lambda a, b: np.mean(a == b))]
)
def test_a_scorer_without_weights_warns(weighted, scorer):
    score, plain = weighted
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        assert score(scorer) == plain


def test_metadata_routing(weighted, wine):
    score, plain = weighted
    with config_context(enable_metadata_routing=True):
        assert score(make_scorer(accuracy_score).set_score_request(sample_weight=False)) == plain
        search, groups = rse.RSESearchCV("gn", cv=GroupKFold(2)), {"groups": np.arange(178) % 6}
        outer = cross_val_score(search, *wine, cv=GroupKFold(2), params=groups, error_score="raise")
        assert outer.min() > 0.7


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_scorer_gets_metadata_under_its_alias_as_in_grid_search(wine, n_jobs):
    X, y = wine
    stakes = 1 + np.arange(178) % 7
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight="stakes")
        shared = {"cv": StratifiedKFold(3), "scoring": scorer, "n_jobs": n_jobs}
        ours = rse.RSESearchCV(rse.Method("m", grid={"r": [1, 2]}), max_depth=1, **shared)
        peer = GridSearchCV(rse.RSETreeClassifier(max_depth=1), {"r": [1, 2]}, **shared)
        with joblib.parallel_config(backend="threading"):
            scores = [s.fit(X, y, stakes=stakes).best_score_ for s in (ours, peer)]
            outer = [
                cross_val_score(s, X, y, cv=2, params={"stakes": stakes}) for s in (ours, peer)
            ]
        assert scores[0] == pytest.approx(scores[1])
        assert outer[0] == pytest.approx(outer[1])
        assert ours.fit(X, y).best_score_ != pytest.approx(scores[0])
    with pytest.raises(TypeError, match="stakes, but metadata routing is off"):
        ours.fit(X, y, stakes=stakes)


def test_scikit_learns_settings_reach_the_threads(wine):
    def setting(tree, X, y):
        return get_config()["working_memory"]

    with config_context(working_memory=77):
        search = rse.RSESearchCV("te", cv=2, n_evaluations=4, scoring=setting, n_jobs=2)
        assert set(search.fit(*wine).cv_results_["mean_test_score"]) == {77}


def test_the_rarer_class_is_positive_in_the_search_and_in_later_scores():
    X, y = rse.load_dataset("survival")
    with pytest.warns(UserWarning, match="f1 takes 'died' as the positive class") as said:
        search = rse.RSESearchCV("gn", cv=StratifiedKFold(3), scoring="f1").fit(X, y)
    assert len(said) == 1
    scorer = make_scorer(f1_score, pos_label="died")
    peer = cross_val_score(rse.RSETreeClassifier(), X, y, cv=3, scoring=scorer)
    assert search.best_score_ == pytest.approx(peer.mean())
    mostly_died = np.r_[np.flatnonzero(y == "died"), np.flatnonzero(y != "died")[:9]]
    rows = X.iloc[mostly_died] + 1, y[mostly_died]
    assert search.score(*rows) == scorer(search, *rows)


def test_groups_stay_in_one_fold():
    groups = np.repeat(np.arange(100), 5)
    X, y = groups[:, None], np.random.default_rng(0).integers(2, size=100)[groups]
    search = rse.RSESearchCV("gn", cv=5, random_state=0)
    assert search.fit(X, y).best_score_ > 0.95  # each row's twins give its label away
    assert search.fit(X, y, groups=groups).best_score_ < 0.7


@pytest.mark.slow
def test_auto_keeps_noise_out_and_structure_in():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(900, 8))
    clean = X[:, 0] & (X[:, 1] | X[:, 2])
    y = clean ^ (rng.random(900) < 0.1)
    search = rse.RSESearchCV("auto", random_state=0).fit(X, y)
    assert search.score(X, clean) > 0.99
    assert (
        search.best_estimator_.get_n_leaves() < rse.RSETreeClassifier().fit(X, y).get_n_leaves() / 3
    )
    assert search.best_params_.items() <= search.best_estimator_.get_params().items()


@pytest.mark.parametrize("method", ["cart", "auto"])
@pytest.mark.slow
def test_limits_bound_a_search_for_size(wine, method):
    search = rse.RSESearchCV(method, cv=3, max_depth=2, min_samples_leaf=7, random_state=0)
    tried = pd.DataFrame(search.fit(*wine).cv_results_["params"])
    assert (tried.max_depth.max(), tried.min_samples_leaf.min()) == (2, 7)


def test_agreement_prefers_the_tree_that_has_the_whole_rule():
    X = np.random.default_rng(0).integers(2, size=(300, 2))
    y = np.array(["no", "yes"])[X[:, 0] & X[:, 1]]
    sweeper = Sweeper(X, y, [], arguments={"class_weight": {"no": 2}})
    stump, whole = auto.agreement(
        complete({"max_depth": [1, 2]}), sweeper, np.random.default_rng(0)
    )
    assert whole == 1
    assert stump == pytest.approx(0.75, abs=0.08)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "id3"}, "rseim"),
        ({"scoring": "acc"}, "acc"),
        ({"cv": 1}, "n_splits"),
        ({"optimiser": "x"}, "genetic"),
    ],
)
def test_bad_options_are_named(wine, options, cause):
    with pytest.raises(ValueError, match=cause):
        rse.RSESearchCV(**options).fit(*wine)


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_folds_adapt_to_few_groups_and_to_rows_without_weight(wine):
    search = rse.RSESearchCV("gn", random_state=0)
    assert search.fit(*wine, groups=np.arange(178) % 3).n_splits_ == 3
    X, y = wine
    kept = np.arange(178) % 20 == 0
    assert search.fit(X, y, 1.0 * kept).best_score_ == search.fit(X[kept], y[kept]).best_score_


def test_a_failed_refit_keeps_the_last_model(wine):
    search = rse.RSESearchCV("gn", cv=2).fit(*wine)
    with pytest.raises(ValueError, match="two rows"):
        search.fit([[0], [1]], ["a", "b"])
    assert search.classes_.tolist() == [1, 2, 3]
