"""How the kernels are compiled and cached.

Decorators: `entry` is called from Python; `kernel` and `vector` are called by other kernels;
`inlined`, `loose` and `pasted` become part of their callers. None may allocate an array.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import compiler, typed_passes
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower

from rse import criterion, splits

# Kernels never allocate, so they need no reference counts, which would cost more than
# the arithmetic in a small node. Only entry points need a wrapper for Python.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True}


def _pipeline(name: str, *attributes: str) -> type:
    """numba's own compiler, with LLVM attributes put on each function."""

    class Marked(Lower):
        def setup_function(self, fndesc: Any) -> None:
            super().setup_function(fndesc)
            set.update(self.function.attributes, attributes)
            if "alwaysinline" not in self.function.attributes:
                self.function.attributes.add("noinline")
            # The passes over the whole module, which follow, do the same work again.
            self.library._optimize_functions = lambda module: None

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):
        _name = f"rse_{name}_lowering"
        lowering_class = Marked

    class Compiler(compiler.Compiler):
        def define_pipelines(self) -> list:
            (manager,) = super().define_pipelines()
            swap = {typed_passes.NativeLowering: Lowering}
            manager.passes = [(swap.get(step, step), text) for step, text in manager.passes]
            manager.finalize()
            return [manager]

    return Compiler


# Most loops here run a few times, or chase indices. Unrolling them and making vector
# copies of them would slow them down, and more than double the time to compile.
_SCALAR = _pipeline("scalar", "optsize")
_VECTOR = _pipeline("vector", '"prefer-vector-width"="512"')

kernel = numba.njit(**_INNER, pipeline_class=_SCALAR, forceinline=False)
#: For a large function with one caller, which would otherwise be optimised twice.
pasted = numba.njit(**_INNER, inline="always")
inlined = numba.njit(**_INNER, pipeline_class=_SCALAR, forceinline=True)
# Loose arithmetic is for the screen alone, whose rounding never decides a split.
_LOOSE = {**_INNER, "pipeline_class": _VECTOR, "fastmath": {"contract", "nnan", "ninf", "nsz"}}
vector = numba.njit(**_LOOSE, forceinline=False)
loose = numba.njit(**_LOOSE, forceinline=True)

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
        return numba.njit(**_OPTIONS, pipeline_class=_SCALAR, cache=True)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**_OPTIONS, pipeline_class=_SCALAR)(function)
