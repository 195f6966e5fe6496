"""The bundled datasets, and the numbers that the paper prints."""

from functools import cache
from pathlib import Path

import pandas as pd

# A wheel carries data/ and notebooks/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent.parent
RESOURCES = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
DATA = RESOURCES / "data"


@cache
def _catalogue() -> pd.DataFrame:
    return pd.read_csv(DATA / "datasets.csv", index_col="name", keep_default_na=False)


def dataset_names(names: str | list[str] = "all") -> list[str]:
    """Spell names as the project does. "paper", "extended" and "all" stand for groups.

    `names` is a list, or one string with commas. Letter case does not matter.
    """
    table = _catalogue()
    known = {name.lower(): [name] for name in table.index}
    known["paper"] = table.index[table.in_paper].tolist()
    known["extended"] = table.index[~table.in_paper].tolist()
    known["all"] = table.index.tolist()
    found: list[str] = []
    for name in names.split(",") if isinstance(names, str) else names:
        if (key := str(name).strip().lower()) not in known:
            raise ValueError(f"unknown dataset {name!r}; choose from {', '.join(known)}")
        found += known[key]
    return list(dict.fromkeys(found))


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return a bundled dataset's columns and classes. See `dataset_names` and data/README.md."""
    found = dataset_names([name])
    if len(found) > 1:
        raise ValueError(f"{name!r} is a group of datasets; choose one of {', '.join(found)}")
    X = pd.read_csv(DATA / f"{found[0].lower()}.csv", float_precision="round_trip")
    y, listed = X.pop("class"), _catalogue().categorical[found[0]]
    return X.astype(dict.fromkeys(X.columns if listed == "*" else listed.split(), "category")), y


def paper_values(item: str) -> pd.DataFrame:
    """What the paper prints for "table_1" to "table_7", "figure_3" or "figure_7".

    These are for comparison, and for trying the paper's own settings and examples.
    """
    files = {path.stem: path for path in sorted((DATA / "paper").glob("*.csv"))}
    if item not in files:
        raise ValueError(f"unknown item {item!r}; choose from {', '.join(files)}")
    return pd.read_csv(files[item], index_col=0)
