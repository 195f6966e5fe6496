"""The decorators that compile the kernels, and the cache of their machine code.

entry_point       Python calls it. It is cached on disk, with all the kernels that it calls.
kernel            Other kernels call it.
inlined           LLVM copies it into its callers, which saves passing tuples of many arrays.
inlined_early     numba copies it into its callers before compiling them, so it is not compiled by
                  itself. That is quicker for most small functions, and lets one return a slice.
fastmath_kernel   A kernel whose arithmetic may be reordered. This and `fastmath_inlined` are for
                  the screen, whose rounding never decides a split.
"""

import gc
import hashlib
import os
import sys
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from tempfile import gettempdir
from typing import Any

import numba
from filelock import FileLock
from numba.core import event
from numba.extending import register_jitable

from rse import criterion, nodes, splits

NOTICE = "rse: compiling the tree grower. This takes up to a minute, and only the first time."
#: The most seconds to wait for another process's compile.
PATIENCE = 90
#: With NUMBA_DISABLE_JIT=1, the kernels run as Python.
DISABLED = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]

# Kernels never allocate an array, so they do without numba's runtime, as the docstring of
# `register_jitable` shows. With its reference counts, a sweep takes five to eight times as long.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_FASTMATH = {"contract", "nnan", "ninf", "nsz"}

kernel = register_jitable(**_OPTIONS, forceinline=False, fastmath=False)
inlined = register_jitable(**_OPTIONS, forceinline=True, fastmath=False)
inlined_early: Callable = numba.njit(inline="always")
fastmath_kernel = register_jitable(**_OPTIONS, forceinline=False, fastmath=_FASTMATH)
fastmath_inlined = register_jitable(**_OPTIONS, forceinline=True, fastmath=_FASTMATH)


def _hash_of_source() -> str:
    """A hash of this folder's code, and of the constants that the kernels take from outside it."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    source = b"".join(file.read_bytes() for file in files)
    constants = repr((splits.TIE, criterion.SATURATED, nodes.RECORD)).encode()
    return hashlib.sha256(source + constants).hexdigest()[:16]


_SOURCE = _hash_of_source()


class entry_point:
    """A kernel that is compiled on first use, and cached on disk where that is possible."""

    def __init__(self, function: Callable, notice: str = "") -> None:
        # numba checks only the file of a cached function, and would miss an edit to a callee in
        # another. Its cache is named after the function, so we put a hash of all in that name.
        function.__qualname__ += f"_{_SOURCE}"
        self.name = function.__qualname__
        self.notice = notice
        self.is_ready = DISABLED
        jit = partial(numba.njit, function, nogil=True, **_OPTIONS)
        try:
            self.dispatcher: Any = jit(cache=True)
        except RuntimeError:  # no folder is writable
            self.dispatcher = jit()

    def __call__(self, *arguments: object) -> Any:
        if not self.is_ready:
            self._load_or_compile(tuple(map(numba.typeof, arguments)))
            self.is_ready = True
        return self.dispatcher(*arguments)

    def _load_or_compile(self, signature: tuple) -> None:
        """Of processes that start together, one compiles, and the others wait for its cache."""
        # The lock is in the temporary folder, since the cache may be on a disk that has no locks.
        cache_id = zlib.crc32(os.fsencode(__file__ + os.getenv("NUMBA_CACHE_DIR", "")))
        lock_name = f"rse-{cache_id}-{self.name}.lock"
        with ExitStack() as stack:
            with suppress(OSError):  # with no lock, or after a long wait, compile all the same
                stack.enter_context(FileLock(Path(gettempdir(), lock_name), PATIENCE))
            stack.enter_context(event.install_listener("numba:compile", _Announcer(self)))
            if gc.isenabled():  # collecting garbage would be nearly a tenth of the compile
                gc.disable()
                stack.callback(gc.enable)
            try:
                self.dispatcher.compile(signature)
            except (UnpicklingError, EOFError):  # a damaged cache file
                self.dispatcher.recompile()  # which empties the cache
                self.dispatcher.compile(signature)
            except OSError:  # a full disk: it is compiled, but could not be saved
                pass


#: An entry point that takes so long to compile that the user must be told.
slow_entry_point = partial(entry_point, notice=NOTICE)


class _Announcer(event.Listener):
    """Prints an entry point's notice. numba reports each compile, but no load from its cache."""

    def __init__(self, entry: entry_point) -> None:
        self.entry = entry

    def on_start(self, compiling: event.Event) -> None:
        if self.entry.notice and compiling.data["dispatcher"] is self.entry.dispatcher:
            print(self.entry.notice, file=sys.stderr, flush=True)

    def on_end(self, compiling: event.Event) -> None:
        pass
