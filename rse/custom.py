"""Take a user's function: its kind, its parameters and its errors.

A function has one of four roles, named as the tree's arguments are: "criterion", "penalty",
"spread" or "choose_split". Its first arguments are data, and any others are its parameters.
"""

import inspect
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

#: The data that a function in each role gets. A criterion may take `CHILDREN` instead.
DATA = {
    "criterion": ("counts",),
    "penalty": ("x", "y", "weight"),
    "spread": ("x", "weight"),
    "choose_split": ("node",),
}
CHILDREN = ("left", "right")
_HOW_TO_SCORE_A_SPLIT = "A score of a whole split must name its first two arguments left and right"


def name_of(function: object) -> str:
    function = getattr(function, "func", function)  # that of a partial
    return getattr(function, "__name__", repr(function))


def _arguments(function: object) -> list[inspect.Parameter]:
    if not callable(function):
        return []
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-in functions have no signature
        return []


def scores_a_split(criterion: object) -> bool:
    """Whether a criterion scores both children of a split together, and not one node."""
    names = tuple(argument.name for argument in _arguments(criterion)[:2])
    if names == ("l", "r"):  # it would run as an entropy, and be given the tree's r
        raise ValueError(
            f"the criterion {name_of(criterion)} takes (l, r). {_HOW_TO_SCORE_A_SPLIT}"
        )
    return names == CHILDREN


def data_of(function: object, role: str) -> tuple[str, ...]:
    """The names of the arrays that the function gets."""
    if role == "criterion" and scores_a_split(function):
        return CHILDREN
    return DATA[role]


def own_parameters(**functions: object) -> dict[str, object]:
    """The parameters of functions, with their defaults. Each function is given by its role."""
    defaults = {}
    for role, function in functions.items():
        for argument in _arguments(function)[len(data_of(function, role)) :]:
            if argument.kind in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY):
                defaults[argument.name] = argument.default
    return defaults


def values_in(column: np.ndarray) -> list:
    """A parameter's values in a table of settings, where an empty cell stands for None."""
    values = column.astype(object)
    values[pd.isna(column)] = None
    return values.tolist()


def bind(
    functions: Mapping[str, Callable], params: Mapping, setting: Mapping[str, float]
) -> dict[str, Callable]:
    """The function in each role, given those of `params` that it names.

    `setting` holds the tree's r, s, lam and mu. A parameter of such a name takes that value only
    if it has no other, in `params` or as a default.
    """
    known = own_parameters(**functions)
    if unknown := [name for name in params if name not in known]:
        raise ValueError(f"criterion_params has {unknown}; the functions take {list(known)}")
    bound: dict[str, Callable] = {}
    for role, function in functions.items():
        values = {}
        for name, default in own_parameters(**{role: function}).items():
            if name in params:
                values[name] = params[name]
            elif default is inspect.Parameter.empty:
                if name not in setting:
                    raise ValueError(_needs_a_value(function, role, name))
                values[name] = setting[name]
        bound[role] = partial(function, **values)
        if role in ("penalty", "choose_split"):
            _check_weights(bound[role], role, setting)
    return bound


def _needs_a_value(function: Callable, role: str, name: str) -> str:
    message = f"the parameter {name!r} needs a value in criterion_params"
    if role == "criterion" and _arguments(function)[1].name == name:
        return f"{message}. {_HOW_TO_SCORE_A_SPLIT}"
    return message


def _check_weights(function: Callable, role: str, setting: Mapping[str, float]) -> None:
    """Refuse a λ or μ that would do nothing, since a function replaces the term that they weigh."""
    received = own_parameters(**{role: function})
    for name in ("lam", "mu"):
        if setting[name] not in (0, received.get(name, 0)):
            raise ValueError(
                f"{name} weighs the paper's second term, which {role} replaces; leave it at "
                f"0, or give {name_of(function)} a parameter of that name with no other value"
            )


def call(function: Callable, role: str, /, **data: np.ndarray) -> float:
    """The function's value, or an error that says what it failed on.

    A criterion may give `np.inf`, which means that the split is not allowed.
    """
    copies = [array.copy() for array in data.values()]  # it may change its arguments
    try:
        value = np.asarray(function(*copies), dtype=float).item()
        forbids_the_split = role == "criterion" and value == np.inf
        if not (np.isfinite(value) or forbids_the_split):
            raise ArithmeticError(f"it gave {value}")
    except Exception as error:
        raise ValueError(
            f"the {role} {name_of(function)} must return one finite number, but failed on "
            f"{describe_call(function, data)}: {error}{line_of(error)}"
        ) from error
    return value


def line_of(error: Exception) -> str:
    """Where in the user's code an error arose, in brackets, if it did."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if not (is_installed(file) or file.is_relative_to(Path(__file__).parent)):
            return f" (line {frame.lineno}, in {frame.name})"
    return ""


def is_installed(file: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(file.parts))


def weighted_spread(spread: Callable, x: np.ndarray, weight: np.ndarray) -> float:
    """The spread of the values that have weight, which it gets in rising order.

    Equal values have none. Asking the function would leave its rounding to break ties.
    """
    order = np.argsort(x, kind="stable")
    order = order[weight[order] > 0]
    if len(order) == 0 or x[order[0]] == x[order[-1]]:
        return 0.0
    return call(spread, "spread", x=x[order], weight=weight[order])


def describe_call(function: Callable, data: Mapping[str, np.ndarray]) -> str:
    """The arguments of one call, in words."""
    arguments = {name: array[:20].tolist() for name, array in data.items()}
    arguments |= getattr(function, "keywords", {})
    return ", ".join(f"{name} = {value}" for name, value in arguments.items())
