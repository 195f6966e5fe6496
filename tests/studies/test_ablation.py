import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from rse.studies import ablation


@pytest.mark.parametrize("printed", [{"GN": 0.5, "SE": 0.6}, {}])
def test_the_papers_values_stand_only_beside_its_methods(printed):
    ax = Figure().subplots()
    summary = pd.DataFrame({"mean": [0.7, 0.8], "std": 0.1}, ["GN", "mine"])
    ablation.accuracy(summary, pd.Series(printed, dtype=float), 0.1, ax)
    papers = [line.get_ydata() for line in ax.lines if "paper" in line.get_label()]
    np.testing.assert_array_equal(papers, [[0.5, np.nan]] if printed else [])
