"""Tune one method on one split of one dataset, score it, and grow its trees again on demand."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.metrics import confusion_matrix

from rse import custom
from rse.base import TableClassifier
from rse.encoding import Table, take_rows
from rse.experiments.design import Study, divide, small_classes_allowed, study_rows
from rse.experiments.methods import Entrant, model_of, name_of, setting_of, with_setting
from rse.experiments.metrics import TAKEN, measure
from rse.files.datasets import Dataset
from rse.search.estimator import RSESearchCV
from rse.search.fast_scores import balanced_accuracy_of
from rse.search.folds import Folds
from rse.search.methods import DEFAULT_LIMITS
from rse.search.scorers import undefined_score
from rse.tree import RSETreeClassifier

SETTING = ["r", "s", "lam", "mu"]


@dataclass(frozen=True, eq=False)
class Trees:
    """What gave a score: a `classifier` with its chosen setting, and the `folds` that tested it."""

    classifier: BaseEstimator
    X: Table = field(repr=False)
    y: np.ndarray = field(repr=False)
    folds: Folds = field(repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """pickle would only name a function, and another process cannot import a method's file."""
        return vars(self) | {"classifier": cloudpickle.dumps(self.classifier)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state["classifier"], bytes):  # up to release 2.0.0 it was not
            state["classifier"] = cloudpickle.loads(state["classifier"])
        vars(self).update(state)

    def fitted(self, **changes: Any) -> Iterator[tuple[BaseEstimator, Table, np.ndarray]]:
        """For each fold, the classifier fitted to its training rows, and its test rows."""
        for train, test in self.folds:
            classifier = clone(self.classifier).set_params(**changes)
            classifier.fit(take_rows(self.X, train), self.y[train])
            yield classifier, take_rows(self.X, test), self.y[test]

    @small_classes_allowed()
    def confusion(self) -> pd.DataFrame:
        """The test rows of all the folds, counted by true class and predicted class."""
        classes = np.unique(self.y)
        matrices = [
            confusion_matrix(y, classifier.predict(X), labels=classes)
            for classifier, X, y in self.fitted()
        ]
        return pd.DataFrame(sum(matrices), pd.Index(classes, name="true"), classes)

    @small_classes_allowed()
    def by_depth(self, deepest: int) -> pd.Series:
        """The mean accuracy under each limit on depth, with the rest of the setting unchanged."""
        depths = pd.RangeIndex(1, deepest + 1, name="max_depth")
        tree = self.classifier
        if "max_depth" not in tree.get_params():
            return pd.Series(self._accuracy(), depths)
        if _grows_downwards(tree):
            curves = [_cut_back(*fold, depths) for fold in self.fitted(max_depth=deepest)]
            return pd.Series(np.mean(curves, axis=0), depths)
        return pd.Series([self._accuracy(max_depth=depth) for depth in depths], depths)

    def _accuracy(self, **changes: Any) -> float:
        return float(np.mean([np.mean(c.predict(X) == y) for c, X, y in self.fitted(**changes)]))


def _grows_downwards(tree: BaseEstimator) -> bool:
    """Whether a lower limit on depth gives the top of the same tree, so that one fit will do."""
    if not isinstance(tree, RSETreeClassifier):
        return False
    is_pruned = tree.ccp_alpha or tree.max_leaf_nodes
    is_random = tree.max_features or tree.tie_break == "random"
    return not (is_pruned or is_random)


def _cut_back(tree: RSETreeClassifier, X: Table, y: np.ndarray, depths: pd.Index) -> list[float]:
    """The tree's accuracy when it is cut off at each depth."""
    nodes = tree.tree_
    reached = tree.apply(X)
    scores = []
    for depth in depths[::-1]:
        reached = np.where(nodes.depth[reached] > depth, nodes.parent[reached], reached)
        scores.append(np.mean(tree.classes_[nodes.majority[reached]] == y))
    return scores[::-1]


class Trial:
    """One method on one split: its unfitted `model`, and the rows that tune and test it."""

    def __init__(
        self,
        data: Dataset,
        method: Entrant,
        protocol: str,
        repeat: int,
        study: Study,
        scoring: str | Callable,
    ) -> None:
        rows = study_rows(data, study)
        self.train, self.test, self.study = divide(rows, protocol, repeat, study)
        self.tuning = rows.take(self.train)
        self.folds = self.tuning.folds(study.inner_folds, self.study)
        self.scoring = scoring
        self.model = model_of(method, self.folds, self.study, scoring)
        self.X = rows.X if _takes_levels(self.model) else pd.get_dummies(rows.X).to_numpy(float)
        self.y = rows.y

    def trees(self, setting: dict[str, Any]) -> Trees:
        """With no test rows, a score is that of the folds which tuned it."""
        folds = [(self.train, self.test)] if len(self.test) else self.folds
        return Trees(with_setting(self.model, setting), self.X, self.y, folds)

    def run(self, metrics: Mapping) -> dict[str, Any]:
        model = self._tuned()
        row = {"accuracy": np.nan, "tuning": getattr(model, "best_score_", np.nan)}
        if len(self.test):
            row |= self._on_test_rows(model, metrics)
        elif isinstance(model, RSESearchCV):
            row |= self._from_the_search(model, metrics)
        else:
            wanted = {"tuning": self.scoring, **metrics}
            row |= _cross_validated(self.trees(setting_of(model)), wanted)
        return row | _size(model) | _parameters(model, metrics) | {"setting": setting_of(model)}

    def _tuned(self) -> BaseEstimator:
        X = take_rows(self.X, self.train)
        if isinstance(self.model, RSESearchCV):
            return self.model.fit(X, self.tuning.y, groups=self.tuning.groups)
        with warnings.catch_warnings():
            # scikit-learn's searches only warn of this, and then take their first setting.
            warnings.filterwarnings("ignore", "Scoring failed|One or more of the test scores")
            model = clone(self.model).fit(X, self.tuning.y)
        if np.isnan(getattr(model, "best_score_", 0.0)):
            raise undefined_score(self.tuning.y, len(self.folds))
        return model

    def _on_test_rows(self, model: BaseEstimator, metrics: Mapping) -> dict[str, Any]:
        X = take_rows(self.X, self.test)
        y = self.y[self.test]
        predicted = model.predict(X)
        scores, undefined = measure(metrics, model, X, y)
        return {
            "accuracy": np.mean(predicted == y),
            "balanced accuracy": balanced_accuracy_of(y, predicted),
            **scores,
            "undefined": undefined,
        }

    def _from_the_search(self, search: RSESearchCV, metrics: Mapping) -> dict[str, Any]:
        results = search.cv_results_
        by_fold = np.array([results[f"split{i}_test_score"] for i in range(search.n_splits_)])
        tried = pd.DataFrame(map(_as_cells, results["params"]))
        tried["accuracy" if self.scoring == "accuracy" else "tuning"] = results["mean_test_score"]
        row = {
            "accuracy": search.best_score_,
            "std": by_fold[:, search.best_index_].std(ddof=1),
            "tried": tried,
            "history": search.history_,
        }
        if metrics or self.scoring != "accuracy":
            folds = list(self.folds)
            for more in range(1, search.n_splits_ // len(self.folds)):  # "auto" repeats its folds
                shuffled = replace(self.study, seed=self.study.seed + more)
                folds += self.tuning.folds(len(self.folds), shuffled)
            row |= _cross_validated(replace(self.trees(setting_of(search)), folds=folds), metrics)
        return row


def trial(
    data: Dataset,
    method: Entrant,
    protocol: str,
    repeat: int,
    study: Study,
    scoring: str | Callable = "accuracy",
    metrics: Mapping | None = None,
) -> dict[str, Any]:
    """One row of `compare`'s results."""
    try:
        with small_classes_allowed():
            return Trial(data, method, protocol, repeat, study, scoring).run(metrics or {})
    except Exception as error:
        place = f"{name_of(method)} failed on {data.name}"
        if len(error.args) == 1:  # the error keeps its type, which callers may catch
            error.args = (f"{place}: {error}",)
        else:
            error.add_note(place)
        raise


def _takes_levels(model: BaseEstimator) -> bool:
    parts = [model, *model.get_params().values()]
    return any(isinstance(part, TableClassifier | ColumnTransformer) for part in parts)


def _cross_validated(trees: Trees, metrics: Mapping) -> dict[str, Any]:
    """The mean of the accuracy and of each metric over the folds, and the accuracy's `std`."""
    rows = []
    undefined: dict[str, str] = {}
    for fold in trees.fitted():
        scores, reasons = measure({"accuracy": "accuracy", **metrics}, *fold)
        rows.append(scores)
        undefined |= reasons
    if "accuracy" in undefined:
        raise ValueError(undefined["accuracy"])
    table = pd.DataFrame(rows)
    return {**table.mean(skipna=False), "std": table.accuracy.std(), "undefined": undefined}


def _size(model: BaseEstimator) -> dict[str, int]:
    tree = getattr(model, "best_estimator_", model)
    if hasattr(tree, "get_n_leaves"):
        return {"leaves": int(tree.get_n_leaves()), "depth": int(tree.get_depth())}
    return {"leaves": 1, "depth": 0} if isinstance(tree, DummyClassifier) else {}


def _parameters(model: BaseEstimator, metrics: Mapping) -> dict[str, Any]:
    """The setting of the tree that was scored, and how many settings its search tried."""
    tree = getattr(model, "best_estimator_", model)
    chosen: dict[str, Any] = {}
    if isinstance(tree, RSETreeClassifier) and tree.criterion == "rs" and not tree.choose_split:
        chosen |= {name: getattr(tree, name) for name in SETTING}
    chosen |= {name: getattr(tree, name) for name in DEFAULT_LIMITS if hasattr(tree, name)}
    chosen |= _as_cells(getattr(model, "best_params_", {}))
    taken = {*TAKEN, *metrics}
    row = {f"param_{name}" if name in taken else name: value for name, value in chosen.items()}
    if hasattr(model, "cv_results_"):
        row["evaluations"] = len(model.cv_results_["params"])
    return row


def _as_cells(setting: dict[str, Any]) -> dict[str, Any]:
    """A setting for a table: a function by its name, and a dict or the like as text."""
    return {
        name: value if value is None or np.isscalar(value) else custom.name_of(value)
        for name, value in setting.items()
    }
