import pytest

import rse
from rse.experiments.protocols import searches
from rse.studies.ablation import check_plain_formulas


def found(dataset, *added):
    return searches(dataset, ["RSEIM", *added], 1, evaluations=5)


@pytest.fixture
def edited(monkeypatch):
    """The second term of criterion.py, times 1,000."""
    penalty = rse.TwoTerm.split_penalty
    monkeypatch.setattr(rse.TwoTerm, "split_penalty", lambda *given: 1000 * penalty(*given))


def test_the_two_growers_agree():
    assert "agree on all 4 trees" in check_plain_formulas(found("glass,hayes-roth"))


@pytest.mark.parametrize("dataset", ["Glass", "Hayes-Roth"])
def test_an_edit_to_the_second_term_is_an_error(dataset, edited):
    with pytest.raises(RuntimeError, match=f"on {dataset}, .*Another reading, or an edited"):
        check_plain_formulas(found(dataset))


def test_the_edit_is_no_error_once_a_method_uses_it(edited):
    plain = ("edited", rse.RSETreeClassifier(lam=0.1, max_depth=1, grower="plain"))
    assert "differ from their compiled copy" in check_plain_formulas(found("glass", plain))
