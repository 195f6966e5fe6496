"""Keep the import paths of earlier releases working, for programs and for pickles."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType

#: Each old module, or module:name, and where it is now. A name is listed under the module
#: that its old module became.
MOVED = {
    "rse.auto": "rse.search.auto",
    "rse.base": "rse.estimator.base",
    "rse.batch.pages": "rse.publish.pages",
    "rse.cache": "rse.experiments.cache",
    "rse.cells": "rse.files.formats",
    "rse.cli": "rse.batch.cli",
    "rse.datasets": "rse.files.datasets",
    "rse.experiments.verdicts": "rse.legacy.verdicts",
    "rse.notebook": "rse.publish.show",
    "rse.optimisers": "rse.search.optimisers",
    "rse.plots.comparison": "rse.legacy.comparison_plots",
    "rse.preparation": "rse.files.preparation",
    "rse.reading": "rse.files.reading",
    "rse.rules": "rse.export.rules",
    "rse.scoring": "rse.search.scoring",
    "rse.storage": "rse.export.storage",
    "rse.sweeps": "rse.search.sweeps",
    "rse.tables": "rse.publish.tables",
    "rse.estimator.base:reweighted": "rse.legacy.functions:reweighted",
    "rse.experiments.nested:DEVELOPMENT": "rse.legacy.studies:DEVELOPMENT",
    "rse.experiments.nested:PLANNED": "rse.legacy.studies:PLANNED",
    "rse.experiments.side_studies:READINGS": "rse.legacy.studies:READINGS",
    "rse.experiments.side_studies:mean_progress": "rse.legacy.studies:mean_progress",
    "rse.experiments.side_studies:readings": "rse.legacy.studies:readings",
    "rse.experiments.side_studies:tree_shapes": "rse.legacy.studies:tree_shapes",
    "rse.experiments.your_data:held_out": "rse.legacy.functions:held_out",
    "rse.experiments.your_data:labelling_code": "rse.legacy.functions:labelling_code",
    "rse.forest:RSEForestClassifier": "rse.forest.bagging:RSEForestClassifier",
    "rse.search:METHODS": "rse.search.methods:METHODS",
    "rse.publish.pages:write_index": "rse.publish.book:write_index",
    "rse.publish.tables:to_latex": "rse.publish.latex:to_latex",
    "rse.related.plots:by_method": "rse.legacy.functions:by_method",
    "rse.related.plots:mark_settings": "rse.legacy.functions:mark_settings",
    "rse.search:RSESearchCV": "rse.search.estimator:RSESearchCV",
    "rse.search:STEPS": "rse.search.methods:STEPS",
    "rse.search:fixed_settings": "rse.legacy.functions:fixed_settings",
    "rse.search:grid": "rse.search.settings:grid",
    "rse.search.scoring:is_fast": "rse.legacy.functions:is_fast",
    "rse.search.sweeps:PARAMETERS": "rse.search.settings:PARAMETERS",
    "rse.search.sweeps:grid": "rse.search.settings:grid",
    "rse.splits:Node": "rse.splits:Subset",
}


class _Alias(SourceFileLoader):
    """Answers an old module's name with the new module itself."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(MOVED[self.name])


class _Forwarding(SourceFileLoader):
    """Loads a module as usual, and lets it find the names that have left it."""

    def exec_module(self, module: ModuleType) -> None:
        def forward(name: str) -> object:
            if (key := f"{self.name}:{name}") not in MOVED:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return resolve_name(MOVED[key])

        vars(module)["__getattr__"] = forward
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("rse."):
            return None
        if name in MOVED:
            return ModuleSpec(name, _Alias(name, __file__))
        if not any(old.startswith(f"{name}:") for old in MOVED):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = _Forwarding(name, spec.origin)
        return spec


def keep_old_paths() -> None:
    sys.meta_path.insert(0, _Finder)
