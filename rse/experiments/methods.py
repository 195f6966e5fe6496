"""The methods that a comparison takes: by name, from a user's file, or as objects."""

import copy
import hashlib
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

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
    for method in map(_checked, listed):
        if name_of(method) in named:
            raise ValueError(f"two methods are named {name_of(method)!r}; rename one")
        named[name_of(method)] = method
    return named


def _checked(method: object) -> Entrant:
    match method:
        case str() if method.lower() in _OUR_NAMES:
            return _OUR_NAMES[method.lower()]
        case str() if ":" in method:
            return _from_file(method)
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


def _from_file(spelt: str) -> Method:
    """The `Method` that "FILE.py:NAME" names."""
    file, _, variable = spelt.rpartition(":")
    path = Path(file).expanduser().resolve()
    if path.suffix != ".py" or not path.is_file():
        raise ValueError(f"there is no Python file {file!r} for the method {variable!r}")
    variables = vars(_run_file(path))
    if variable not in variables:
        defined = [name for name, value in variables.items() if isinstance(value, Method)]
        hint = f"its methods are {', '.join(defined)}" if defined else "it has no rse.Method"
        raise ValueError(f"{path.name} does not define {variable!r}; {hint}")
    method = variables[variable]
    if not isinstance(method, Method):
        raise ValueError(
            f"{variable} in {path.name} is a {type(method).__name__}, not a Method; make one, as "
            'in mine = rse.Method("its name", criterion=function)'
        )
    if method.name.lower() in _OUR_NAMES:
        raise ValueError(f"{variable} in {path.name} is named {method.name!r}, as one of ours is")
    # A function may be meant for two classes alone, or for more.
    if (fault := _fault_of(method, n_classes=2)) and _fault_of(method, n_classes=3):
        raise ValueError(f"{variable} in {path.name}: {fault}")
    method = copy.copy(method)
    object.__setattr__(method, "origin", f"{variables['__name__']}:{variable}")
    return method


def _fault_of(method: Method, n_classes: int) -> str:
    """What goes wrong when a method tries one setting on a tiny table, if anything does."""
    X = np.arange(24.0).reshape(-1, 1)
    y = np.arange(24) // 2 % n_classes
    search = RSESearchCV(method, cv=2, n_evaluations=1, max_depth=1, random_state=0, grower="plain")
    try:
        search.fit(X, y)
    except ValueError as error:
        return str(error)
    return ""


def _run_file(path: Path) -> ModuleType:
    """Run a file afresh, as a module that can import the files beside it."""
    source = path.read_bytes()
    checksum = hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    module = ModuleType(f"methods_{checksum}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f" at line {lines[-1]}" if lines else ""  # a SyntaxError gives its own
        raise ValueError(f"{path.name} failed{place}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    return module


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
    parameters = fitted.best_estimator_.get_params()
    return {name: value for name, value in parameters.items() if not callable(value)}


def with_setting(model: BaseEstimator, setting: dict[str, Any]) -> BaseEstimator:
    """The unfitted classifier that a model comes to, if its tuning chooses `setting`."""
    if isinstance(model, RSESearchCV):
        return RSETreeClassifier(**as_method(model.method).functions | setting)
    return clone(model.estimator).set_params(**setting) if setting else model
