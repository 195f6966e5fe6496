import pandas as pd
import pytest

from rse.files.preparation import Prepared


@pytest.fixture(scope="session")
def prepared():
    def prepared(X, y, groups=None):
        y = pd.Series(y, name="class")
        return Prepared("t.csv", pd.DataFrame(X), y, groups, pd.DataFrame(), [], [], {}, [])

    return prepared
