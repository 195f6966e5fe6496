"""The parameters of our notebooks, which each notebook declares and checks for itself.

A line of the cell tagged `parameters` gives a name, a type, a default and a meaning, which is what
`papermill --help-notebook` shows. The meaning may end with the least value that is allowed:

    repeats: int = 10  # how many times each dataset is split (at least 2)

The next cell calls `check_parameters(globals())`. `rse reproduce` puts the same values through the
same `checked`, before it starts any notebook.
"""

import ast
import json
import math
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager
from IPython.display import display

from rse.experiments.progress import RELAYED
from rse.files.datasets import dataset_names, load_dataset

#: These say where and how fast a notebook runs, and change none of its results.
NOT_SETTINGS = ("out", "n_jobs", "scheduler")
#: NumPy's seeds and numba's counters have 32 bits.
_LARGEST_WHOLE = 2**31 - 1


@dataclass(frozen=True)
class Parameter:
    """A line of a parameters cell. A default that is not a literal is given as None."""

    default: Any
    type: str = ""
    least: float = -math.inf


def literal(source: str | ast.expr, otherwise: object) -> Any:
    try:
        return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError):
        return otherwise


def declared_in(cell: str) -> dict[str, Parameter]:
    """The names that a cell assigns. It may hold IPython's magics."""
    source = TransformerManager().transform_cell(cell)
    declared = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                declared[name] = Parameter(literal(value, None))
            case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value):
                line = source.splitlines()[(statement.end_lineno or 0) - 1]
                limit = re.search(r"#.*\(at least (-?[\d.]+)\)$", line)
                least = float(limit[1]) if limit else -math.inf
                declared[name] = Parameter(literal(value, None), ast.unparse(annotation), least)
    return declared


def check_parameters(namespace: dict[str, Any]) -> None:
    """Check a running notebook's parameters, and give each the type that it declares.

    A list may be given as text with commas, and a group of datasets becomes their names. If the
    values are not those that the prose was written for, a note says so.

    Parameters
    ----------
    namespace : dict
        The notebook's `globals()`.
    """
    declared = _declared_so_far(namespace.get("In", []))
    if not declared and "datasets" in namespace:
        # nbval keeps no record of the cells. It runs the defaults, which need only this.
        namespace["datasets"] = dataset_names(namespace["datasets"])
    for name, default in _stored_defaults(namespace).items():
        if name in declared:
            declared[name] = replace(declared[name], default=default)
    given = {name: namespace[name] for name in declared if name in namespace}
    try:
        with warnings.catch_warnings(action="ignore"):  # they come again when the files are used
            values = checked(given, declared)
    except ValueError as error:
        raise ValueError(str(error)) from None  # the cause is all that the reader needs
    namespace.update(values)
    changed = changed_among(values, declared)
    if changed and RELAYED not in os.environ:  # our runner puts the note above the title
        display({"text/markdown": note(changed)}, raw=True)


def _declared_so_far(cells: list[str]) -> dict[str, Parameter]:
    """The typed parameters of the last cell that had any, among those that a kernel has run."""
    injected: dict[str, Parameter] = {}
    for cell in reversed(cells):
        if "check_parameters(" in cell:
            continue
        try:
            assigned = declared_in(cell)
        except SyntaxError:
            continue
        annotated = {name: parameter for name, parameter in assigned.items() if parameter.type}
        if annotated:
            check_names(injected, assigned)  # papermill itself only warns
            return annotated
        if cell.startswith("# Parameters\n"):
            injected = assigned
    return {}


def _stored_defaults(namespace: dict[str, Any]) -> dict[str, Any]:
    """In JupyterLab people edit the defaults, so `rse refresh` keeps a copy in the metadata."""
    path = Path(namespace.get("__session__", ""))
    if path.suffix != ".ipynb" or not path.is_file():
        return {}
    return json.loads(path.read_bytes())["metadata"].get("rse", {}).get("defaults", {})


def check_names(given: Iterable[str], known: Iterable[str]) -> None:
    for name in given:
        if name not in known:
            choices = ", ".join(sorted(known)) or "none"
            raise ValueError(f"unknown parameter {name!r}; choose from {choices}")


def checked(given: dict[str, Any], declared: dict[str, Parameter]) -> dict[str, Any]:
    """The values with their declared types, and their files' full paths; or a `ValueError`."""
    values = {name: _converted(name, value, declared[name]) for name, value in given.items()}
    for name, value in values.items():
        if value == [] and declared[name].default:
            raise ValueError(f"{name} must not be empty")
    check_sources(values)
    if "outer_folds" in values and "inner_folds" in values:
        _check_folds(values)
    if "r" in values and "s" in values:
        from rse.checks import check_setting  # scikit-learn loads slowly

        check_setting(values["r"], values["s"], values.get("lam", 0), values.get("mu", 0))
    return values


def changed_among(values: dict[str, Any], declared: dict[str, Parameter]) -> dict[str, Any]:
    """Those of the checked values that make this another run than the stored one."""
    return {
        name: value
        for name, value in values.items()
        if name not in NOT_SETTINGS
        and value != _converted(name, declared[name].default, declared[name])
    }


def _converted(name: str, value: Any, parameter: Parameter) -> Any:
    value = typed(name, value, parameter.type, parameter.least)
    if name == "path" and value:
        if not Path(value).is_file():
            raise ValueError(f"path {value!r} is not a file")
        return os.path.abspath(value)
    return resolved(name, value)


def resolved(name: str, value: Any) -> Any:
    """Datasets as the project spells them. Files get full paths, for kernels that run elsewhere."""
    if name.endswith("datasets"):
        return _dataset_names(as_list(value))
    if name == "dataset":
        return _one_dataset(str(value))
    if name == "more_methods":
        return [_with_full_path(method) for method in as_list(value)]
    return value


def typed(name: str, value: Any, type: str, least: float = -math.inf) -> Any:
    """papermill's -p gives text or a number, whatever the notebook wants."""
    if type.startswith("list["):
        return [typed(name, item, type[5:-1], least) for item in as_list(value)]
    if type == "dict" and isinstance(value, str):  # {"sick": 5}, or sick=5,well=1
        return literal(value, as_list(value))
    if type == "bool":
        if str(value).lower() not in ("true", "false"):
            raise ValueError(f"{name} must be true or false, not {value!r}")
        return str(value).lower() == "true"
    if type in ("int", "float"):
        return _number(name, value, type == "int", least)
    if type == "str" and isinstance(value, int | float | Path):
        return str(value)
    return value


def as_list(value: Any) -> list:
    """A list, from a list, a single value, or text such as "a,b" or "['a', 'b']"."""
    if isinstance(value, str) and value.startswith(("[", "(")):
        value = literal(value, value)
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")] if value else []
    return list(value) if isinstance(value, Iterable) else [value]


def _number(name: str, value: Any, whole: bool, least: float) -> float:
    try:
        number = int(str(value)) if whole else float(str(value))
    except ValueError:
        number = math.nan
    if whole and number > _LARGEST_WHOLE:
        raise ValueError(f"{name} must be at most {_LARGEST_WHOLE}, not {number}")
    if not (least <= number and abs(number) < math.inf):
        wanted = "a whole number" if whole else "a number"
        if least > -math.inf:
            wanted += f" of at least {least:g}"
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
    first, *others = dataset_names([text] if ":" in text else text)
    if others:
        raise ValueError(f"dataset takes one name, not {text!r}")
    return first


def _with_full_path(method: Any) -> Any:
    if not isinstance(method, str) or ":" not in method:
        return method
    file, _, name = method.rpartition(":")
    path = Path(file).expanduser()
    return f"{path.absolute()}:{name}" if path.is_file() else method


def _datasets_in(values: dict[str, Any]) -> list:
    named = [source for name in values if name.endswith("datasets") for source in values[name]]
    return [*named, values["dataset"]] if "dataset" in values else named


def check_sources(values: dict[str, Any]) -> None:
    """Read the files and find the methods that resolved values name, so a bad one costs no work."""
    for source in _datasets_in(values):
        if isinstance(source, str) and ":" in source:
            load_dataset(source)
    if values.get("more_methods"):
        from rse.experiments.methods import load_methods  # scikit-learn loads slowly

        load_methods(values["more_methods"])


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
        for file in (value[: end.start()] for end in re.finditer(":|$", value)):
            if os.path.isfile(file):
                return os.path.basename(file) + value.removeprefix(file)
    return value


def spell(value: object) -> str:
    """A parameter's value as it is typed after -p."""
    value = without_folders(value)
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def note(changed: dict[str, object], is_folded: bool = False) -> str:
    """The note that a run had other parameters, in Markdown."""
    values = "; ".join(f"{name} = {spell(value)}" for name, value in changed.items())
    # As character references, a user's punctuation cannot be read as Markdown or HTML.
    values = re.sub(r"[^\w =,;.-]|_", lambda match: f"&#{ord(match[0])};", values)
    fate = "is folded away" if is_folded else "does not describe this run"
    return (
        f"> **Run with other parameters:** {values}. Tables, figures and computed sentences "
        f"come from this run. Any prose about the results at the default parameters {fate}."
    )
