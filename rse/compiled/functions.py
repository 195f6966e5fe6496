"""Compile a user's entropy, so that the walk can call it."""

import inspect
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import lru_cache, partial
from numbers import Real
from types import CodeType

import joblib
import numba
import numpy as np
from numba import types
from numba.core.ccallback import CFunc

from rse.criterion import name_of

_POINTER = types.CPointer(types.float64)
# numba cannot pass arguments by names that are known only now, except in source.
_CALLER = """
def caller(counts, n, params):
    try:
        return float(function(carray(counts, n).copy(), {arguments}))
    except Exception:
        return nan
"""


class SlowCriterionWarning(UserWarning):
    """A user's entropy could not be compiled, so the plain grower calls it."""


def compile_entropy(entropy: Callable) -> CFunc | None:
    """A C function of the counts and the values of the `partial`'s keywords, or None."""
    function, keywords = entropy, {}
    if isinstance(entropy, partial) and not entropy.args:
        function, keywords = entropy.func, entropy.keywords
    function = getattr(function, "py_func", function)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return None
    if not inspect.isfunction(function):
        return _refuse(name_of(function), "it is not a plain Python function")
    if other := [name for name, value in keywords.items() if not isinstance(value, Real)]:
        return _refuse(name_of(function), f"its parameter {other[0]} is not a number")
    return _compile(function, _arguments(keywords), _constants(function))


def _arguments(keywords: Mapping[str, object]) -> str:
    def cast(value: object) -> str:
        return {"b": "bool", "i": "int", "u": "int"}.get(np.asarray(value).dtype.kind, "float")

    return ", ".join(f"{n}={cast(v)}(params[{i}])" for i, (n, v) in enumerate(keywords.items()))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _constants(function: Callable) -> tuple:
    """What numba would freeze into the function. If it changes, we must compile again."""
    names = sorted(set(_names(function.__code__)))
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__.get(name) for name in names]
    values += [vars(m).get(name) for m in values if inspect.ismodule(m) for name in names]
    values += [function.__code__, function.__defaults__]
    data = (np.ndarray, np.generic, Real, str, tuple)
    values = [joblib.hash(v) if isinstance(v, data) else v for v in values]
    return tuple(v for v in values if isinstance(v, Hashable))  # numba refuses lists and dicts


@lru_cache(256)
def _compile(function: Callable, arguments: str, constants: tuple) -> CFunc | None:
    jitted = numba.njit(function, error_model="numpy", boundscheck=True)
    scope: dict = {"function": jitted, "carray": numba.carray, "nan": np.nan}
    exec(_CALLER.format(arguments=arguments), scope)
    try:
        with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
            return numba.cfunc(types.float64(_POINTER, types.intp, _POINTER))(scope["caller"])
    except Exception as error:  # numba has many ways to say that it does not support something
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        cause = [line for line in lines if not line.startswith("Failed in")][:2]
        return _refuse(name_of(function), " ".join(cause).split(' File "')[0])


@lru_cache(256)  # so that a search or a forest says it once
def _refuse(name: str, cause: str) -> None:
    warnings.warn(
        f"the criterion {name} runs in the plain grower, which is far slower, because numba "
        f"cannot compile it: {cause}",
        SlowCriterionWarning,
        stacklevel=2,
    )
