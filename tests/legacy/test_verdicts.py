import numpy as np
import pandas as pd
import pytest

import rse
from rse.experiments import verdicts


def as_results(table, **columns):
    """A dataset × method table of accuracies, as the rows of a comparison."""
    rows = table.rename_axis(index="dataset", columns="method").stack().rename("accuracy")
    return rows.reset_index().assign(**columns)


def judged(claims):
    return {claim.says: claim.verdict for claim in claims}


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        ([1] * 8, "reproduced"),
        ([1] * 7 + [0], "partly"),
        ([1, 0], "partly"),
        ([1] * 3 + [0] * 5, "not reproduced"),
        (np.False_, "not reproduced"),
        ([], "cannot be checked"),
    ],
)
def test_the_rule_for_verdicts(checks, verdict):
    assert verdicts.Claim("", "", "", checks).verdict == verdict


def test_the_papers_own_numbers_pass_the_checks_on_test_scores():
    """A check that the paper itself would fail is harsher than its words."""
    held = as_results(rse.paper_values("table_5"), tuning=lambda t: t.accuracy, leaves=10)
    assert set(judged(verdicts.of_test_scores(held)).values()) == {"reproduced"}


def test_the_papers_own_numbers_pass_the_checks_on_tuning_scores():
    table = rse.paper_values("table_5")
    table.loc[["Glass", "Scale"], "RSE"] = 0.7489, 0.7549  # as in Section 4.2.1
    tuned = as_results(table, std=lambda t: 1 - t.accuracy)
    tuned["first best"], tuned["first mean"] = tuned.accuracy - 0.01, tuned.accuracy - 0.03
    found = verdicts.tabulate(list(verdicts.of_tuning_scores(tuned)))
    assert found["holds in"].tolist() == [
        "2 of 2",
        "1 of 1",
        "2 of 2",
        "39 of 40",
        "1 of 1",
        "2 of 2",
    ]


def test_a_lead_that_exists_only_on_the_folds_fails():
    table = rse.paper_values("table_5")
    held = as_results(table, tuning=lambda t: t.accuracy)
    held["accuracy"] = held.dataset.map(table.GN)
    held["leaves"] = np.where(held.method == "GN", 10, 12)
    assert set(judged(verdicts.of_test_scores(held)).values()) == {"not reproduced"}


def test_significance_is_corrected_for_the_papers_four_comparisons_alone():
    # Eight wins of eight give Wilcoxon's p = 1/128: below 0.05 times four, above it times seven.
    gains = np.arange(1, 9) / 100
    table = pd.DataFrame({"GN": 0.5, "SE": 0.5, "RSE": 0.5 + gains, "RSEIM": 0.5 - gains})
    rse_claim, rseim_claim = verdicts.of_abstract(as_results(table))
    assert (rse_claim.verdict, rseim_claim.verdict) == ("reproduced", "not reproduced")
    assert rse_claim.ours == "4.5 (p = 0.031) and 4.5 (p = 0.031)"


def test_a_lead_that_mostly_vanishes_rules_out_overfitting_only_partly():
    table = rse.paper_values("table_5")
    held = as_results(table, tuning=lambda t: t.accuracy, leaves=10)
    held["accuracy"] = 0.2 * held.tuning + 0.8 * held.dataset.map(table.GN)
    assert judged(verdicts.of_test_scores(held))["Overfitting can be ruled out"] == "partly"
