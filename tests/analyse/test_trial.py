from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score

import rse
from rse import RSETreeClassifier
from rse.analyse import trial
from rse.analyse.plan import Plan
from rse.analyse.scores import Scores
from rse.files.preparation import prepare
from rse.search.methods import DEFAULT_LIMITS

SMALL = Plan(tested=1, folds=2, evaluations=3, side=2)
GINI = RSETreeClassifier(**DEFAULT_LIMITS)


def folds(k):
    return StratifiedKFold(k, shuffle=True, random_state=0)


def test_no_search_sees_the_rows_that_it_labels(table, prepared, monkeypatch):
    X, y = table(0, 60, gaps=True)
    seen, fit = {}, rse.RSESearchCV.fit

    def recorded(search, X, *rest, **named):
        seen[search.method] = set(X.index)
        return fit(search, X, *rest, **named)

    monkeypatch.setattr(rse.RSESearchCV, "fit", recorded)
    searches = SMALL.methods[1:]
    held = trial.hold_out(prepared(X, y), SMALL, 0, 1, searches)
    assert list(held.labels) == ["majority", "GN", "SE", "TE", "RSE", "RSEIM", "CART", "auto"]
    assert seen == dict.fromkeys(searches, set(X.index) - set(held.true.index))
    gini = cross_val_predict(GINI, X, y, cv=folds(5))
    assert held.labels.GN.tolist() == gini[held.true.index].tolist()
    assert held.true.tolist() == y[held.true.index].tolist()


def test_the_heatmap_has_s_down_and_r_across(table, prepared):
    X, y = table(1, 80)
    surface = trial.landscape(prepared(X, y), SMALL, n_jobs=1)
    for (s, r), score in surface.stack().items():
        tree = RSETreeClassifier(r=r, s=s, **DEFAULT_LIMITS)
        assert score == pytest.approx(cross_val_score(tree, X, y, cv=folds(2)).mean())


@pytest.mark.parametrize("kind", ["copies", "patients"])
def test_noise_scores_as_noise_however_its_rows_repeat(tmp_path, kind):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(100, 4)).round(3)).add_prefix("x")
    table = table.assign(y=np.arange(100) % 2).loc[np.tile(np.arange(100), 5)]
    if kind == "patients":
        table = table.assign(patient_id=table.index, x0=rng.normal(size=500))
    table.to_csv(tmp_path / "t.csv", index=False)
    data = prepare(tmp_path / "t.csv", "y")
    plan = replace(SMALL, tested=5, method="CART")

    def accuracies(data):
        held = trial.hold_out(data, plan, n_jobs=1, methods=["CART"])
        return held.right.CART.mean(), trial.landscape(data, plan, n_jobs=1).max(axis=None)

    assert max(accuracies(data)) < 0.65
    assert min(accuracies(replace(data, groups=None))) > 0.7


@pytest.mark.slow
def test_every_method_obeys_the_limit_on_leaves_and_the_costs(table, prepared):
    X, y = table(0, 80, n_classes=2)
    plan = replace(SMALL, max_leaves=3, slow=True, weights={0: 1e-6, 1: 1})
    for method in ("GN", "RSEIM", "CART", "distilled"):
        tree = trial.final_tree(prepared(X, y), replace(plan, method=method), n_jobs=1)
        assert (tree.predict(X)[y == 1] == 1).all()
        assert tree.get_n_leaves() <= 3


@pytest.mark.parametrize(
    ("classes", "positive"), [(("sick", "well"), "sick"), (("-1", "+1"), "+1"), ((2, 1), 1)]
)
def test_auc_and_the_chosen_score_are_means_over_the_parts(table, prepared, classes, positive):
    X, _ = table(0, 80)
    y = np.where(X.real.rank() + 40 * X.noise < 45, *classes)
    data = prepared(X, y)
    plan = Plan.of(X, data.y, scoring="f1", method="GN")
    scores = Scores(trial.hold_out(data, plan, n_jobs=1, methods=["GN"]), plan, data.y).table
    for name, scoring in {
        "AUC": "roc_auc",
        "f1": make_scorer(f1_score, pos_label=positive),
    }.items():
        expected = cross_val_score(GINI, X, y, cv=folds(5), scoring=scoring)
        assert scores.loc["GN", name] == pytest.approx(expected.mean())
    assert scores.loc["majority", "AUC"] == 0.5
