"""The notebooks that are too long for CI still run. `pytest -m whole` compares their numbers."""

import pandas as pd
import pytest
from rse_plugin import REDUCED

from rse.batch.cli import main


@pytest.mark.beyond
@pytest.mark.parametrize("number", REDUCED)
def test_at_a_reduced_size(number, tmp_path):
    changes = [word for pair in REDUCED[number].split() for word in ("-p", *pair.split("="))]
    assert main(["reproduce", number, *changes, "--out", str(tmp_path)]) == 0
    (folder,) = tmp_path.iterdir()
    assert list(folder.glob("figures/*.png"))
    assert all(len(pd.read_csv(table)) for table in folder.glob("tables/*.csv"))
    if number == "19":
        assert len(pd.read_csv(folder / "tables/every_reading.csv")) == 2
