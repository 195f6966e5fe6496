"""Get a user's function ready for a walk, and check afterwards that it gave Python's answers.

numba is not Python: it freezes the values of globals, its integers overflow, and it raises fewer
errors. README.md, beside this file, tells how each is met.
"""

import inspect
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from numbers import Real
from threading import Lock
from types import CodeType
from typing import Any

import joblib
import numba
import numpy as np

from rse import custom
from rse.compiled.memory import FAILURE, Calls

Table = Mapping[str, np.ndarray]
#: In a table of settings, the parameters of a user's function are named with this prefix.
OWN = "own "
#: Compiled and Python values may differ by this share of the largest, for their rounding.
TOLERANCE = 1e-8
#: What a compiled function's parameter may be.
_SIMPLE = Real | np.bool_ | None

# The parameters' names and types are known only at run time, so the call is written as source.
# Each combination of types has its own branch, whose number is the first of `params`.
_CALLER = """
def caller(first, second, n, params):
    try:
{branches}
    except Exception:
        pass
    return nan
"""
_BRANCH = "        if params[0] == {number}: return float(function({arguments}))"


class SlowCriterionWarning(UserWarning):
    """A user's function could not be compiled faithfully, so the plain grower calls it."""


class NotCompiled(Exception):
    """Tells whoever asked for a walk to use the plain grower instead, and why."""

    def warn(self) -> None:
        _warn_once(str(self))


@cache  # so that a search or a forest says it once
def _warn_once(message: str) -> None:
    warnings.warn(message, SlowCriterionWarning, stacklevel=2)


@dataclass
class _Code:
    """The outcome of compiling: machine code or None, and the first fault that was found."""

    native: Any = None
    fault: str = ""


_COMPILED: dict[tuple, _Code] = {}
_COMPILING = Lock()


class CompiledFunction:
    """A user's criterion or spread, or None, at each setting of a table.

    Attributes
    ----------
    address : that of its machine code, or 0
    params : a row for each different setting of its parameters
    row_of : each setting's row
    """

    def __init__(self, function: Callable | None, role: str, table: Table) -> None:
        self.address = 0
        self.params = np.empty((0, 0))
        self.row_of = np.zeros(len(table["r"]), int)
        if function is None:
            return
        self.role = role
        self.function = function
        self.data = custom.data_of(function, role)
        self.rows = self._distinct_rows(table)
        calls = [self._arguments(row) for row in self.rows]
        forms = sorted(set(calls))
        self.params = np.array(
            [
                [forms.index(call), *(value or 0 for value in row.values())]
                for call, row in zip(calls, self.rows, strict=True)
            ],
            dtype=float,
        )
        branches = [_BRANCH.format(number=i, arguments=form) for i, form in enumerate(forms)]
        self.code = _compile(self._bare(), _CALLER.format(branches="\n".join(branches)))
        if self.code.native is None:
            raise self._refusal(self.code.fault)
        self.address = self.code.native.address

    def check(self, calls: Calls) -> None:
        """Repeat in Python the calls that a walk kept, and raise `NotCompiled` if any differs.

        If the function fails in Python too, that is the user's error, and is raised as such.
        """
        if not self.address:
            return
        places = np.flatnonzero(calls.kept["n_calls"]).tolist()
        kept = [self._kept_call(calls, place) for place in places]
        with np.errstate(all="ignore"):
            expected = np.array([custom.call(f, self.role, **data) for f, data in kept])
        values = calls.kept["value"][places]
        agree = np.abs(values - expected) <= TOLERANCE * np.abs(expected).max(initial=0)
        if agree.all():
            return
        i = agree.argmin()
        # Later faults repeat the words of the first, so that the user is warned once.
        self.code.fault = self.code.fault or (
            f"compiled, it gives {values[i]:.9g} where Python gives {expected[i]:.9g}, "
            f"on {custom.describe_call(*kept[i])}"
        )
        raise self._refusal(self.code.fault)

    def _kept_call(self, calls: Calls, place: int) -> tuple[Callable, dict[str, np.ndarray]]:
        kept = calls.kept[place]
        arrays = calls.kept_data[place, :, : kept["length"]]
        function = partial(self.function, **self.rows[kept["row"]])
        return function, dict(zip(self.data, arrays, strict=False))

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
            if not all(isinstance(v, _SIMPLE) for v in columns[name]):
                raise self._refusal(
                    f"numba cannot compile it: its parameter {name} is not a number"
                )
        if not columns:
            return [{}]
        numbers: dict[tuple, int] = {}
        for i, values in enumerate(zip(*columns.values(), strict=True)):
            self.row_of[i] = numbers.setdefault(values, len(numbers))
        return [dict(zip(columns, values, strict=True)) for values in numbers]

    def _arguments(self, row: dict[str, Any]) -> str:
        """The source of one call's arguments, which gives each parameter its type in Python."""
        arguments = ["carray(first, n)", "carray(second, n)"][: len(self.data)]
        for i, (name, value) in enumerate(row.items(), start=1):
            if value is None:
                arguments.append(f"{name}=None")
            elif isinstance(value, bool | np.bool_):
                arguments.append(f"{name}=bool(params[{i}])")
            elif isinstance(value, int | np.integer):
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
            raise self._refusal("numba cannot compile it: it is not a plain Python function")
        return function

    def _refusal(self, cause: str) -> NotCompiled:
        return NotCompiled(
            f"the {self.role} {custom.name_of(self.function)} runs in the plain grower, "
            f"which is far slower, because {cause}"
        )


def has_failed(calls: Calls) -> bool:
    return bool(calls.kept["n_calls"][FAILURE])


def _compile(function: Callable, source: str) -> _Code:
    from rse.compiled import native  # which only users' functions need, and which loads slowly

    key = (source, *_frozen(function, native.is_helper))
    with _COMPILING:
        if key not in _COMPILED:
            try:
                with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
                    _COMPILED[key] = _Code(native.compile_caller(source, function))
            except Exception as error:  # numba has many ways to say that it lacks something
                _COMPILED[key] = _Code(fault=f"numba cannot compile it: {_cause(error)}")
        return _COMPILED[key]


def _cause(error: Exception) -> str:
    """The first two lines of numba's long message that say something."""
    lines = [line.strip() for line in str(error).splitlines()]
    lines = [line for line in lines if line and not line.startswith("Failed in")]
    return " ".join(lines[:2]).split(' File "')[0]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _frozen(function: Callable, is_helper: Callable) -> Iterator[Hashable]:
    """All that numba freezes into a function's machine code. When it changes, we compile again.

    Compiled code cannot read a file, or an object's attribute. It holds only the function's own
    code and defaults, the values that it names, and what it names in modules.
    """
    functions = [function]
    for each in functions:  # the list grows as we go, by the helpers that they call
        names = sorted(set(_names(each.__code__)))
        values = [each.__code__, each.__defaults__, *(each.__kwdefaults__ or {}).values()]
        values += [cell.cell_contents for cell in each.__closure__ or ()]
        values += [each.__globals__.get(name) for name in names]
        modules = set()
        for value in values:  # this list grows too, so that it reaches package.module.name
            if inspect.ismodule(value) and value not in modules:
                modules.add(value)
                values += [vars(value).get(name) for name in names]
            if is_helper(value, function):
                if value not in functions:
                    functions.append(value)
                yield functions.index(value)
            elif isinstance(value, np.ndarray | np.generic | Real | tuple):
                yield joblib.hash(value)
            else:
                yield value if isinstance(value, Hashable) else None  # numba refuses lists
