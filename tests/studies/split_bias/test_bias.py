from math import comb, log

import numpy as np
import pytest

import rse
from rse.studies.split_bias import bias


def test_their_value_at_one_half():
    assert bias.approximate("noise", 40, 0.5) == pytest.approx(5 / 320)
    assert bias.approximate("informative", 40, 0.5) == pytest.approx(-5 / 320)


def test_eq_2_is_the_expectation_of_their_polynomial():
    def series(p):
        return sum(-2 * x**2 + 1.5 * x + x**3 / 2 for x in (p, 1 - p))

    expected = sum(comb(9, k) * 0.8**k * 0.2 ** (9 - k) * series(k / 9) for k in range(10))
    assert bias.series_bias(9, 0.8) == pytest.approx(expected - series(0.8))
    printed = 1 / 162 - 2 / 9 + (-3 / 162 + 7 / 18) * 0.68 + (2 / 81 - 3 / 9) * 0.512
    assert bias.series_bias(9, 0.8, as_printed=True) == pytest.approx(printed)


def test_exact_values():
    # Two rows differ half the time, and then one bit is gained.
    assert bias.exact("noise", 2, 0.5) == pytest.approx(0.5)
    assert bias.exact("informative", 2, 0.5) == pytest.approx(-0.5)
    assert 5000 * bias.exact("noise", 5000, 0.7) == pytest.approx(1 / (2 * log(2)), rel=2e-3)
    for n, p in [(10, 0.5), (7, 0.9)]:
        assert bias.exact("noise", n, p, rse.gini) == pytest.approx(2 * p * (1 - p) / n)


def test_simulation_meets_the_exact_value():
    table = bias.from_missing_values([11], [0.5, 0.8], 20_000, seed=0)
    assert len(table) == 4
    np.testing.assert_allclose(table.simulated, table.exact, atol=0.008)


def test_ginis_relative_bias_is_one_over_n():
    table = bias.relative_noise_bias({"GN": rse.gini}, 50, [0.5, 0.9])
    assert table.GN.tolist() == pytest.approx([2, 2])


def test_many_values_meet_theory():
    table = bias.from_many_values(500, 4, 2000, seed=0)
    k, m = table.classes, table.levels
    np.testing.assert_allclose(table["Gini gain"], (m - 1) * (1 - 1 / k) / 500, rtol=0.1)
    np.testing.assert_allclose(table["entropy gain"], (m - 1) * (k - 1) / 1000 / log(2), rtol=0.1)
    np.testing.assert_allclose(table["chi-squared p-value"], 0.5, atol=0.03)


@pytest.mark.parametrize(
    ("case", "cause"),
    [(("other", 9, 0.5), "kind"), (("noise", 1, 0.5), "at least 2"), (("noise", 9, 1), "between")],
)
def test_bad_cases_are_refused(case, cause):
    with pytest.raises(ValueError, match=cause):
        bias.exact(*case)
