"""The notebooks and their parameters. Everything is checked here, before any work starts."""

import ast
import json
import math
import sys
import warnings
from pathlib import Path
from typing import Any

from rse.batch import Refused
from rse.files.datasets import RESOURCES, dataset_names, load_dataset

NOTEBOOKS = RESOURCES / "notebooks"
LAST_OF_PAPER = 10
#: Parameters that the runner sets, and the option that controls each.
RESERVED = {"out": "--out", "n_jobs": "--jobs"}
_DATASETS = ("dataset", "datasets")
#: The least value of a numerical parameter, where it is not the usual 1 (0 for a float).
_LEAST = {"seed": 0, "folds": 2, "inner_folds": 2, "outer_folds": 2, "repeats": 2, "r": 1e-6}
_MOST = {"seed": 2**31 - 1}


def in_paper(notebook: Path) -> bool:
    return int(notebook.name[:2]) <= LAST_OF_PAPER


def is_own(notebook: Path) -> bool:
    """Whether this is a user's notebook, whatever its name."""
    return notebook.parent.resolve() != NOTEBOOKS.resolve()


def select(names: list[str], everything: bool = False) -> list[Path]:
    """Find notebooks by number, name or path. No names means the paper's, or all of them."""
    notebooks, chosen = sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb")), set()
    own: dict[str, Path] = {}
    for name in names:
        path = Path(name)
        if path.suffix.lower() == ".ipynb" and path.is_file() and is_own(path):
            if own.setdefault(path.stem, path.absolute()) != path.absolute():
                raise Refused(f"two notebooks are named {path.name}; run them one at a time")
            continue
        if path.parent.name not in ("", "notebooks") and not path.is_file():
            raise Refused(f"there is no notebook {name!r}")
        key = path.name.removesuffix(".ipynb").lower()
        found = {n for n in notebooks if key.zfill(2) == n.stem[:2] or key in (n.stem, n.stem[3:])}
        if not (found and key):
            valid = ", ".join(n.stem for n in notebooks)
            raise Refused(f"unknown notebook {name!r}; choose from {valid}, or a file")
        chosen |= found
    ours = [n for n in notebooks if everything or (n in chosen if names else in_paper(n))]
    return [*ours, *own.values()]


def _parameter_cells(notebook: Path) -> list[dict]:
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        return [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
    except (ValueError, KeyError, TypeError) as error:
        raise Refused(f"{notebook.name} is not a Jupyter notebook: {error!r}") from error


def tags(notebook: Path) -> set[str]:
    """The tags on a notebook's parameters cell."""
    return {tag for cell in _parameter_cells(notebook) for tag in cell["metadata"]["tags"]}


def defaults(notebook: Path) -> dict[str, Any]:
    """The names in a notebook's parameters cell, with their values where those are literals."""
    sources = ["".join(cell["source"]) for cell in _parameter_cells(notebook)]
    try:
        lines = ast.parse("\n".join(sources)).body
    except SyntaxError as error:
        raise Refused(f"the parameters cell of {notebook.name} is not Python: {error}") from error
    found = {}
    for line in lines:
        match line:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = _literal(value, otherwise=None)
    return found


def _literal(source: Any, otherwise: object) -> Any:
    try:
        return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError):
        return otherwise


def parse(notebooks: list[Path], given: list[tuple[str, str]]) -> dict[Path, dict[str, Any]]:
    """Give each notebook the values that it declares and that differ from its defaults."""
    declared = {notebook: defaults(notebook) for notebook in notebooks}
    valid = sorted({name for names in declared.values() for name in names} - set(RESERVED))
    changes = {}
    try:
        for name, text in given:
            if name in RESERVED:
                raise Refused(f"set {name} with {RESERVED[name]}, not with -p")
            if name not in valid:
                choices = ", ".join(valid) or "none"
                raise Refused(f"unknown parameter {name!r}; choose from {choices}")
            if name.endswith(_DATASETS):
                _check_files(text)
        for notebook, own in declared.items():
            ours = not is_own(notebook)  # we do not know what a user's parameters may be
            values = {
                name: _convert(name, text, own[name], ours) for name, text in given if name in own
            }
            changes[notebook] = {name: new for name, new in values.items() if new != own[name]}
            if changes[notebook] and ours:
                _check_together(own | values)
    except OSError as error:
        raise Refused(f"cannot read {error.filename!r}: {error.strerror}") from error
    except ValueError as error:
        raise Refused(" ".join(str(error).splitlines())) from error
    return changes


def _check_files(text: str) -> None:
    """Read each FILE:TARGET now, so that a bad file costs no work."""
    with warnings.catch_warnings(record=True) as notes:
        for name in set(dataset_names(text)) - set(dataset_names()):
            load_dataset(name)
    for note in notes:
        print(f"rse: {note.message}", file=sys.stderr)


def _check_together(values: dict[str, Any]) -> None:
    """Refuse values that are each in range, but that the model or a study cannot use."""
    from rse.checks import check_setting  # these load slowly, so other refusals come first
    from rse.experiments.methods import BASELINES
    from rse.search.methods import METHODS, as_method

    if "r" in values and "s" in values:
        check_setting(*(values.get(name, 0) for name in ("r", "s", "lam", "mu")))
    for name in values.get("more_methods", []):
        if name.lower() not in BASELINES and as_method(name).name in METHODS:
            raise Refused(f"more_methods takes others than the paper's five, not {name!r}")
    if (outer := values.get("outer_folds")) and (inner := values.get("inner_folds")):
        used = [name for key in values if key.endswith("datasets") for name in values[key]]
        for name in dataset_names(used or "all"):
            y = load_dataset(name)[1]
            rows = min(len(y), values.get("max_rows", len(y)))
            largest = y.value_counts(normalize=True).max() * rows
            if outer > largest or inner > largest * (1 - 1 / outer):
                raise Refused(f"{rows} rows of {name} are too few for {outer} by {inner} folds")


def _convert(name: str, text: str, default: Any, limited: bool) -> Any:
    """Read text as the type of the default. Numbers are `limited` to the ranges that ours have."""
    if name.endswith(_DATASETS):
        names = dataset_names(text)
        if name == "dataset" and len(names) > 1:
            raise Refused(f"dataset takes one name, not {text!r}")
        return names[0] if name == "dataset" else names
    if isinstance(default, list):
        first = default[0] if default else "" if limited else None
        return [_convert(name, item.strip(), first, limited) for item in text.split(",")]
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise Refused(f"{name} must be true or false, not {text!r}")
        return text.lower() == "true"
    if isinstance(default, int | float):
        whole = isinstance(default, int)
        least = _LEAST.get(name, int(whole)) if limited or name == "seed" else -math.inf
        most = _MOST.get(name, math.inf)
        try:
            value = type(default)(text)
        except ValueError:
            value = math.nan
        if not (least <= value <= most and value != math.inf):
            limits = f" of at least {least}" if most == math.inf else f" from {least} to {most}"
            limits *= least > -math.inf
            raise Refused(f"{name} must be a {'whole ' * whole}number{limits}, not {text!r}")
        return value
    if name == "path" and limited:
        if not Path(text).is_file():
            raise Refused(f"path {text!r} is not a file")
        return str(Path(text).absolute())  # the notebook runs in another folder
    return text if isinstance(default, str) else _literal(text, otherwise=text)
