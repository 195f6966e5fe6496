"""What only old callers use still gives what release 1.1.0 gave. Never regenerate its file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rse
from rse import base, scoring, search
from rse.experiments import nested, noise, protocols, side_studies, verdicts, your_data
from rse.plots import comparison
from rse.related import plots

STUDY = nested.Study(outer_folds=2, inner_folds=2, evaluations=5)


def drawn(draw):
    """The points, labels and words that a function puts on a figure."""
    draw(ax := Figure().subplots())
    points = [line.get_xydata() for line in ax.lines] + [c.get_offsets() for c in ax.collections]
    words = [ax.get_xlabel(), ax.get_ylabel(), *(text.get_text() for text in ax.texts)]
    return [*words, *(np.round(np.asarray(xy, float), 6).tolist() for xy in points)]


def claims():
    stumps = noise.noise_study([0.0, 0.3], samples=30, n_jobs=1)
    found = [*verdicts.of_theory(), *verdicts.of_noise(stumps), *verdicts.of_abstract(scores())]
    return verdicts.tabulate(found)


def scores():
    return nested.nested_scores("wine,glass", STUDY, 1, [*search.METHODS, "CART", "scikit-learn"])


def outcome():
    tuned = protocols.tuning_scores("iris", protocols.Setup(), 1, ["GN", "RSEIM"]).reset_index()
    fair = pd.concat([scores(), scores().query("method == 'GN'").assign(method="auto")])
    return verdicts.outcome(claims(), tuned, scores(), fair)


def held_out():
    X, y = rse.load_dataset("iris")
    return your_data.held_out(X, y, your_data.Plan(1, 2, 5, 4), n_jobs=1)


def shapes():
    return side_studies.tree_shapes("Survival", STUDY, (1, 10))


RUNS = pd.DataFrame({"optimiser": list("aab"), "progress": [[1, 2], [3, 6], [0, 1]]})
LEADS = pd.DataFrame({"lead": [1.0], "low": 0.5, "high": 2.0}, ["RSE − GN"])
SAMPLE = rse.Sample.of([[0], [1], [2]], [0, 1, 1])
CASES = {
    "claims": claims,
    "outcome": outcome,
    "readings": lambda: side_studies.readings("iris", STUDY, 1).groupby("reading").accuracy.mean(),
    "tree_shapes": shapes,
    "mean_progress": lambda: side_studies.mean_progress(RUNS),
    "constants": lambda: [nested.PLANNED, nested.DEVELOPMENT, side_studies.READINGS],
    "held_out": held_out,
    "labelling_code": lambda: your_data.labelling_code("a.json", "b.csv", {"sep": ";"}),
    "reweighted": lambda: base.reweighted(SAMPLE, np.array([2.0, 0, 1])).X.tolist(),
    "is_fast": lambda: [scoring.is_fast(name) for name in ("f1_macro", "roc_auc", None)],
    "fixed_settings": lambda: search.fixed_settings("te").describe(),
    "optimism": lambda: drawn(
        lambda ax: comparison.optimism(pd.Series([0.9]), pd.Series([0.8], name="RSE"), ax)
    ),
    "leads": lambda: drawn(lambda ax: comparison.leads(LEADS, ax)),
    "shapes": lambda: drawn(lambda ax: comparison.shapes(shapes(), ax)),
    "mark_settings": lambda: drawn(lambda ax: plots.mark_settings(rse.paper_values("table_4"), ax)),
    "by_method": lambda: drawn(lambda ax: plots.by_method(pd.DataFrame({"GN": [1, 2]}), ax, "y")),
}


def as_json(value):
    is_table = isinstance(value, pd.DataFrame | pd.Series)
    return json.loads(value.to_json(double_precision=6) if is_table else json.dumps(value))


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_it_gives_its_old_result(name):
    expected = json.loads((Path(__file__).parents[1] / "release/1.1.0/results.json").read_bytes())
    assert as_json(CASES[name]()) == expected[name]
