"""Decision trees with two-term RS-entropy (Mao, Shi and Shi, 2025)."""

from importlib import import_module
from typing import Any

__version__ = "3.0.0"

# Names load on first use, so that fitting a tree does not wait for the plotting libraries.
_EXPORTS = {
    "entropy": ["rs_entropy", "shannon", "renyi", "tsallis", "type_r", "gini"],
    "criterion": ["TwoTerm"],
    "scores": ["split_scores"],
    "encoding": ["Sample"],
    "growth": ["grow"],
    "tree": ["RSETreeClassifier"],
    "search.sweeps": ["sweep"],
    "search.methods": ["Method"],
    "search.estimator": ["RSESearchCV"],
    "forest.bagging": ["RSEForestClassifier"],
    "forest.distilled": ["RSEDistilledTreeClassifier"],
    "export.scikit": ["to_sklearn", "encode_for_sklearn"],
    "export.rules": ["export_text", "export_rules"],
    "export.storage": ["export_json", "load_json"],
    "files.datasets": ["load_dataset", "dataset_names", "paper_values"],
    "experiments.comparison": ["compare"],
    "files.reading": ["read_table"],
    "publish.journal": ["journal_table"],
    "plots.tree": ["plot_tree"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rse' has no attribute {name!r}")
    return getattr(import_module(f"rse.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
