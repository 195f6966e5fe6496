"""How the kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from rse import criterion, splits

# Kernels never allocate, so they need no reference counts, which would cost more than
# the arithmetic in a small node. Only entry points need a wrapper for Python.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

kernel = numba.njit(**_INNER)
inlined = numba.njit(**_INNER, forceinline=True)
#: For the screen alone, whose rounding never decides a split.
loose = numba.njit(**_INNER, forceinline=True, fastmath={"contract", "nnan", "ninf", "nsz"})

_SOURCE = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    + repr((splits.TIE, criterion.SATURATED)).encode()
).hexdigest()[:16]


def entry(function: Callable) -> Callable:
    """Compile a kernel that Python calls, and cache it on disk where that is possible."""
    # numba checks only the file of the cached function, and would miss an edit to a
    # callee elsewhere. It names the cache after the function, so the name covers them all.
    function.__qualname__ += f"_{_SOURCE}"
    try:
        return numba.njit(**_OPTIONS, cache=True)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**_OPTIONS)(function)
