"""Compile a user's criterion for the compiled grower, and check that its answers do not change.

numba is not Python: it freezes the values of globals, and its integers are a machine's, so that
2 ** -1 is 0. A compiled function is therefore used only where it gives Python's answers.
"""

import inspect
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import lru_cache, partial
from numbers import Real
from threading import Lock
from types import CodeType

import joblib
import numba
import numpy as np
from numba import types

from rse.compiled.twins import TWINS
from rse.criterion import TwoTerm, name_of, own_parameters
from rse.encoding import Sample

_POINTER = types.CPointer(types.float64)
# The parameters' names are known only at run time, so the call must be written as source.
_CALLER = """
def caller(pointer, n, params):
    counts = carray(pointer, n)
    try:
        return float(function({arguments}))
    except Exception:
        return nan
"""
#: A probe is a made-up vector of counts. The first setting is checked on all, and others on a few.
_N_PROBES, _PER_SETTING = 12, 2
_COMPILING = Lock()


class SlowCriterionWarning(UserWarning):
    """A user's criterion could not be compiled faithfully, so the plain grower calls it."""


class Caller:
    """Compiles to `double f(double *counts, intp n, double *params)`, or says why not: `fault`."""

    def __init__(self, function: Callable, arguments: str) -> None:
        self.function, self.arguments, self.fault = function, arguments, ""
        self.compile()

    def __reduce__(self) -> tuple:
        return _caller, (self.function, self.arguments)  # machine code cannot be sent to a worker

    def compile(self) -> None:
        jitted = numba.njit(self.function, error_model="numpy", boundscheck=True)
        scope: dict = {"function": jitted, "carray": numba.carray, "nan": np.nan}
        exec(_CALLER.format(arguments=self.arguments), scope)
        signature = types.float64(_POINTER, types.intp, _POINTER)
        try:
            with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
                self.code = numba.cfunc(signature)(scope["caller"])
        except Exception as error:  # numba has many ways to say that it does not support something
            lines = [line.strip() for line in str(error).splitlines() if line.strip()]
            cause = " ".join([line for line in lines if not line.startswith("Failed in")][:2])
            self.fault = "numba cannot compile it: " + cause.split(' File "')[0]


def trusted_caller(
    measure: TwoTerm, sample: Sample, values: Mapping[str, np.ndarray]
) -> Caller | None:
    """The criterion, compiled and checked at each row of `values`. Otherwise None, and a warning.

    `values` has a column for each keyword of the `partial` that `measure` holds.
    """
    function = measure.entropy
    if isinstance(function, partial) and not function.args:
        function = function.func
    name, function = name_of(function), getattr(function, "py_func", function)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return None
    if not inspect.isfunction(function):
        return _refuse(name, "numba cannot compile it: it is not a plain Python function")
    if other := [key for key, column in values.items() if column.dtype.kind not in "biuf"]:
        return _refuse(name, f"numba cannot compile it: its parameter {other[0]} is not a number")
    function = TWINS.get(function, function)
    # Try integers as floats first, which act more like Python's. An index needs a real integer.
    for arguments in dict.fromkeys(_arguments(measure, values, kind) for kind in ("float", "int")):
        with _COMPILING:
            caller = _caller(function, arguments)
            if not caller.fault and _difference(caller, measure, sample, values):
                caller.compile()  # something that it reads may have changed since
                caller.fault = caller.fault or _difference(caller, measure, sample, values)
        if not caller.fault:
            return caller
    return _refuse(name, caller.fault)


def _arguments(measure: TwoTerm, values: Mapping[str, np.ndarray], integer: str) -> str:
    """The source of the function's arguments, with its integers cast to the type `integer`."""
    casts = {"b": "bool", "i": integer, "u": integer, "f": "float"}
    listed = ["counts[: n // 2], counts[n // 2 :]" if measure.of_split else "counts"]
    for i, (name, column) in enumerate(values.items()):
        listed.append(f"{name}={casts[column.dtype.kind]}(params[{i}])")
    for name, default in own_parameters(measure.entropy, 1).items():
        if name not in values and type(default) is int:
            listed.append(f"{name}={integer}({default})")
    return ", ".join(listed)


def _probes(measure: TwoTerm, sample: Sample) -> list[np.ndarray]:
    """Counts like this sample's: from all its weight down to a few rows', some with zeros."""
    rng, total = np.random.default_rng(0), sample.counts()
    shares = np.geomspace(1, 2 / len(sample.y), _N_PROBES)[:, None, None]
    counts = total * shares * rng.random((_N_PROBES, 1 + measure.of_split, len(total)))
    counts = np.ceil(counts) if (sample.weight % 1 == 0).all() else counts
    counts[1::2, 0, total.argmin()] *= np.count_nonzero(total) == 1
    return list(counts.reshape(_N_PROBES, -1))


def _difference(
    caller: Caller, measure: TwoTerm, sample: Sample, values: Mapping[str, np.ndarray]
) -> str:
    """Where the compiled function and Python's disagree, in words; or "" if they do not."""
    probes, pointer = _probes(measure, sample), np.ctypeslib.as_ctypes
    rows = dict.fromkeys(zip(*(column.tolist() for column in values.values()), strict=True))
    for i, row in enumerate(rows or [()]):
        setting, params = dict(zip(values, row, strict=True)), pointer(np.array([*row, 0.0]))
        scale = 0.0
        for j in range(_PER_SETTING * i, _PER_SETTING * (i + 1)) if i else range(_N_PROBES):
            counts = probes[j % _N_PROBES]
            ours = caller.code.ctypes(pointer(counts.copy()), len(counts), params)
            try:
                with np.errstate(all="ignore"):
                    theirs = measure.call(counts, **setting)
            except ValueError:  # this is not a fault, as the grower may never meet these counts
                theirs = np.nan
            scale = max(scale, abs(theirs))
            if not abs(ours - theirs) <= 1e-8 * scale and np.isfinite([ours, theirs]).any():
                return (
                    f"compiled, it gives {ours:.9g} where Python gives {theirs:.9g}, on counts = "
                    f"{counts[:20].tolist()}" + f" with {setting}" * bool(setting)
                )
    return ""


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _constants(function: Callable) -> tuple:
    """What numba would freeze into the function. If it changes, we must compile again."""
    names = sorted(set(_names(function.__code__)))
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__.get(name) for name in names]
    opened = set()
    for value in values:  # the list grows as we go, so that it reaches package.module.name
        if inspect.ismodule(value) and value not in opened:
            opened.add(value)
            values += [vars(value).get(name) for name in names]
    values += [function.__code__, function.__defaults__]
    data = (np.ndarray, np.generic, Real, str, tuple)
    values = [joblib.hash(v) if isinstance(v, data) else v for v in values]
    return tuple(v for v in values if isinstance(v, Hashable))  # numba refuses lists and dicts


def _caller(function: Callable, arguments: str) -> Caller:
    return _cached_caller(function, arguments, _constants(function))


@lru_cache(256)
def _cached_caller(function: Callable, arguments: str, constants: tuple) -> Caller:
    return Caller(function, arguments)


@lru_cache(256)  # so that a search or a forest says it once
def _refuse(name: str, cause: str) -> None:
    warnings.warn(
        f"the criterion {name} runs in the plain grower, which is far slower, because {cause}",
        SlowCriterionWarning,
        stacklevel=2,
    )
