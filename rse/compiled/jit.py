"""How the kernels are compiled and cached.

A kernel is a compiled function, and may not allocate an array. Its decorator says how it is called:
`entry` from Python; `kernel` and `vector` from other kernels; `inlined`, `loose` and `pasted` as
part of their callers. `vector` and `loose` are tuned for SIMD loops, with looser arithmetic.

The tuning uses numba's internals, which is why pyproject.toml caps its version.
"""

import gc
import hashlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core import codegen, compiler, event, typed_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower

from rse import criterion, nodes, splits

NOTICE = "rse: compiling the tree grower. This takes up to a minute, and only the first time."
#: The seconds to wait for another process's compile, which is a few times as long as one takes.
PATIENCE = 60
#: With NUMBA_DISABLE_JIT=1, the kernels run as Python.
DISABLED = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]


class _Optimised(codegen.JITCodeLibrary):
    """The code of a kernel that only other kernels call, so it needs no machine code of its own.

    numba would make that again for each level of callers.
    """

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Unoptimised(_Optimised):
    """The same, for a kernel that is optimised well enough as a part of its callers."""

    def _optimize_final_module(self) -> None:
        pass


def _pipeline(name: str, attribute: str, library: type | None = None) -> type:
    """numba's own compiler, with an LLVM attribute put on each function."""

    class Marked(Lower):
        def setup_function(self, fndesc: Any) -> None:
            super().setup_function(fndesc)
            set.add(self.function.attributes, attribute)
            if "alwaysinline" not in self.function.attributes:
                self.function.attributes.add("noinline")

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):
        _name = f"rse_{name}_lowering"
        lowering_class = Marked

        def run_pass(self, state: Any) -> bool:
            if library is None:
                return super().run_pass(state)
            state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
            state.flags.no_compile = True
            super().run_pass(state)
            # numba files a function under its Python entry point. Any new built-in will stand in.
            key = object().__dir__
            state.targetctx.insert_user_function(key, state.cr.fndesc, [state.library])
            state.cr = state.cr._replace(cfunc=key)
            return True

    class Compiler(compiler.Compiler):
        def define_pipelines(self) -> list:
            (manager,) = super().define_pipelines()
            swap = {typed_passes.NativeLowering: Lowering}
            manager.passes = [(swap.get(step, step), text) for step, text in manager.passes]
            manager.finalize()
            return [manager]

    return Compiler


# Kernels never allocate, so they need no reference counts, which would take longer than all the
# arithmetic.
_SHARED: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
# Most loops here run a few times, or chase indices. Unrolling them and making vector copies of
# them would gain nothing, and add a quarter to the time to compile. Hence "optsize".
_ENTRY = _SHARED | {"pipeline_class": _pipeline("entry", "optsize")}
_SCALAR = _SHARED | {
    "pipeline_class": _pipeline("scalar", "optsize", _Unoptimised),
    "no_cpython_wrapper": True,
}
_VECTOR = _SCALAR | {
    "pipeline_class": _pipeline("vector", '"prefer-vector-width"="512"', _Optimised),
    # Loose arithmetic is for the screen alone, whose rounding never decides a split.
    "fastmath": {"contract", "nnan", "ninf", "nsz"},
}

kernel = numba.njit(**_SCALAR, forceinline=False)
#: For a large function with one caller, which would otherwise be optimised twice.
pasted = numba.njit(**_SCALAR, inline="always")
inlined = numba.njit(**_SCALAR, forceinline=True)
vector = numba.njit(**_VECTOR, forceinline=False)
loose = numba.njit(**_VECTOR, forceinline=True)

_PYTHON_ONLY = ("door", "functions", "native", "room", "twins", "workspace")
_FILES = sorted(
    path for path in Path(__file__).parent.glob("*.py") if path.stem not in _PYTHON_ONLY
)
_SOURCE = hashlib.sha256(
    b"".join(path.read_bytes() for path in _FILES)
    + repr((splits.TIE, criterion.SATURATED, nodes.RECORD)).encode()
).hexdigest()[:16]


@cache
def _announce(folder: str | None) -> None:
    """Workers that start together compile a kernel each. A file tells them that one has said so."""
    if folder:
        said = Path(folder, f"{_SOURCE}.said")
        with suppress(OSError):
            if said.exists() and time.time() - said.stat().st_mtime < PATIENCE:
                return
            said.touch()
    print(NOTICE, file=sys.stderr, flush=True)


class _Announcer(event.Listener):
    """numba tells its listeners when it compiles a function, but not when it loads one."""

    def __init__(self, folder: str | None) -> None:
        self.folder = folder

    def on_start(self, _: event.Event) -> None:
        _announce(self.folder)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def _turn(path: Path) -> Iterator[None]:
    """One process compiles while the others wait for its cache, though not for ever.

    The system frees the lock of a process that is killed. Where there are no such locks, each
    process compiles for itself.
    """
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl  # which Windows lacks

            file = stack.enter_context(path.open("a"))
            deadline = time.monotonic() + PATIENCE
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.05)
        yield


class entry:
    """A kernel that is compiled on first use, and cached on disk where that is possible."""

    def __init__(self, function: Callable) -> None:
        # numba checks only the file of the cached function, and would miss an edit to a callee
        # elsewhere. It names the cache after the function, so we add a hash of all the files.
        function.__qualname__ += f"_{_SOURCE}"
        self.name = function.__name__
        self.compiled: Any = numba.njit(**_ENTRY)(function)
        if not DISABLED:
            with suppress(RuntimeError):  # no folder is writable
                self.compiled.enable_caching()

    def __call__(self, *arguments: object) -> Any:
        if not DISABLED and not self.compiled.overloads:
            self._load(arguments)
        return self.compiled(*arguments)

    def address(self, *arguments: object) -> int:
        """Where another kernel can call this one, always with arguments of these types."""
        if not self.compiled.overloads:
            self._load(arguments)
        (result,) = self.compiled.overloads.values()
        return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    def _load(self, arguments: tuple) -> None:
        with ExitStack() as stack:
            if folder := self.compiled.stats.cache_path:
                stack.enter_context(_turn(Path(folder, f"{self.name}.lock")))
            stack.enter_context(global_compiler_lock)  # so that we hear of no other thread's work
            stack.enter_context(event.install_listener("numba:compile", _Announcer(folder)))
            if gc.isenabled():  # collecting garbage would be nearly a tenth of the compile
                gc.disable()
                stack.callback(gc.enable)
            try:
                self.compiled.compile(tuple(map(numba.typeof, arguments)))
            except (UnpicklingError, EOFError):  # a damaged cache file
                self.compiled.recompile()  # which empties the cache
                self.compiled.compile(tuple(map(numba.typeof, arguments)))
            except OSError:  # a full disk: it is compiled, but could not be saved
                pass
