"""Datasets by name, bundled or a user's, and the numbers that the paper prints."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rse.files.preparation import prepare

# A wheel carries data/ and notebooks/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent.parent
RESOURCES = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
DATA = RESOURCES / "data"


@cache
def _catalogue() -> pd.DataFrame:
    return pd.read_csv(DATA / "datasets.csv", index_col="name", keep_default_na=False)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A named table.

    What is computed from a `private` one is not written to the cache. `groups` is None, or an
    integer for each row: rows that share one, such as copies, must stay in one fold.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    private: bool = True
    groups: np.ndarray | None = None


#: A bundled name, "FILE:TARGET" or (name, X, y).
Source = str | tuple[str, ArrayLike, ArrayLike] | Dataset


def _file_and_target(name: str) -> tuple[Path, str]:
    """Either may hold a colon too, so the cut is where a file's name ends."""
    for colon in re.finditer(":", name):
        file = Path(name[: colon.start()]).expanduser()
        if file.is_file():
            return file.absolute(), name[colon.end() :]
    raise ValueError(f"there is no file {name.rpartition(':')[0]!r} for the dataset {name!r}")


def dataset_names(names: str | Iterable[str] = "all") -> list[str]:
    """Spell names as the project does.

    There are four groups: "paper" is its eight, "extended" seventeen more, "all" those 25, and
    "further" another fourteen.

    `names` is a list, or one string with commas. Letter case does not matter. "FILE:TARGET"
    is a user's table and its column of classes, and comes back with the file's full path.
    """
    table = _catalogue()
    known = {name.lower(): [name] for name in table.index}
    known["paper"] = table.index[table.in_paper].tolist()
    known["extended"] = table.index[~table.in_paper & (table.folder == "")].tolist()
    known["all"] = known["paper"] + known["extended"]
    known["further"] = table.index[table.folder != ""].tolist()
    if isinstance(names, str):
        names = names.split(",")
    spelt: list[str] = []
    for name in (str(name).strip() for name in names):
        if ":" in name:
            file, target = _file_and_target(name)
            spelt.append(f"{file}:{target}")
        elif name.lower() in known:
            spelt += known[name.lower()]
        else:
            choices = ", ".join(known)
            raise ValueError(f"unknown dataset {name!r}; choose from {choices}, or FILE:TARGET")
    return list(dict.fromkeys(spelt))


def _bundled(name: str) -> Dataset:
    entry = _catalogue().loc[name]
    X = pd.read_csv(DATA / entry.folder / f"{name.lower()}.csv")
    y = X.pop("class")
    categorical = X.columns if entry.categorical == "*" else entry.categorical.split()
    return Dataset(name, X.astype(dict.fromkeys(categorical, "category")), y, private=False)


def _from_file(name: str) -> Dataset:
    file, target = _file_and_target(name)
    data = prepare(file, target)
    if data.notes:
        warnings.warn(f"{file.name}: {' '.join(data.notes)}", stacklevel=1)
    X = data.X.astype(dict.fromkeys(data.X.select_dtypes(exclude="number"), "category"))
    return Dataset(f"{file.name}:{data.y.name}", X, data.y, groups=data.groups)


def _load(source: Source) -> list[Dataset]:
    match source:
        case Dataset():
            return [source]
        case str():
            return [_from_file(n) if ":" in n else _bundled(n) for n in dataset_names([source])]
        case (str(name), X, y):
            table = pd.DataFrame(X)
            labels = pd.Series(y)
            if len(table) != len(labels):
                raise ValueError(f"{name!r} has {len(table)} rows but {len(labels)} labels")
            return [Dataset(name, table.reset_index(drop=True), labels.reset_index(drop=True))]
    raise TypeError('a dataset is a bundled name, "FILE:TARGET" or (name, X, y)')


def load_datasets(sources: Source | Iterable[Source]) -> dict[str, Dataset]:
    """Each dataset by its name. That of "folder/my.csv:outcome" is "my.csv:outcome"."""
    match sources:
        case str():
            listed: Iterable = dataset_names(sources)
        case Dataset() | (str(), np.ndarray() | pd.DataFrame() | list(), _):
            listed = [sources]
        case _:
            listed = sources
    datasets: dict[str, Dataset] = {}
    for data in (data for source in listed for data in _load(source)):
        first = datasets.setdefault(data.name, data)
        if not (first.X.equals(data.X) and first.y.equals(data.y)):
            raise ValueError(f"two datasets are named {data.name!r}; rename one")
    return datasets


def load_dataset(name: Source) -> tuple[pd.DataFrame, pd.Series]:
    """Return a dataset's columns and classes. See `dataset_names` and data/README.md."""
    datasets = _load(name)
    if len(datasets) > 1:
        choices = ", ".join(data.name for data in datasets)
        raise ValueError(f"{name!r} is a group of datasets; choose one of {choices}")
    return datasets[0].X, datasets[0].y


def paper_values(item: str) -> pd.DataFrame:
    """What the paper prints for "table_1" to "table_7", "figure_3" or "figure_7".

    These are for comparison, and for trying the paper's own settings and examples.
    """
    files = {path.stem: path for path in sorted((DATA / "paper").glob("*.csv"))}
    if item not in files:
        raise ValueError(f"unknown item {item!r}; choose from {', '.join(files)}")
    return pd.read_csv(files[item], index_col=0)
