from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score

import rse
from rse.experiments import protocols, significance
from rse.experiments.comparison import Study, study_rows
from rse.studies import noise
from rse.studies.main_study import nested_scores

SETUP = protocols.Setup(seed=2, max_depth=3)


def test_a_warm_run_fits_nothing_and_gives_the_cold_results(tmp_path, monkeypatch):
    def run(setup=SETUP):
        return protocols.tuning_scores("iris", setup, 1, ["GN", "TE"])

    monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path))
    cold = run()
    assert len(list(tmp_path.rglob("*.pickle"))) == 2
    monkeypatch.setattr(rse.RSESearchCV, "fit", lambda *_, **__: 1 / 0)
    pd.testing.assert_frame_equal(run(), cold, check_exact=True)
    for change in ({"seed": 3}, {"max_depth": 2}, {"min_samples_leaf": 4}):
        with pytest.raises(ZeroDivisionError):
            run(replace(SETUP, **change))


def test_the_tuning_score_and_its_confusion_matrix():
    X, y = rse.load_dataset("iris")
    cold = protocols.tuning_scores("iris", SETUP, 1, ["TE"])
    tree = rse.RSETreeClassifier(r=cold.r.item(), **SETUP.limits)
    predicted = cross_val_predict(tree, X, y, cv=StratifiedKFold(10, shuffle=True, random_state=2))
    assert cold["mean"].item() == pytest.approx(np.mean(predicted == y))
    counts = protocols.confusion_matrices("iris", cold.loc["Iris"], SETUP)["TE"]
    assert counts.to_numpy().tolist() == pd.crosstab(y, predicted).to_numpy().tolist()


@pytest.mark.slow
def test_held_out_rows_are_unseen_and_depth_curves_pass_through_their_score():
    X, y = rse.load_dataset("iris")
    results = protocols.held_out("iris", SETUP, repeats=1, n_jobs=1)
    train, test = protocols.split(y, 0, SETUP.seed)
    assert (len(test), sorted([*train, *test])) == (45, list(range(150)))
    for row in results.itertuples():
        tree = rse.RSETreeClassifier(r=row.r, s=row.s, lam=row.lam, **SETUP.limits)
        assert row.accuracy == tree.fit(X.iloc[train], y[train]).score(X.iloc[test], y[test])
    at_limit = protocols.by_depth(results, SETUP, 4).query("max_depth == 3")
    assert at_limit.accuracy.tolist() == results.accuracy.tolist()


def test_nested_scores_equal_scikit_learns_nested_cross_validation():
    study = Study(outer_folds=3, inner_folds=3, evaluations=20)
    ours = nested_scores("wine", study, 1, ["RSEIM"]).accuracy
    search = rse.RSESearchCV(
        cv=3, n_evaluations=20, max_depth=15, min_samples_leaf=3, random_state=0
    )
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    assert ours.tolist() == cross_val_score(search, *rse.load_dataset("wine"), cv=folds).tolist()


@pytest.mark.slow
def test_with_shuffled_labels_no_nested_score_beats_the_majority():
    study = Study(outer_folds=3, inner_folds=3, max_rows=120, shuffle_labels=True)
    scores = protocols.by_method(nested_scores("paper", study, 1, ["majority", "RSE"]), "accuracy")
    assert significance.compare(scores, [("RSE", "majority")]).low.item() < 0


def test_identical_rows_share_a_group():
    X, _, groups = study_rows("Blood", Study(group_repeats=True, max_rows=500))
    assert len(X) == 500
    assert (pd.Series(groups).duplicated().to_numpy() == X.duplicated()).all()


def test_only_the_second_term_tells_two_perfect_features_apart():
    study = (
        noise.noise_study([0.0], samples=20, n_jobs=1).groupby("method")[["vim", "chosen"]].mean()
    )
    assert study.vim.drop("RSEIM").tolist() == [0.5] * 4
    assert study.chosen.drop("RSEIM").between(0.1, 0.9).all()
    assert study.chosen["RSEIM"] == 1
