"""Call a user's compiled function from a kernel, and sample the calls for Python to check.

The function is called through its address, so that one compiled walk serves every function.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import uint64

from rse.compiled.buffers import BY_FIRST, BY_ROW, BY_SECOND, FAILURE, N_STRATA, Calls
from rse.compiled.jit import inlined_early, kernel
from rse.compiled.records import State


def _call_address(typing_context: Any, address: Any, arguments: Any) -> tuple[Any, Callable]:
    """In a kernel: call the C function at an address with a tuple of numbers, and get a float."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        numbers = [builder.extract_value(values[1], i) for i in range(len(arguments))]
        function_type = ir.FunctionType(ir.DoubleType(), [number.type for number in numbers])
        return builder.call(builder.inttoptr(values[0], function_type.as_pointer()), numbers)

    return types.float64(address, arguments), generate


call_address: Any = intrinsic(_call_address)


@inlined_early
def copy_arrays(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(first)):
        out[0, i] = first[i]
    for i in range(len(second)):
        out[1, i] = second[i]


@inlined_early
def stratum_of(array: np.ndarray, value: float) -> int:
    """Group the calls by the power of two in an array's total, and by their kind.

    The kind, which is the remainder by 4, is the number of items that are not 0: one, two or more.
    A call that gave infinity is of kind 0.
    """
    total = 0.0
    n_present = 0
    for item in array:
        total += item
        n_present += item != 0
    kind = 0 if value == np.inf else min(n_present, 3)
    return (4 * math.frexp(total)[1] + kind) % (BY_SECOND - BY_FIRST)


@inlined_early
def sample_call(
    first: np.ndarray, second: np.ndarray, row: int, value: float, calls: Calls, state: State
) -> None:
    """Keep a stratified sample of the calls: one from each stratum of like calls.

    So a function that numba gets wrong only on pure nodes, on tiny or huge ones, or at one value
    of a parameter, is found out. A stratum's call is replaced each time that its count grows by
    half, which costs little, and keeps a late call, from deep in the walk.
    """
    of_first = stratum_of(first, value)
    of_second = stratum_of(second, value)
    of_row = (4 * row + of_first % 4) % (N_STRATA - BY_ROW)
    strata = (BY_FIRST + of_first, BY_SECOND + of_second, BY_ROW + of_row)
    if state.has_failed:
        strata = (FAILURE, FAILURE, FAILURE)
    for stratum in strata:
        sampled = calls.sample[uint64(stratum)]
        sampled.n_calls += 1
        if sampled.n_calls > sampled.due:
            sampled.due = sampled.n_calls + sampled.n_calls // 2
            sampled.row = row
            sampled.length = len(first)
            sampled.value = value
            copy_arrays(first, second, calls.sample_arrays[stratum])


@kernel
def call(
    address: int, first: np.ndarray, second: np.ndarray, row: int, calls: Calls, state: State
) -> float:
    """The function's value at one row of its parameters. For an entropy, `second` is empty.

    A criterion may forbid a split by infinity. Any other value that is not finite stops the walk.
    """
    if state.has_failed:
        return 0.0
    copy_arrays(first, second, calls.arrays)  # since the function may change them
    arguments = (
        calls.arrays[0].ctypes.data,
        calls.arrays[1].ctypes.data,
        len(first),
        calls.params[uint64(row)].ctypes.data,
    )
    value = call_address(address, arguments)
    forbids_split = value == np.inf and address == state.criterion
    state.has_failed = not (np.isfinite(value) or forbids_split)
    sample_call(first, second, row, value, calls, state)
    return 0.0 if state.has_failed else value


@inlined_early
def users_entropy(counts: np.ndarray, row: int, calls: Calls, state: State) -> float:
    """The total of `counts` times the user's entropy of them."""
    total = 0.0
    for count in counts:
        total += count
    if total == 0:
        return 0.0
    return total * call(state.criterion, counts, counts[:0], row, calls, state)
