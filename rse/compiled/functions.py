"""Get a user's function ready for a walk, and check afterwards that it gave Python's answers.

numba is not Python: it freezes the values of globals, its integers overflow, and it raises fewer
errors. README.md, beside this file, tells how each is met.
"""

import ctypes
import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rse import custom
from rse.compiled import cfuncs
from rse.compiled.buffers import Calls

Table = Mapping[str, np.ndarray]
#: In a table of settings, the parameters of a user's function are named with this prefix.
OWN = "own "
#: A compiled value may differ from Python's by this share of itself,
RELATIVE_TOLERANCE = 1e-8
#: and by this much more, since a difference such as 1 - Σ p² keeps the rounding of its parts.
ABSOLUTE_TOLERANCE = 1e-11
#: What a compiled function's parameter may be.
_SIMPLE = Real | np.bool_ | None
_POINTER = ctypes.POINTER(ctypes.c_double)


class SlowCriterionWarning(UserWarning):
    """A user's function could not be compiled faithfully, so the plain grower calls it."""


class NotCompiled(Exception):
    """Tells whoever asked for a walk to use the plain grower instead, and why."""

    def warn(self) -> None:
        _warn_once(str(self))


@cache  # so that a search or a forest says it once
def _warn_once(message: str) -> None:
    warnings.warn(message, SlowCriterionWarning, stacklevel=2)


class _Call(NamedTuple):
    """One call of the compiled function."""

    arrays: Sequence[np.ndarray]
    row: int  # of its parameters
    value: float


class CompiledFunction:
    """A user's criterion or spread, or None, at each setting of a table.

    Attributes
    ----------
    address : that of its machine code, or 0
    params : a row for each different setting of its parameters: which call to make, then those
    row_of : each setting's row
    """

    def __init__(self, function: Callable | None, role: str, table: Table) -> None:
        self.address = 0
        self.row_of = np.zeros(len(table["r"]), int)
        if function is None:
            return
        self.function = function
        self.role = role
        self.array_names = custom.data_of(function, role)
        try:
            self.rows = self._distinct_rows(table)
            # Floats are safer, as they neither overflow nor round 2 ** -1. An index needs more.
            self.outcome = self._compile(keep_integers=False)
            if self.outcome.cfunc is None:
                self.outcome = self._compile(keep_integers=True)
        except Exception as error:  # whatever the function holds, the plain grower can call it
            raise self._refusal(cfuncs.fault_of(error)) from error
        if self.outcome.cfunc is None:
            raise self._refusal(self.outcome.fault)
        self.address = self.outcome.cfunc.address

    def check_sample(self, calls: Calls) -> None:
        """Repeat in Python the calls that a walk sampled."""
        if not self.address:
            return
        sample = []
        for stratum in np.flatnonzero(calls.sample["n_calls"]):
            call = calls.sample[stratum]
            arrays = calls.sample_arrays[stratum, : len(self.array_names), : call["length"]]
            sample.append(_Call(list(arrays), call["row"], call["value"]))
        self._compare(sample)

    def check(self, arguments: Iterable[Sequence[np.ndarray]]) -> None:
        """Call both forms of the function on each of these, at its first row of parameters."""
        self._compare([_Call(arrays, 0, self._compiled_value(arrays)) for arrays in arguments])

    def _compiled_value(self, arrays: Sequence[np.ndarray]) -> float:
        first, second = arrays[0].copy(), arrays[-1].copy()
        return self.outcome.cfunc.ctypes(
            first.ctypes.data_as(_POINTER),
            second.ctypes.data_as(_POINTER),
            len(first),
            self.params.ctypes.data_as(_POINTER),
        )

    def _compare(self, calls: list[_Call]) -> None:
        """Raise `NotCompiled` if Python gives another value for any of these calls.

        If the function fails in Python too, that is the user's error, and is raised as such.
        """
        in_python = [self._in_python(call) for call in calls]
        with np.errstate(all="ignore"):
            expected = np.array([custom.call(f, self.role, **data) for f, data in in_python])
        # A function whose values are all tiny must not hide behind the absolute tolerance.
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        slack = ABSOLUTE_TOLERANCE * min(largest, 1)
        agree = np.isclose([call.value for call in calls], expected, RELATIVE_TOLERANCE, slack)
        if agree.all():
            return
        i = agree.argmin()
        # Later faults repeat the words of the first, so that the user is warned once.
        self.outcome.fault = self.outcome.fault or (
            f"compiled, it gives {calls[i].value:.9g} where Python gives {expected[i]:.9g}, "
            f"on {custom.describe_call(*in_python[i])}"
        )
        raise self._refusal(self.outcome.fault)

    def _in_python(self, call: _Call) -> tuple[Callable, dict[str, np.ndarray]]:
        """The user's function with a call's parameters, and the call's arrays by name."""
        function = partial(self.function, **self.rows[call.row])
        return function, dict(zip(self.array_names, call.arrays, strict=True))

    def _distinct_rows(self, table: Table) -> list[dict[str, Any]]:
        """Its parameters at each different setting: the table's, or else its own fixed values."""
        # Defaults are passed too, since numba overlooks those of keyword-only parameters.
        defaults = custom.own_parameters(**{self.role: self.function})
        fixed = {name: value for name, value in defaults.items() if isinstance(value, _SIMPLE)}
        fixed |= getattr(self.function, "keywords", {})
        columns = {}
        for name, value in fixed.items():
            if OWN + name in table:
                columns[name] = custom.values_in(table[OWN + name])
            else:
                columns[name] = [value] * len(self.row_of)
            if not all(isinstance(each, _SIMPLE) for each in columns[name]):
                raise TypeError(f"its parameter {name} is not a number")
        if not columns:
            return [{}]
        numbers: dict[tuple, int] = {}
        for i, values in enumerate(zip(*columns.values(), strict=True)):
            self.row_of[i] = numbers.setdefault(values, len(numbers))
        return [dict(zip(columns, values, strict=True)) for values in numbers]

    def _compile(self, keep_integers: bool) -> cfuncs.Outcome:
        """Compile a call for each combination of its parameters' types, and pack their values."""
        sources = [self._arguments(row, keep_integers) for row in self.rows]
        branches = sorted(set(sources))
        self.params = np.empty((len(self.rows), 1 + len(self.rows[0])))
        self.params[:, 0] = [branches.index(source) for source in sources]
        self.params[:, 1:] = [[value or 0 for value in row.values()] for row in self.rows]
        return cfuncs.compile_calls(self._bare(), branches)

    def _arguments(self, row: dict[str, Any], keep_integers: bool) -> str:
        """The source of one call's arguments, which turns each of `params` back to its type."""
        arguments = ["carray(first, n)", "carray(second, n)"][: len(self.array_names)]
        for i, (name, value) in enumerate(row.items(), start=1):
            if value is None:
                arguments.append(f"{name}=None")
            elif isinstance(value, bool | np.bool_):
                arguments.append(f"{name}=bool(params[{i}])")
            elif keep_integers and isinstance(value, int | np.integer):
                arguments.append(f"{name}=int(params[{i}])")
            else:
                arguments.append(f"{name}=params[{i}]")
        return ", ".join(arguments)

    def _bare(self) -> Callable:
        """The Python function, without its parameters or any compiling of the user's own."""
        function = self.function
        if isinstance(function, partial) and not function.args:
            function = function.func
        function = getattr(function, "py_func", function)
        if not inspect.isfunction(function):
            raise TypeError("it is not a plain Python function")
        return function

    def _refusal(self, cause: str) -> NotCompiled:
        return NotCompiled(
            f"the {self.role} {custom.name_of(self.function)} runs in the plain grower, "
            f"which is far slower, because {cause}"
        )
