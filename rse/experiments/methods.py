"""The methods that a comparison takes: by name, from a user's file, or as objects."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from rse.experiments import method_files
from rse.experiments.design import Study
from rse.search.estimator import RSESearchCV
from rse.search.folds import Folds
from rse.search.methods import BUILT_IN, METHODS, Method, as_method
from rse.tree import RSETreeClassifier

#: Methods that have a name here, though they are no `Method`.
BASELINES = ("majority", "gain ratio", "scikit-learn")
#: The 36 settings of "scikit-learn", the outside check.
PEER_GRID = {
    "criterion": ["gini", "entropy"],
    "max_depth": [2, 3, 5, 8, 12, None],
    "min_samples_leaf": [1, 5, 20],
}
#: A name, a `Method`, or (name, any scikit-learn classifier).
Entrant = str | Method | tuple[str, BaseEstimator]
_OUR_NAMES = {name.lower(): name for name in [*(each.name for each in BUILT_IN), *BASELINES]}


def name_of(method: Entrant) -> str:
    if isinstance(method, tuple):
        return method[0]
    return method if isinstance(method, str) else method.name


def by_name(methods: Entrant | Iterable[Entrant]) -> dict[str, Entrant]:
    """One method, a list of them or names with commas; each checked, and under its name."""
    match methods:
        case str():
            listed: Iterable = [name.strip() for name in methods.split(",")]
        case Method() | BaseEstimator() | (str(), BaseEstimator()):
            listed = [methods]
        case _:
            listed = methods
    named: dict[str, Entrant] = {}
    from_files = []
    for method in listed:
        if place := _place_of(method):
            from_files.append(method_files.load(place))
            method = from_files[-1].method
            if method.name.lower() in _OUR_NAMES:
                raise ValueError(f"{Path(place).name} is named {method.name!r}, as one of ours is")
        method = _checked(method)
        if name_of(method) in named:
            raise ValueError(f"two methods are named {name_of(method)!r}; rename one")
        named[name_of(method)] = method
    method_files.keep_late_imports(from_files)
    return named


def _place_of(method: object) -> str:
    """A method's "FILE.py:NAME", if it has one. One that was read before may have been edited."""
    if isinstance(method, Method) and method.origin:
        return method.origin.place
    return method if isinstance(method, str) and ":" in method else ""


def _checked(method: object) -> Entrant:
    match method:
        case str() if method.lower() in _OUR_NAMES:
            return _OUR_NAMES[method.lower()]
        case str():
            raise ValueError(
                f"unknown method {method!r}; choose from {', '.join(_OUR_NAMES.values())}, or name "
                "a Method in a file of yours, as FILE.py:NAME"
            )
        case Method():
            return method
        case (str(name), BaseEstimator() as classifier) if is_classifier(classifier):
            return name, classifier
    raise TypeError(f"a method is a name, a Method or (name, classifier), not {method!r}")


def load_methods(names: Entrant | Iterable[Entrant]) -> list[Entrant]:
    """The methods that a notebook's `more_methods` adds to the paper's five."""
    named = by_name(names or [])
    for name in named:
        if name in METHODS:
            raise ValueError(f"more_methods takes others than the paper's five, not {name!r}")
    return list(named.values())


def peer_search(folds: Folds | int, scoring: str | Callable = "accuracy") -> GridSearchCV:
    tree = DecisionTreeClassifier(random_state=0)
    return GridSearchCV(tree, PEER_GRID, cv=folds, scoring=scoring)


def model_of(method: Entrant, folds: Folds, study: Study, scoring: str | Callable) -> BaseEstimator:
    """The unfitted classifier that a method stands for. It tunes itself on `folds`."""
    match method:
        case "majority":
            return DummyClassifier()
        case "gain ratio":
            return RSETreeClassifier(criterion="gain_ratio", **study.limits)
        case "scikit-learn":
            return peer_search(folds, scoring)
        case (_, classifier):
            unset = [name for name, value in classifier.get_params().items() if value is None]
            seeds = {name: study.seed for name in unset if name.endswith("random_state")}
            return clone(classifier).set_params(**seeds)
    return RSESearchCV(
        method,
        cv=study.inner_folds if study.shuffle_folds else folds,  # "auto" repeats a number
        scoring=scoring,
        n_evaluations=study.evaluations,
        optimiser=study.optimiser,
        penalty_scale=study.penalty_scale,
        random_state=study.seed,
        **as_method(method).limits(study.limits),
    )


def setting_of(fitted: BaseEstimator) -> dict[str, Any]:
    """What a fitted model's tuning chose, in the form that `with_setting` takes."""
    if not isinstance(fitted, RSESearchCV):
        return getattr(fitted, "best_params_", {})
    # A user's functions are left out, or every result would bring back a copy of them.
    functions = [name for name, value in as_method(fitted.method).fixed.items() if callable(value)]
    parameters = fitted.best_estimator_.get_params(deep=False)
    return {name: value for name, value in parameters.items() if name not in functions}


def with_setting(model: BaseEstimator, setting: dict[str, Any]) -> BaseEstimator:
    """The unfitted classifier that a model comes to, if its tuning chooses `setting`."""
    if isinstance(model, RSESearchCV):
        return RSETreeClassifier(**as_method(model.method).fixed | setting)
    return clone(model.estimator).set_params(**setting) if setting else model
