"""Datasets by name, bundled or a user's, and the numbers that the paper prints."""

from __future__ import annotations

import difflib
import ntpath
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rse.files.preparation import prepare

# A wheel carries data/ and notebooks/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent.parent
RESOURCES = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
DATA = RESOURCES / "data"
_NO_OPTIONS = (
    "FILE:TARGET takes no options, so to have it read another way, edit the file; or in Python, "
    "read it with rse.read_table and give (name, X, y), which is used as it is."
)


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
    if ":" not in ntpath.splitdrive(name)[1]:  # the colon of C:\my.csv starts no target
        raise ValueError(f"the dataset {name!r} needs its column of classes, as FILE:TARGET")
    raise ValueError(f"there is no file {name.rpartition(':')[0]!r} for the dataset {name!r}")


def dataset_names(names: str | Iterable[str] = "all") -> list[str]:
    """Spell names as the project does.

    There are four groups: "paper" is its eight, "extended" seventeen more, "all" those 25, and
    "further" another fourteen.

    `names` is a list, or one string with commas. Letter case does not matter. "FILE:TARGET"
    is a user's table and its column of classes, and comes back with the file's full path.

    Examples
    --------
    >>> import rse
    >>> rse.dataset_names("wine, ilpd")
    ['Wine', 'ILPD']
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
        if name.lower() in known:
            spelt += known[name.lower()]
        elif ":" in name or Path(name).suffix:
            file, target = _file_and_target(name)
            spelt.append(f"{file}:{target}")
        else:
            raise ValueError(_unknown(name, list(known)))
    return list(dict.fromkeys(spelt))


def _unknown(name: str, known: list[str]) -> str:
    if nearest := difflib.get_close_matches(name.lower(), known):
        return f"unknown dataset {name!r}; did you mean {' or '.join(nearest)}?"
    return (
        f"unknown dataset {name!r}; give one of rse.dataset_names('all,further'), a group such as "
        "'paper', or FILE:TARGET"
    )


def names_for(file: Path, target: str) -> list[str]:
    """What a file's dataset may be called, shortest first. It takes the first that no other has."""
    names = [file.stem, f"{file.stem} ({target})", f"{file.parent.name}/{file.stem}"]
    names += [f"{file.parent.name}/{file.name} ({target})", f"{file}:{target}"]
    # Under a bundled name, it would be set beside the paper's numbers for that dataset.
    return [name for name in names if name not in _catalogue().index]


def _bundled(name: str) -> Dataset:
    entry = _catalogue().loc[name]
    X = pd.read_csv(DATA / entry.folder / f"{name.lower()}.csv")
    y = X.pop("class")
    categorical = X.columns if entry.categorical == "*" else entry.categorical.split()
    return Dataset(name, X.astype(dict.fromkeys(categorical, "category")), y, private=False)


@cache
def _warn_once(file: Path, text: str) -> None:
    """A study loads its datasets many times. The warning is about the file, and not our source."""
    warnings.warn_explicit(f"{file.name}: {text}", UserWarning, file.name, lineno=0)


def _from_file(spelt: str, name: str) -> Dataset:
    file, target = _file_and_target(spelt)
    try:
        data = prepare(file, target)
    except ValueError as error:
        raise ValueError(f"{error}. {_NO_OPTIONS}") from None
    if data.notes:
        _warn_once(file, " ".join([*(note.text for note in data.notes), _NO_OPTIONS]))
    X = data.X.astype(dict.fromkeys(data.X.select_dtypes(exclude="number"), "category"))
    return Dataset(name, X, data.y, groups=data.groups)


def _from_memory(source: object) -> Dataset:
    match source:
        case Dataset():
            return source
        case (str(name), X, y):
            table = pd.DataFrame(X)
            labels = pd.Series(y)
            if len(table) != len(labels):
                raise ValueError(f"{name!r} has {len(table)} rows but {len(labels)} labels")
            return Dataset(name, table.reset_index(drop=True), labels.reset_index(drop=True))
    raise TypeError('a dataset is a bundled name, "FILE:TARGET" or (name, X, y)')


def _listed(sources: Source | Iterable[Source]) -> list[str | Dataset]:
    """An entry for each dataset: its name as `dataset_names` spells it, or the table itself."""
    match sources:
        case str():
            return list(dataset_names(sources))
        case Dataset() | (str(), np.ndarray() | pd.DataFrame() | list(), _):
            return [_from_memory(sources)]
    listed: list[str | Dataset] = []
    for source in sources:
        listed += dataset_names([source]) if isinstance(source, str) else [_from_memory(source)]
    return listed


def _names_of_files(listed: list[str | Dataset]) -> dict[str, str]:
    """For each "FILE:TARGET", the shortest name that no other dataset could have."""
    files = [entry for entry in listed if isinstance(entry, str) and ":" in entry]
    choices = {file: names_for(*_file_and_target(file)) for file in files}
    n_takers = Counter(chain(*choices.values()))
    n_takers.update(entry.name for entry in listed if isinstance(entry, Dataset))
    return {file: min(names, key=n_takers.__getitem__) for file, names in choices.items()}


def load_datasets(sources: Source | Iterable[Source]) -> dict[str, Dataset]:
    """Each dataset by its name.

    That of "data/cohort.csv:outcome" is "cohort". Beside another of that name, it is
    "cohort (outcome)" or "data/cohort".
    """
    listed = _listed(sources)
    files = _names_of_files(listed)
    datasets: dict[str, Dataset] = {}
    for data in listed:
        if isinstance(data, str):
            data = _from_file(data, files[data]) if data in files else _bundled(data)
        first = datasets.setdefault(data.name, data)
        if not (first.X.equals(data.X) and first.y.equals(data.y)):
            raise ValueError(f"two datasets are named {data.name!r}; rename one")
    return datasets


def load_dataset(name: Source) -> tuple[pd.DataFrame, pd.Series]:
    """The columns and classes of the dataset `name`. See `dataset_names` and data/README.md.

    Examples
    --------
    >>> import rse
    >>> X, y = rse.load_dataset("Wine")
    >>> X.shape, y.nunique()
    ((178, 13), 3)
    """
    datasets = load_datasets([name])
    if len(datasets) > 1:
        raise ValueError(f"{name!r} is a group of datasets; choose one of {', '.join(datasets)}")
    (data,) = datasets.values()
    return data.X, data.y


def paper_values(item: str) -> pd.DataFrame:
    """What the paper prints for an `item`: "table_1" to "table_7", "figure_3" or "figure_7".

    These are for comparison, and for trying the paper's own settings and examples.

    Examples
    --------
    >>> import rse
    >>> print(rse.paper_values("table_5").loc["Glass", "RSE"])
    0.69987
    """
    files = {path.stem: path for path in sorted((DATA / "paper").glob("*.csv"))}
    if item not in files:
        raise ValueError(f"unknown item {item!r}; choose from {', '.join(files)}")
    return pd.read_csv(files[item], index_col=0)
