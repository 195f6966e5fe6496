"""How the kernels are compiled and cached.

A kernel is a compiled function, and may not allocate an array. Its decorator says how it is called:
`entry` from Python; `kernel` and `vector` from other kernels; `inlined`, `loose` and `pasted` as
part of their callers. `vector` and `loose` are tuned for SIMD loops, with looser arithmetic.
"""

import gc
import hashlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import wraps
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from filelock import FileLock

from rse import criterion, nodes, splits


def _pipeline(name: str, *attributes: str) -> type:
    """numba's own compiler, with LLVM attributes put on each function."""
    from numba.core import compiler, typed_passes
    from numba.core.compiler_machinery import register_pass
    from numba.core.lowering import Lower

    class Marked(Lower):
        def setup_function(self, fndesc: Any) -> None:
            super().setup_function(fndesc)
            set.update(self.function.attributes, attributes)
            if "alwaysinline" not in self.function.attributes:
                self.function.attributes.add("noinline")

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


def _tuning() -> tuple[dict[str, Any], dict[str, Any]]:
    """Options for scalar and for vector code. They use numba's internals, so may be left empty."""
    try:
        # Most loops here run a few times, or chase indices. Unrolling them and making vector
        # copies of them would gain nothing, and add a quarter to the time to compile.
        scalar: dict[str, Any] = {"pipeline_class": _pipeline("scalar", "optsize")}
        vector = {"pipeline_class": _pipeline("vector", '"prefer-vector-width"="512"')}
        # Kernels never allocate, so they need no reference counts, which would take longer
        # than all the arithmetic.
        shared: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
        if numba.version_info.short > _TESTED:
            numba.njit("f8(f8)", **shared, **scalar)(lambda x: x)
    except Exception:
        return {}, {}
    return shared | scalar, shared | vector


_TESTED = (0, 68)
_SCALAR, _VECTOR = ({"nogil": True, "error_model": "numpy", **options} for options in _tuning())
_INNER: dict[str, Any] = {"no_cpython_wrapper": True} if "_nrt" in _SCALAR else {}

kernel = numba.njit(**_SCALAR, **_INNER, forceinline=False)
#: For a large function with one caller, which would otherwise be optimised twice.
pasted = numba.njit(**_SCALAR, **_INNER, inline="always")
inlined = numba.njit(**_SCALAR, **_INNER, forceinline=True)
# Loose arithmetic is for the screen alone, whose rounding never decides a split.
_LOOSE = {**_VECTOR, **_INNER, "fastmath": {"contract", "nnan", "ninf", "nsz"}}
vector = numba.njit(**_LOOSE, forceinline=False)
loose = numba.njit(**_LOOSE, forceinline=True)

_PATIENCE = 180  # seconds; a few times the longest compile
_PYTHON_ONLY = ("door", "functions", "room", "twins", "workspace")
_FILES = sorted(
    path for path in Path(__file__).parent.glob("*.py") if path.stem not in _PYTHON_ONLY
)
_SOURCE = hashlib.sha256(
    b"".join(path.read_bytes() for path in _FILES)
    + repr((splits.TIE, criterion.SATURATED, nodes.RECORD)).encode()
).hexdigest()[:16]


def entry(function: Callable) -> Callable:
    """Compile a kernel that Python calls, and cache it on disk where that is possible."""
    # numba checks only the file of the cached function, and would miss an edit to a
    # callee elsewhere. It names the cache after the function, so we add a hash of all the files.
    function.__qualname__ += f"_{_SOURCE}"
    try:
        compiled = numba.njit(**_SCALAR, cache=True)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**_SCALAR)(function)

    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function

    def load(arguments: tuple) -> None:
        """One process compiles while the others wait for its cache, though not for ever."""
        with ExitStack() as stack:
            with suppress(OSError):
                lock = Path(compiled.stats.cache_path, f"{function.__name__}.lock")
                stack.enter_context(FileLock(lock, timeout=_PATIENCE))
            if gc.isenabled():  # collecting garbage would be nearly a tenth of the compile
                gc.disable()
                stack.callback(gc.enable)
            try:
                compiled.compile(tuple(map(numba.typeof, arguments)))
            except (UnpicklingError, EOFError):  # a damaged cache file
                compiled.recompile()  # which empties the cache
            except OSError:  # a full disk: it is compiled, but could not be saved
                pass

    @wraps(compiled, updated=())
    def call(*arguments: object) -> Any:
        if not compiled.overloads:
            load(arguments)
        return compiled(*arguments)

    return call
