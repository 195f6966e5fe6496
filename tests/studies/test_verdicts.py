import pytest

from rse.studies import verdicts


@pytest.mark.parametrize(
    ("low", "high", "above", "below"),
    [
        (1.5, 2, "reproduced", "not reproduced"),
        (0.5, 2, "inconclusive", "inconclusive"),
        (0, 0.5, "not reproduced", "reproduced"),
    ],
)
def test_a_claim_about_a_mean(low, high, above, below):
    assert verdicts.of_mean(low, high, "above", 1) == above
    assert verdicts.of_mean(low, high, "below", 1) == below


@pytest.mark.parametrize(
    ("n", "verdict"), [(4, "reproduced"), (2, "partly"), (1, "not reproduced")]
)
def test_a_claim_about_four_cases(n, verdict):
    assert verdicts.of_cases([True] * n + [False] * (4 - n)) == verdict


@pytest.mark.parametrize(
    ("printed", "ours", "verdict"),
    [
        (32, 30, "reproduced"),
        (0, 1, "reproduced"),
        (32, 4, "partly"),
        (-32, -4, "partly"),
        (32, 2, "not reproduced"),
        (32, -30, "not reproduced"),
        (0, 10, "not reproduced"),
    ],
)
def test_a_claim_about_the_size_of_an_effect(printed, ours, verdict):
    assert verdicts.of_effect(printed, ours) == verdict
