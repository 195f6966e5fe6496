"""Save a fitted tree as versioned JSON, and load it back exactly."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from rse.base import BaseTree
from rse.encoding import Columns
from rse.export.rules import fitted_tree
from rse.forest.distilled import RSEDistilledTreeClassifier
from rse.nodes import Nodes
from rse.tree import RSETreeClassifier

FORMAT = "rse-tree"
VERSION = 3
_KINDS = {"grown": RSETreeClassifier, "distilled": RSEDistilledTreeClassifier}
_DTYPES = (
    dict.fromkeys(["left", "right", "feature", "n_rows", "counts"], np.int64)
    | dict.fromkeys(["threshold", "value", "impurity", "penalty"], np.float64)
    | dict.fromkeys(["categorical", "missing_left"], np.bool_)
)


def export_json(tree: BaseEstimator, path: str | Path | None = None) -> str:
    """Return a fitted tree as JSON, and write it to `path` if one is given.

    The levels of a column that no split uses are left out, since they may be people's names.
    A `teacher`, or a function passed as a parameter, is stored as the word "custom":
    the loaded tree predicts the same, but needs the real thing again to refit.

    Examples
    --------
    >>> import rse
    >>> tree = rse.RSETreeClassifier().fit([[1], [2], [3]], ["a", "a", "b"])
    >>> text = rse.export_json(tree, "tree.json")
    >>> text[:21]
    '{"format": "rse-tree"'
    """
    tree = fitted_tree(tree)
    columns = tree.columns_.without_unused(tree.tree_.feature)
    for name, levels, order in zip(columns.names, columns.levels, columns.order, strict=True):
        for level in levels or order or ():
            ends = [level.left, level.right] if isinstance(level, pd.Interval) else [level]
            if not all(isinstance(end, str | int | float | np.number) for end in ends):
                raise ValueError(
                    f"column {name!r} has the level {level!r}, which JSON cannot hold; "
                    "convert the column to text"
                )
    params = {
        name: "custom" if callable(value) or hasattr(value, "fit") else value
        for name, value in tree.get_params(deep=False).items()
    }
    if params.get("choose_split") is None:  # it is newer than this version of the format
        params.pop("choose_split", None)
    if isinstance(params["random_state"], np.random.RandomState):
        params["random_state"] = None
    if isinstance(params["class_weight"], dict):  # JSON would turn its keys into text
        params["class_weight"] = list(params["class_weight"].items())
    model = {
        "kind": "distilled" if isinstance(tree, RSEDistilledTreeClassifier) else "grown",
        "params": params,
        "columns": asdict(columns),
        "named": hasattr(tree, "feature_names_in_"),
        "classes": tree.classes_,
        "classes_dtype": tree.classes_.dtype.str,
        "nodes": asdict(tree.tree_),
        "read_options": getattr(tree, "read_options_", None),
    }
    model = _to_json(model)
    text = json.dumps(
        {"format": FORMAT, "version": VERSION, "sha256": _digest(model), "model": model}
    )
    if path is not None:
        Path(path).write_text(text + "\n", encoding="utf-8")
    return text


def load_json(path: str | Path) -> BaseTree:
    """Load a tree from the `path` that `export_json` wrote. Nothing in the file is run.

    Examples
    --------
    >>> import rse
    >>> tree = rse.RSETreeClassifier().fit([[1], [2], [3]], ["a", "a", "b"])
    >>> text = rse.export_json(tree, "tree.json")
    >>> rse.load_json("tree.json").predict([[9]]).tolist()
    ['b']
    """
    try:
        stored = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not JSON: {error}") from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f"{path} is not a tree saved by rse.export_json")
    version = stored.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"{path} has format version {version}, newer than {VERSION}; upgrade rse")
    if version not in (1, 2, VERSION) or stored.get("sha256") != _digest(stored.get("model")):
        raise ValueError(f"{path} is damaged: its version or its checksum is wrong")
    try:
        return _build(_from_json(stored["model"]))
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from error


def _build(model: dict[str, Any]) -> BaseTree:
    params = model["params"]
    if isinstance(params["class_weight"], list):
        params["class_weight"] = dict(params["class_weight"])
    tree = _KINDS[model.get("kind", "grown")](**params)
    tree._describe(Columns(**model["columns"]), np.array(model["classes"], model["classes_dtype"]))
    if model["named"]:
        tree.feature_names_in_ = np.array(tree.columns_.names, dtype=object)
    if model.get("read_options") is not None:
        tree.read_options_ = model["read_options"]
    stored = {name: values for name, values in model["nodes"].items() if values is not None}
    nodes = Nodes(**{name: np.array(values, _DTYPES[name]) for name, values in stored.items()})
    if not _is_tree(nodes, stored, tree):
        raise ValueError("its nodes do not form a tree")
    tree.tree_ = nodes
    return tree


def _is_tree(nodes: Nodes, arrays: Iterable[str], tree: BaseTree) -> bool:
    """The compiled descent checks no index, so the arrays must form a tree."""
    n = len(nodes)
    inner = np.flatnonzero(~nodes.is_leaf)
    shapes = dict.fromkeys(_DTYPES, (n,)) | dict.fromkeys(["value", "counts"], (n, tree.n_classes_))
    return bool(
        n > 0
        and all(getattr(nodes, name).shape == shapes[name] for name in arrays)
        and sorted([*nodes.left[inner], *nodes.right[inner]]) == list(range(1, n))
        and np.all((nodes.left[inner] == inner + 1) & (nodes.right[inner] > inner))
        and np.all((nodes.feature < tree.n_features_in_) & ((nodes.feature < 0) == nodes.is_leaf))
    )


def _digest(model: Any) -> str:
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()


def _to_json(value: Any) -> Any:
    """Plain JSON values, with a tagged object for each kind that JSON lacks."""
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [_to_json(item) for item in value]
    if isinstance(value, pd.Interval):
        return {"$interval": _to_json([value.left, value.right, value.closed])}
    if isinstance(value, float) and not np.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"{value!r}, a {type(value).__name__}, cannot be stored; convert it to text")


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "$interval" in value:
        return pd.Interval(*_from_json(value["$interval"]))
    if "$float" in value:
        return float(value["$float"])
    return {key: _from_json(item) for key, item in value.items()}
