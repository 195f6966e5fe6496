import pandas as pd
import pytest

import rse
from rse.publish.show import Show


def test_the_journal_table(tmp_path):
    index = pd.MultiIndex.from_product(
        [["my", "$a_b$"], ["GN", "R&D"], range(2)], names=["dataset", "method", "repeat"]
    )
    results = pd.Series(
        [0.5, 0.7, 0.8, 0.8, 0.9, 0.9, 0.2, 0.4], index, name="roc_auc"
    ).reset_index()
    options = {"names": {"my.csv:y": "Clinic"}, "caption": r"At $\kappa_1 < 1$, 5% of $5 or $6."}
    source = rse.journal_table(results, "roc_auc", digits=2, **options)
    for part in (
        r"\caption{At $\kappa_1 < 1$, 5\% of \$5 or \$6.}",
        r"dataset & GN & R\&D \\",
        r"Clinic & 0.60 $\pm$ 0.14 & \textbf{0.80 $\pm$ 0.00} \\",
        r"\$a\_b\$ & \textbf{0.90 $\pm$ 0.00} & 0.30 $\pm$ 0.14 \\",
        r"mean & \textbf{0.75} & 0.55 \\",
    ):
        assert part in source
    Show(tmp_path).journal_table(results, "mine", "roc_auc", digits=2, **options)
    assert source.splitlines()[2:] == (tmp_path / "tables/mine.tex").read_text().splitlines()[3:]
    saved = pd.read_csv(tmp_path / "tables/mine.csv", index_col=0).loc["Clinic"]
    assert saved.to_dict() == pytest.approx(
        {"GN": 0.6, "R&D": 0.8, "GN sd": 0.02**0.5, "R&D sd": 0}
    )
    with pytest.raises(ValueError, match="'my.csv'.*'my', "):
        rse.journal_table(results, "roc_auc", names={"my.csv": "Clinic"})


def results(metric, scores):
    rows = [(dataset, method, 0, score) for (dataset, method), score in scores.items()]
    return pd.DataFrame(rows, columns=["dataset", "method", "repeat", metric])


@pytest.mark.parametrize(
    ("metric", "best", "row"),
    [
        ("leaves", "auto", r"d & \textbf{4.0} & 9.0"),
        ("neg_log_loss", "auto", r"d & 4.0 & \textbf{9.0}"),
        ("error", "auto", "d & 4.0 & 9.0"),
        ("error", "min", r"d & \textbf{4.0} & 9.0"),
    ],
)
def test_the_best_follows_the_metrics_direction(metric, best, row):
    scores = results(metric, {("d", "A"): 4, ("d", "B"): 9})
    assert row in rse.journal_table(scores, metric, digits=1, best=best)


def test_the_mean_is_of_the_datasets_that_every_method_has():
    scores = {("x", "A"): 0.5, ("x", "B"): 0.6, ("y", "A"): 0.7, ("y", "B"): 0.8, ("z", "A"): 1.0}
    source = rse.journal_table(results("accuracy", scores), digits=1)
    assert r"mean of the 2 full rows & 0.6 & \textbf{0.7}" in source
