import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import rse
from rse.experiments.design import split
from rse.files.datasets import load_datasets
from rse.studies import readings


def test_the_readings_are_balanced_and_grow_into_the_whole_cross():
    first, whole = pd.DataFrame(readings.draw()), pd.DataFrame(readings.draw(96))
    assert first.equals(whole[:24]) and whole.seed.is_unique
    assert not whole.drop(columns="seed").duplicated().any()
    answers = ["shuffled", "scaled", "ordered"]
    assert first.groupby(answers).size().tolist() == [3] * 8
    assert (first.groupby(["max_depth", "min_samples_leaf"])[answers].sum() == 1).all(axis=None)


def test_levels_become_numbers_in_their_natural_order():
    car, scale, wine = load_datasets("car,scale,wine").values()
    numbers = readings.as_numbers(car).X
    order = {c: list(car.X[c][numbers[c].sort_values().index].astype(str).unique()) for c in car.X}
    assert order["buying"] == order["maint"] == ["low", "med", "high", "vhigh"]
    assert order["doors"] == ["2", "3", "4", "5more"] and order["persons"] == ["2", "4", "more"]
    assert order["lug_boot"] == ["small", "med", "big"]
    assert order["safety"] == ["low", "med", "high"]
    assert readings.as_numbers(scale).X.equals(scale.X.astype(float))
    assert readings.as_numbers(wine) is wine


@pytest.mark.parametrize("yes", [True, False])
def test_every_choice_reaches_the_tree(yes):
    reading = readings.Reading(3, 4, 5, shuffled=yes, scaled=yes, ordered=True)
    found = readings.scores("scale", [reading], budget=20, n_jobs=1)
    tuned, held = found[found.method == "RSEIM"].itertuples()
    X, y = rse.load_dataset("scale")
    X = X.astype(float)

    def tree(row):
        options = {
            "max_depth": 4,
            "min_samples_leaf": 5,
            "penalty_scale": "minmax" if yes else None,
        }
        return rse.RSETreeClassifier(r=row.r, s=row.s, lam=row.lam, **options)

    folds = StratifiedKFold(10, shuffle=yes, random_state=3 if yes else None)
    assert tuned.accuracy == pytest.approx(cross_val_score(tree(tuned), X, y, cv=folds).mean())
    train, test = split(y, 0, 3)
    assert held.accuracy == tree(held).fit(X.iloc[train], y[train]).score(X.iloc[test], y[test])


def test_the_default_budgets_are_the_papers():
    (reading,) = readings.draw(1)
    designs = [readings.design(reading, "tuning", method, 10_000) for method in ("RSE", "RSEIM")]
    assert [study.evaluations for study in designs] == [10_000, 1000]
