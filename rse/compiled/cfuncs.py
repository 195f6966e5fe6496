"""Compile a user's Python function to a `numba.cfunc`, which a kernel can call by its address."""

import dis
import inspect
import io
import re
import warnings
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from numbers import Number
from threading import Lock
from types import CellType, CodeType, FunctionType
from typing import Any

import joblib
import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from rse.compiled.overloads import OVERLOADS

# The parameters' names and types are known only at run time, so the call is written as source.
# Each way to call the function has its own branch, whose number is the first of `params`.
_CALLER = """
def caller(first, second, n, params):
    try:
{branches}
    except Exception:
        pass
    return nan
"""
_BRANCH = "        if params[0] == {number}: return float(function({arguments}))"
_POINTER = types.CPointer(types.float64)
_SIGNATURE = types.float64(_POINTER, _POINTER, types.intp, _POINTER)
#: How `inspect_types` shows a `**` or a `**=` whose result is an integer. It captures the exponent.
_INTEGER_POWER = re.compile(r"(?: \*\* |function pow>, lhs=\S+ rhs=)([^\s,]+).*:: u?int\d+\n")


@dataclass
class Outcome:
    """The compiled function, or None; and the first fault that was found in it."""

    cfunc: Any = None
    fault: str = ""


_OUTCOMES: dict[tuple, Outcome] = {}
_COMPILING = Lock()


def compile_calls(function: Callable, argument_lists: list[str]) -> Outcome:
    """Compile a call of the function with each of these arguments, unless that is done already."""
    branches = [_BRANCH.format(number=i, arguments=text) for i, text in enumerate(argument_lists)]
    source = _CALLER.format(branches="\n".join(branches))
    key = (source, *_frozen_values(function))
    with _COMPILING:
        if key not in _OUTCOMES:
            try:
                _OUTCOMES[key] = Outcome(_compile(function, source))
            except Exception as error:  # numba has many ways to say that it lacks something
                _OUTCOMES[key] = Outcome(fault=fault_of(error))
        return _OUTCOMES[key]


def fault_of(error: Exception) -> str:
    """Why a function is not compiled, in the first two lines of the error that say something."""
    message = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # numba's colours, for a terminal
    lines = [line.strip() for line in message.splitlines()]
    lines = [line for line in lines if line and not line.startswith("Failed in")]
    cause = " ".join(lines[:2]).split(' File "')[0]
    return f"numba cannot compile it: {cause or type(error).__name__}"


def _compile(function: Callable, source: str) -> Any:
    dispatchers: list = []
    if function not in OVERLOADS:
        function = _jit(function, [], dispatchers)
    scope: dict[str, Any] = {"function": function, "carray": numba.carray, "nan": np.nan}
    exec(source, scope)
    with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
        cfunc = numba.cfunc(_SIGNATURE)(scope["caller"])
    if any(map(_has_integer_power, dispatchers)):
        raise TypeError("in numba 2 ** -1 is 0, so write a power of integers as in 2.0 ** k")
    return cfunc


def _jit(function: Callable, callers: list[Callable], dispatchers: list) -> Callable:
    """A jitted copy of the function, which calls jitted copies of its helpers.

    Each copy is added to `dispatchers`.
    """
    if function in callers:  # compiled, a recursion that never ends would crash the process
        raise TypeError(f"{function.__name__} is recursive")

    def jit_if_helper(value: Any) -> Any:
        if _is_helper(value, function):
            return _jit(value, [*callers, function], dispatchers)
        return value

    scope = {"pow": _real_pow} | function.__globals__
    scope |= {name: jit_if_helper(value) for name, value in _globals_of(function).items()}
    cells = [CellType(jit_if_helper(cell.cell_contents)) for cell in function.__closure__ or ()]
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, tuple(cells))
    copy.__kwdefaults__ = function.__kwdefaults__
    dispatchers.append(numba.njit(error_model="numpy", boundscheck=True)(copy))
    return dispatchers[-1]


@register_jitable
def _real_pow(base: float, exponent: float) -> float:
    """Stands in for the built-in `pow`, since numba's gives 0 for pow(2, -1)."""
    return base ** (1.0 * exponent)


def _has_integer_power(dispatcher: Any) -> bool:
    """Whether a compiled function raises an integer to an integer that might be negative."""
    with io.StringIO() as file:
        dispatcher.inspect_types(file)
        report = file.getvalue()
    constants = re.findall(r"(\S+) = const\(int, \d+\)", report)
    return any(exponent not in constants for exponent in _INTEGER_POWER.findall(report))


def _is_helper(value: object, function: Callable) -> bool:
    """Whether a value that a function reads is another function from the same file or notebook."""
    return inspect.isfunction(value) and value.__globals__ is function.__globals__


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _with_inner(inner)


def _globals_of(function: Callable) -> dict[str, Any]:
    """The globals that a function reads."""
    names = [
        instruction.argval
        for code in _with_inner(function.__code__)
        for instruction in dis.get_instructions(code)
        if instruction.opname == "LOAD_GLOBAL"
    ]
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def _values_read_by(function: Callable) -> list:
    """Its code, its defaults, the values that it names, and what it may name in modules."""
    values = [function.__code__, function.__defaults__, *(function.__kwdefaults__ or {}).values()]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values += _globals_of(function).values()
    attributes = [name for code in _with_inner(function.__code__) for name in code.co_names]
    modules = set()
    for value in values:  # the list grows as we go, so that it reaches package.module.name
        if inspect.ismodule(value) and value not in modules:
            modules.add(value)
            values += [vars(value).get(name) for name in attributes]
    return values


def _frozen_values(function: Callable) -> Iterator[Hashable]:
    """All that numba freezes into a function's machine code. When it changes, we compile again.

    Nothing else can go stale, since compiled code cannot read a file or an object's attribute.
    """
    functions = [function]
    for each in functions:  # the list grows as we go, by the helpers that they call
        for value in _values_read_by(each):
            if not _is_helper(value, function):
                yield _snapshot(value)
                continue
            if value not in functions:
                functions.append(value)
            yield functions.index(value)


def _snapshot(value: object) -> Hashable:
    """A key that changes when the value does."""
    if isinstance(value, tuple):
        return (getattr(value, "_fields", None), *map(_snapshot, value))
    if isinstance(value, np.ndarray | np.generic | Number):
        return joblib.hash(value)
    try:
        hash(value)
    except TypeError:  # such as a list, which numba refuses whatever it holds
        return None
    return value
