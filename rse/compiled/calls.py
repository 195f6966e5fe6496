"""Call a user's compiled function from a kernel, and keep some of the calls for Python to check.

A user's function is called through its address, so that one compiled walk serves every function.
So are the kernels that only such functions need, which no one else then waits to compile.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import uint64

from rse.compiled.jit import inlined, kernel
from rse.compiled.memory import ARENA_START, FAILURE, N_KINDS, N_ROW_PLACES, Calls
from rse.compiled.records import Rules


def _call_function(_: Any, address: Any, arguments: Any) -> tuple[Any, Callable]:
    """Call machine code that `native.compile_caller` made, with every pointer a number."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        numbers = [builder.extract_value(values[1], i) for i in range(len(arguments))]
        kind = ir.FunctionType(ir.DoubleType(), [number.type for number in numbers])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), numbers)

    return types.float64(address, arguments), generate


def _call_kernel(_: Any, address: Any, arguments: Any) -> tuple[Any, Callable]:
    """Call a kernel that returns nothing. It must have been compiled for these very types."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        kinds = list(arguments)
        kind = context.call_conv.get_function_type(types.none, kinds)
        function = builder.inttoptr(values[0], kind.as_pointer())
        given = [builder.extract_value(values[1], i) for i in range(len(kinds))]
        context.call_conv.call_function(builder, function, types.none, kinds, given)
        return context.get_dummy_value()

    return types.none(address, arguments), generate


call_function: Any = intrinsic(_call_function)
call_kernel: Any = intrinsic(_call_kernel)


@inlined
def copy_in(values: np.ndarray, side: int, calls: Calls) -> int:
    """Copy an argument, since the function may change it. Returns its kind, below `N_KINDS`.

    The kind tells the magnitude of the total, and whether one, two or more values are not 0. A
    function that numba gets wrong only on pure nodes, or on tiny or huge ones, is thus found out.
    """
    total = 0.0
    n_present = 0
    for k in range(len(values)):
        calls.copies[side, k] = values[k]
        total += values[k]
        n_present += values[k] != 0
    exponent = (np.float64(total).view(np.int64) >> 52) & (N_KINDS // 4 - 1)
    return 4 * int(exponent) + min(n_present, 3)


@kernel
def keep(
    first: np.ndarray, second: np.ndarray, row: int, value: float, place: int, calls: Calls
) -> None:
    kept = calls.kept[place]
    kept.wait = kept.n_calls + kept.n_calls // 2
    kept.row = row
    kept.length = len(first)
    kept.value = value
    for k in range(len(first)):
        calls.kept_data[place, 0, k] = first[k]
    for k in range(len(second)):
        calls.kept_data[place, 1, k] = second[k]


@inlined
def is_due(place: int, calls: Calls) -> bool:
    """Count a call towards a place in `calls.kept`. Calls take it ever more rarely."""
    kept = calls.kept[uint64(place)]
    kept.n_calls += 1
    return kept.n_calls > kept.wait


@inlined
def call(address: int, first: np.ndarray, second: np.ndarray, row: int, calls: Calls) -> float:
    """The function's value at one row of its parameters. For an entropy, `second` is empty."""
    if calls.kept[FAILURE].n_calls:
        return 0.0
    first_kind = copy_in(first, 0, calls)
    second_kind = N_KINDS + copy_in(second, 1, calls)
    calls.arena[0] = ARENA_START
    arguments = (
        calls.arena.ctypes.data,
        calls.copies[0].ctypes.data,
        calls.copies[1].ctypes.data,
        len(first),
        calls.params[uint64(row)].ctypes.data,
    )
    value = call_function(address, arguments)
    of_row = 2 * N_KINDS + ((4 * row + (first_kind & 3)) & (N_ROW_PLACES - 1))
    for place in (1 + first_kind, 1 + second_kind, 1 + of_row):
        if is_due(place, calls):
            keep(first, second, row, value, place, calls)
    if np.isfinite(value):
        return value
    calls.kept[FAILURE].n_calls = 1
    keep(first, second, row, value, int(np.int64(FAILURE)), calls)
    return 0.0


@inlined
def weighted_entropy(counts: np.ndarray, row: int, calls: Calls, rules: Rules) -> float:
    """The total of `counts` times the user's entropy of them."""
    total = 0.0
    for count in counts:
        total += count
    return total * call(rules.criterion, counts, counts[:0], row, calls) if total else 0.0
