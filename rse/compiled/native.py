"""Turn a user's Python function into machine code that a kernel can call by its address.

numba does the work, with four changes. Two bring it closer to Python: an integer to a negative
power is a fraction, and the function may call others from its own file. Two are for speed, since it
is called millions of times on a few numbers: its temporary arrays come from an arena, and `a[mask]`
is a plain loop. These changes use numba's internals, as `jit` does.
"""

import inspect
import operator
import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba import types
from numba.core import codegen, compiler, ir, ir_utils, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.lowering import Lower

from rse.compiled.memory import ARENA_BYTES
from rse.compiled.twins import TWINS

_POINTER = types.CPointer(types.float64)
#: Two arrays, their length and the parameters. `_WithArena` puts the arena before them.
_SIGNATURE = types.float64(_POINTER, _POINTER, types.intp, _POINTER)

# An arena is a block of memory whose first word says how much of it is used. The kernel empties it
# before each call, so nothing is ever freed. An array that does not fit is left to numba. Each
# array has numba's header, of which the first word counts references and the fourth points to the
# data. A negative count marks the arena's arrays, whose references need no counting.
_ALLOCATOR = f"""
define internal i8* @arena.allocate(i8* %arena, i64 %size, i32 %align) alwaysinline {{
  %used.at = bitcast i8* %arena to i64*
  %used = load i64, i64* %used.at
  %padded = add i64 %size, 63
  %length = and i64 %padded, -16
  %end = add i64 %used, %length
  %fits = icmp ult i64 %end, {ARENA_BYTES}
  br i1 %fits, label %inside, label %outside
inside:
  store i64 %end, i64* %used.at
  %header = getelementptr i8, i8* %arena, i64 %used
  %count.at = bitcast i8* %header to i64*
  store i64 -1, i64* %count.at
  %words = bitcast i8* %header to i8**
  %data.at = getelementptr i8*, i8** %words, i64 3
  %data = getelementptr i8, i8* %header, i64 48
  store i8* %data, i8** %data.at
  ret i8* %header
outside:
  %other = call i8* @NRT_MemInfo_alloc_aligned(i64 %size, i32 %align)
  ret i8* %other
}}
"""
_COUNTER = """
define internal void @arena.{name}(i8* %header) alwaysinline {{
  %none = icmp eq i8* %header, null
  br i1 %none, label %done, label %test
test:
  %count.at = bitcast i8* %header to i64*
  %count = load i64, i64* %count.at
  %inside = icmp slt i64 %count, 0
  br i1 %inside, label %done, label %outside
outside:
  call void @{name}(i8* %header)
  br label %done
done:
  ret void
}}
"""


def _with_arena(module: Any) -> Any:
    """A copy of an LLVM module in which each function hands an arena on to those that it calls."""
    text = re.sub(r"\n(!\d+ = )!\{.*@.*", r"\n\1!{}", str(module))  # notes that name a function
    for function in filter(_is_numbas, module.functions):
        name = f'@"?{re.escape(function.name)}"?'
        if re.search(rf'{name}(?![\w.$"(])', text):
            raise numba.UnsupportedError("it passes a function as a value")
        text = re.sub(rf"({name}\()", r"\1i8* %arena, ", text)
        # As one function, tuned for short loops, it runs twice as fast.
        attributes = "optsize"
        if b"noinline" not in b" ".join(function.attributes):
            attributes += " alwaysinline"
        header = rf"(\ndefine .*{name}\(.*\)( local_unnamed_addr)?)"
        text = re.sub(header, rf"\1 {attributes}", text)

    allocation = r"(call .*)@NRT_MemInfo_alloc_aligned\("
    text, n_calls = re.subn(allocation, r"\1@arena.allocate(i8* %arena, ", text)
    if n_calls:
        text += _ALLOCATOR
    for counter in ("NRT_incref", "NRT_decref"):
        text, n_calls = re.subn(rf"(call .*)@{counter}\(", rf"\1@arena.{counter}(", text)
        if n_calls:
            text += _COUNTER.format(name=counter)

    changed = llvm.parse_assembly(text)
    for function in filter(_is_numbas, changed.functions):
        if not function.name.startswith("cfunc."):
            function.linkage = "internal"  # other modules have the original, under the same name
    return changed


def _is_numbas(function: Any) -> bool:
    """Whether numba made a function from Python. The outermost is named as a C function."""
    return not function.is_declaration and function.name.startswith(("_ZN", "cfunc."))


class _WithArena(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._final_module: Any = _with_arena(self._final_module)
        super()._optimize_final_module()


def _masked(array: np.ndarray, mask: np.ndarray) -> np.ndarray:
    if len(mask) != len(array):
        raise IndexError
    kept = np.empty(len(array), array.dtype)
    n = np.uint64(0)
    for i in range(len(array)):
        kept[n] = array[i]
        n += np.uint64(mask[i])
    return kept[:n]


class _Lower(Lower):
    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        set.add(self.function.attributes, "optsize")  # its loops are too short to gain by unrolling

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        kinds = (self.typeof(value.name), self.typeof(index.name))
        vectors = all(isinstance(kind, types.Array) and kind.ndim == 1 for kind in kinds)
        if not vectors or kinds[1].dtype != types.boolean:
            return super().lower_getitem(resty, expr, value, index, signature)
        arguments = (self.loadvar(value.name), self.loadvar(index.name))
        return self.context.compile_internal(self.builder, _masked, resty(*kinds), arguments)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "rse_user_lowering"
    lowering_class = _Lower


def is_helper(value: object, function: Callable) -> bool:
    """Whether a value that a function reads is another function from the same file or notebook."""
    return inspect.isfunction(value) and value.__globals__ is function.__globals__


@register_pass(mutates_CFG=False, analysis_only=False)
class _CompileHelpers(FunctionPass):
    _name = "rse_compile_helpers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                read = statement.value
                is_outside = isinstance(read, ir.Global | ir.FreeVar)
                if is_outside and is_helper(read.value, state.func_id.func):
                    read.value = _jit(read.value, type(state.pipeline))
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _RealExponents(FunctionPass):
    """Multiply each exponent that might be negative by 1.0. In numba, 2 ** -1 is 0."""

    _name = "rse_real_exponents"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        for block in code.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                power = statement.value
                if not _may_be_a_negative_power(power, code):
                    continue
                one = block.scope.make_temp(power.loc)
                real = block.scope.make_temp(power.loc)
                product = ir.Expr.binop(operator.mul, power.rhs, one, power.loc)
                place = [other is statement for other in block.body].index(True)
                block.body[place:place] = [
                    ir.Assign(ir.Const(1.0, power.loc), one, power.loc),
                    ir.Assign(product, real, power.loc),
                ]
                power.rhs = real
        code._definitions = ir_utils.build_definitions(code.blocks)
        return True


def _may_be_a_negative_power(value: Any, code: ir.FunctionIR) -> bool:
    if not isinstance(value, ir.Expr) or value.op not in ("binop", "inplace_binop"):
        return False
    if value.fn not in (operator.pow, operator.ipow):
        return False
    exponent = ir_utils.guard(ir_utils.find_const, code, value.rhs)
    return not (isinstance(exponent, int) and exponent >= 0)


class _Compiler(compiler.Compiler):
    changes: tuple[type, ...] = (_CompileHelpers, _RealExponents)

    def define_pipelines(self) -> list:
        (manager,) = super().define_pipelines()
        swap = {typed_passes.NativeLowering: _Lowering}
        manager.passes = [(swap.get(step, step), text) for step, text in manager.passes]
        for change in self.changes:
            manager.add_pass_after(change, untyped_passes.InlineClosureLikes)
        manager.finalize()
        return [manager]


class _WholePowersCompiler(_Compiler):
    """For a function that needs a power to be an integer, as in `range(2**k)`."""

    changes = (_CompileHelpers,)


class _CallerCompiler(compiler.Compiler):
    def define_pipelines(self) -> list:
        self.state.library = _WithArena(self.state.targetctx.codegen(), "caller")
        return super().define_pipelines()


def _jit(function: Callable, pipeline: type) -> Callable:
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(error_model="numpy", boundscheck=True, pipeline_class=pipeline, **options)(
        function
    )


def compile_caller(source: str, function: Callable) -> Any:
    """Compile `caller`, which `source` defines and which calls `function`. It has an `address`."""

    def compile_by(pipeline: type) -> Any:
        scope: dict = {"carray": numba.carray, "nan": np.nan}
        scope["function"] = function if function in TWINS else _jit(function, pipeline)
        exec(source, scope)
        return numba.cfunc(_SIGNATURE, pipeline_class=_CallerCompiler)(scope["caller"])

    try:
        return compile_by(_Compiler)
    except numba.TypingError:
        return compile_by(_WholePowersCompiler)
