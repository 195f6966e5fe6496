"""Check the parameters of our notebooks. A name means the same in every notebook that has it.

`rse reproduce` checks its values before any work starts, and each notebook checks its own with
`check_parameters(globals())`. Both go through `checked`, so their messages are the same.
"""

import ast
import math
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rse.files.datasets import dataset_names, load_dataset

#: NumPy's seeds and numba's counters have 32 bits.
_LARGEST_WHOLE = 2**31 - 1
#: Where `check_parameters` notes which of a notebook's variables are its parameters.
_NAMES = "_rse_parameters"


@dataclass(frozen=True)
class Parameter:
    """What a parameter takes. For a list, `type` and `least` are those of each item."""

    type: type
    least: float = -math.inf
    is_list: bool = False
    may_be_empty: bool = False


_TEXT = Parameter(str)
_TEXTS = Parameter(str, is_list=True, may_be_empty=True)
PARAMETERS = {
    # Where and how fast a notebook runs
    "out": _TEXT,
    "n_jobs": Parameter(int),
    "scheduler": _TEXT,
    "recompute": Parameter(bool),
    # What it compares. A dataset may also be (name, X, y), and a method a `Method`
    "dataset": _TEXT,
    "datasets": _TEXTS,
    "numerical_datasets": Parameter(str, is_list=True),
    "side_datasets": Parameter(str, is_list=True),
    "study_datasets": Parameter(str, is_list=True),
    "more_methods": _TEXTS,
    # The trees
    "r": Parameter(float),
    "s": Parameter(float),
    "lam": Parameter(float, least=0),
    "mu": Parameter(float, least=0),
    "max_depth": Parameter(int, least=1),
    "min_samples_leaf": Parameter(int, least=1),
    "max_leaves": Parameter(int, least=0),
    "deepest": Parameter(int, least=1),
    "caps": Parameter(int, least=2, is_list=True),
    "n_trees": Parameter(int, least=1),
    # The size of an experiment
    "seed": Parameter(int, least=0),
    "repeats": Parameter(int, least=2),
    "study_seeds": Parameter(int, least=1),
    "outer_folds": Parameter(int, least=2),
    "inner_folds": Parameter(int, least=2),
    "max_rows": Parameter(int, least=1),
    "budget": Parameter(int, least=1),
    "evaluations": Parameter(int, least=0),
    "rseim_evaluations": Parameter(int, least=1),
    "n_readings": Parameter(int, least=1),
    # Synthetic tables
    "counts": Parameter(int, least=1, is_list=True),
    "sizes": Parameter(int, least=1, is_list=True),
    "noises": Parameter(float, least=0, is_list=True),
    "samples": Parameter(int, least=1),
    "rows_per_class": Parameter(int, least=1),
    "map_rows": Parameter(int, least=1),
    "n_rows": Parameter(int, least=1),
    "n_tables": Parameter(int, least=1),
    "n_roots": Parameter(int, least=1),
    # A user's table
    "cost": Parameter(dict),
    **dict.fromkeys(["path", "target", "group", "scoring", "method"], _TEXT),
    **dict.fromkeys(["sep", "decimal", "header", "encoding", "sheet"], _TEXT),
    **dict.fromkeys(["drop", "categorical", "numerical", "keep"], _TEXTS),
    **dict.fromkeys(["na_values", "skip", "typed"], _TEXTS),
}


def check_parameters(namespace: dict[str, Any]) -> None:
    """Check a notebook's variables that are named in `PARAMETERS`, and give each its type.

    A list may be given as text with commas, and a group of datasets becomes their names.

    Parameters
    ----------
    namespace : dict
        The notebook's `globals()`, just after its parameters are set.
    """
    # Later cells may use a name such as `r` for something else, which a second Run All would meet.
    if not namespace.get(_NAMES):
        namespace[_NAMES] = [name for name in namespace if name in PARAMETERS]
    given = {name: namespace[name] for name in namespace[_NAMES] if name in namespace}
    try:
        with warnings.catch_warnings(action="ignore"):  # they come again when the files are used
            namespace.update(checked(given))
    except ValueError as error:
        raise ValueError(str(error)) from None  # the cause is all that the reader needs


def checked(given: dict[str, Any]) -> dict[str, Any]:
    """The values with their types, and their files' full paths; or a `ValueError`."""
    values = {name: converted(name, value) for name, value in given.items()}
    # The files are read and the methods found now, so that a bad one costs no work.
    for source in _datasets_in(values):
        if isinstance(source, str) and ":" in source:
            load_dataset(source)
    if values.get("more_methods"):
        from rse.experiments.methods import load_methods  # scikit-learn loads slowly

        load_methods(values["more_methods"])
    if "outer_folds" in values and "inner_folds" in values:
        _check_folds(values)
    if "r" in values and "s" in values:
        from rse.checks import check_setting  # scikit-learn loads slowly

        check_setting(values["r"], values["s"], values.get("lam", 0), values.get("mu", 0))
    return values


def converted(name: str, value: Any) -> Any:
    """One value with its type. Files get full paths, for kernels that run in another folder."""
    if name.endswith("datasets"):
        value = _dataset_names(as_list(value))
    elif name == "dataset" and isinstance(value, str):
        value = _one_dataset(value)
    elif name == "more_methods":
        value = [_method_with_full_path(method) for method in as_list(value)]
    elif name == "path" and value:
        value = _full_path(str(value))

    parameter = PARAMETERS.get(name)
    if parameter is None:
        return value
    if not parameter.is_list:
        return typed(name, value, parameter)
    items = [typed(name, item, parameter) for item in as_list(value)]
    if not items and not parameter.may_be_empty:
        raise ValueError(f"{name} must not be empty")
    return items


def typed(name: str, value: Any, parameter: Parameter) -> Any:
    """papermill's -p gives text or a number, whatever the notebook wants."""
    if parameter.type in (int, float):
        return _number(name, value, parameter)
    if parameter.type is bool:
        if str(value).lower() not in ("true", "false"):
            raise ValueError(f"{name} must be true or false, not {value!r}")
        return str(value).lower() == "true"
    if parameter.type is dict and isinstance(value, str):  # {"sick": 5}, or sick=5,well=1
        return literal(value, otherwise=as_list(value))
    if parameter.type is str and isinstance(value, int | float | Path):
        return str(value)
    return value


def literal(source: str | ast.expr, otherwise: object) -> Any:
    try:
        return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError):
        return otherwise


def as_list(value: Any) -> list:
    """A list, from a list, a single value, or text such as "a,b" or "['a', 'b']"."""
    if isinstance(value, str) and value.startswith(("[", "(")):
        source = value
        # Backslashes that are not all doubled are those of a Windows path, and escape nothing.
        if "\\" in source.replace("\\\\", ""):
            source = source.replace("\\", "\\\\")
        value = literal(source, otherwise=value)
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")] if value else []
    return list(value) if isinstance(value, Iterable) else [value]


def _number(name: str, value: Any, parameter: Parameter) -> float:
    is_whole = parameter.type is int
    try:
        number = parameter.type(str(value))
    except ValueError:
        number = math.nan
    if is_whole and number > _LARGEST_WHOLE:
        raise ValueError(f"{name} must be at most {_LARGEST_WHOLE}, not {number}")
    if not (parameter.least <= number and abs(number) < math.inf):
        wanted = "a whole number" if is_whole else "a number"
        if parameter.least > -math.inf:
            wanted += f" of at least {parameter.least:g}"
        raise ValueError(f"{name} must be {wanted}, not {str(value)!r}")
    return number


def _dataset_names(sources: list) -> list:
    """In a notebook, a dataset may also be (name, X, y), which is left as it is."""
    if not all(isinstance(source, str) for source in sources):
        return sources
    try:
        return dataset_names(sources)
    except ValueError as error:
        if any(":" in source for source in sources[1:]):
            advice = "A comma separates datasets; if a path has one, write \"['a,b/my.csv:y']\""
            raise ValueError(f"{error}. {advice}") from error
        raise


def _one_dataset(text: str) -> str:
    names = dataset_names([text] if ":" in text else text)
    if len(names) > 1:
        raise ValueError(f"dataset takes one name, not {text!r}")
    return names[0]


def _full_path(text: str) -> str:
    path = os.path.abspath(os.path.expanduser(text))
    if not os.path.isfile(path):
        raise ValueError(f"path {text!r} is not a file")
    return path


def _method_with_full_path(method: Any) -> Any:
    if not isinstance(method, str) or ":" not in method:
        return method
    file, _, name = method.rpartition(":")
    path = Path(file).expanduser()
    return f"{path.absolute()}:{name}" if path.is_file() else method


def _datasets_in(values: dict[str, Any]) -> list:
    sources = [source for name in values if name.endswith("datasets") for source in values[name]]
    if "dataset" in values:
        sources.append(values["dataset"])
    return sources


def _check_folds(values: dict[str, Any]) -> None:
    outer, inner = values["outer_folds"], values["inner_folds"]
    for source in _datasets_in(values):
        y = load_dataset(source)[1]
        rows = min(len(y), values.get("max_rows") or len(y))
        largest_class = y.value_counts(normalize=True).max() * rows
        if outer > largest_class or inner > largest_class * (1 - 1 / outer):
            name = spell(source)
            raise ValueError(f"{rows} rows of {name} are too few for {outer} by {inner} folds")


def without_folders(value: object) -> object:
    """A parameter's value, with only the name of any FILE or FILE:TARGET in it."""
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    if isinstance(value, str) and os.path.isabs(value):
        for end in re.finditer(":|$", value):
            file = value[: end.start()]
            if os.path.isfile(file):
                return os.path.basename(file) + value.removeprefix(file)
    return value


def spell(value: object) -> str:
    """A parameter's value as it is typed after -p."""
    value = without_folders(value)
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
