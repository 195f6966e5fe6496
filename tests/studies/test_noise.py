import numpy as np
import pytest
from users_methods import entropy, gini, split

import rse
from rse.studies import noise


def power(counts, q):
    return 1 - ((counts / counts.sum()) ** q).sum()


def test_only_the_second_term_tells_two_perfect_features_apart():
    study = noise.noise_study(noise.stumps(), [0.0], 20, samples=40, n_jobs=1)
    means = study.groupby("method")[["vim", "chosen"]].mean()
    assert means.vim.drop("RSEIM").tolist() == [0.5] * 4
    assert means.chosen.drop("RSEIM").between(0.3, 0.7).all()
    assert means.chosen["RSEIM"] == 1


@pytest.mark.slow
def test_a_users_shannon_is_se_and_a_users_gini_is_gn_ties_and_all():
    added = [split, entropy]
    study = noise.noise_study(noise.stumps(added), [0.0, 1.0, 3.0], 30, samples=12, n_jobs=1)
    rows = study.set_index("method")
    assert 0 < rows.query("noise == 0").chosen["SE"].mean() < 1
    for theirs, ours in [("split", "SE"), ("entropy", "GN")]:
        np.testing.assert_allclose(rows.loc[theirs], rows.loc[ours], rtol=1e-12)


@pytest.mark.slow
def test_a_tuned_method_takes_the_middle_of_each_range_and_no_size():
    tuned = rse.Method(
        "tuned", criterion=power, grid={"q": [2, 3, 5], "max_depth": [4]}, bounds={"lam": (0, 1)}
    )
    trees = noise.stumps([tuned, "CART", "gain ratio", "majority"])
    assert list(trees)[5:] == ["tuned", "gain ratio"]
    remarks = list(noise.remarks([tuned, "CART", rse.Method("plain", criterion=gini)]))
    assert [remark.split()[:4] for remark in remarks] == [
        ["tuned", "is", "not", "tuned"],
        ["CART", "is", "left", "out:"],
    ]
    assert trees["tuned"].max_depth == 1
    assert noise.settings(trees).loc["tuned"].dropna().to_dict() == {"lam": 0.5, "mu": 0, "q": 3}
    assert [name for name in trees if noise.has_second_term(trees[name])] == ["RSEIM", "tuned"]


def test_the_share_is_that_of_two_trees_with_one_column_each():
    X, y = noise.noisy_sample(0.3, 20, [5, 0], variances=True)
    tree = rse.RSETreeClassifier(r=2.2, s=2.4, lam=0.2, max_depth=1, penalty_scale=None)
    of_x, of_y = (tree.fit(X[:, [i]], y).tree_.vim()[0] for i in (0, 1))
    study = noise.noise_study(noise.stumps(), [0.3], 20, 1, 5, 1, scaled=False, variances=True)
    assert study.vim.iloc[-1] == pytest.approx(of_y / (abs(of_x) + abs(of_y)))


def test_a_method_keeps_its_own_scale_and_a_rule_may_make_no_split():
    raw = rse.Method("raw", r=2.2, s=2.4, lam=0.2, penalty_scale=None)
    never = rse.Method("never", choose_split=lambda node: None)
    trees = noise.stumps([raw, never])
    usual = noise.noise_study(trees, [0.0], 20, 6, n_jobs=1).set_index("method")
    unscaled = noise.noise_study(trees, [0.0], 20, 6, n_jobs=1, scaled=False).set_index("method")
    assert usual.vim["raw"].tolist() == unscaled.vim["RSEIM"].tolist()
    assert usual.chosen["never"].eq(0).all()
    assert noise.settings(trees).loc["never"].isna().all()
    assert len(list(noise.remarks([raw, never]))) == 2
