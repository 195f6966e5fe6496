import numpy as np
import pytest

from rse.studies.split_bias import decoys


def test_only_the_informative_column_knows_the_class():
    columns, y = decoys.draw(20_000, 1.0, np.random.default_rng(0))
    shift = {name: np.nanmean(x[y == 1]) - np.nanmean(x[y == 0]) for name, x in columns.items()}
    assert shift.pop("informative") == pytest.approx(1, abs=0.05)
    assert np.abs(list(shift.values())).max() < 0.15
    assert np.isnan(columns["half missing"]).mean() == pytest.approx(0.5, abs=0.02)
    assert tuple(columns)[:3] == decoys.CATEGORICAL


def test_a_clear_signal_wins_unless_the_penalty_drowns_it():
    settings = {"GN": {}, "heavy": {"lam": 1e6}}
    table = decoys.chosen_at_root(settings, n_rows=40, n_samples=10, signal=9.0, n_jobs=1)
    assert table.loc["GN", "informative"] == 100
    assert table.loc["heavy", list(decoys.CATEGORICAL)].sum() == 100


def test_no_samples_is_refused():
    with pytest.raises(ValueError, match="1 sample"):
        decoys.chosen_at_root({"GN": {}}, n_rows=40, n_samples=0)
