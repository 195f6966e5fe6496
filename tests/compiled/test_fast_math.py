import numba
import numpy as np

from rse.compiled import fast_math


@numba.njit
def exp_and_log(x, z):
    for i in range(len(x)):
        x[i], z[i] = fast_math.exp(1.0, x[i]), fast_math.log(z[i])


def test_exp_and_log_are_within_epsilon():
    n = 200_001
    x = np.r_[np.linspace(-690, 690, n), np.linspace(-1, 1, n)]
    z = np.r_[np.geomspace(1e-307, 1e308, n), np.linspace(0.5, 2, n)]
    exp, log = x.copy(), z.copy()
    exp_and_log(exp, log)
    assert np.abs(exp / np.exp(x) - 1).max() < fast_math.EPSILON
    assert np.abs(log - np.log(z)).max() < fast_math.EPSILON
