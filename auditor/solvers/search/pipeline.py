"""A shorter way through numba's compiler, on which LLVM sees each kernel once.

Left to itself, numba optimises every function and generates its machine code, and then does both again inside each
caller, all the way up. Here a kernel that only kernels call is a *part*, which is typed and turned into LLVM's
intermediate code, and no more. An entry links its parts into one module, which is optimised and generated once.

Of numba's passes only those run that every function needs. So a kernel cannot use closures, comprehensions, `with` or
`raise`, nor index a tuple of mixed types, which it may unpack. numba refuses such a kernel with an error.

This is the one file that leans on numba's private parts: those of `JITCodeLibrary`, which holds a function's LLVM
module and the libraries that it calls.
"""

from __future__ import annotations

import gc
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,  # which lets a name change its type, as in `index = bare(index)`
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)
_SPEED_LEVEL = 3  # as in -O3


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """The `pipeline_class` of an entry, and the compiler of its parts."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        """Compile with the garbage collector off, or it spends a tenth of the time on objects that are all in use."""
        was_on = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_on:
                _age_all_objects()
                gc.enable()

    def define_pipelines(self) -> list[PassManager]:
        if self.state.library is None:  # a part brings its own
            self.state.library = _Entry(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
        passes = PassManager("kernel")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


def _age_all_objects() -> None:
    """Put them in the collector's oldest generation, or it walks over all that the compiler made once in each."""
    if not gc.get_freeze_count():  # what the program has frozen must stay so
        gc.freeze()
        gc.unfreeze()


def register_part(function: Callable[..., Any], inlining: str) -> None:
    """Let kernels call the function, with positional arguments. `inlining` is the attribute that LLVM is given."""

    @cache
    def lowered(kinds: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        flags.nrt = False
        flags.error_model = "numpy"
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Part(target.codegen(), function.__name__, inlining)
        return compiler.compile_extra(typing, target, function, kinds, None, flags, {}, library, Pipeline)

    @wraps(function)  # numba reads the parameters' names
    def signature_for(*kinds: Any) -> Any:
        return lowered(tuple(types.unliteral(kind) for kind in kinds)).signature

    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        part = lowered(signature.args)
        context.add_linking_libs([part.library])
        return context.call_internal(builder, part.fndesc, signature, arguments)

    type_callable(function)(lambda _typing: signature_for)
    lower_builtin(function, types.VarArg(types.Any))(emit_call)


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    """A library that takes its code as it comes."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout  # which numba sets here too


class _Part(_Unoptimised):
    def __init__(self, codegen: Any, name: str, inlining: str) -> None:
        super().__init__(codegen, name)
        self._inlining = inlining

    def add_ir_module(self, module: Any) -> None:
        (function,) = (each for each in module.functions if not each.is_declaration)
        function.attributes.add(self._inlining)
        for argument in cpu_target.target_context.call_conv.get_arguments(function):
            _mark_if_tuple(argument)
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True


def _mark_if_tuple(argument: Any) -> None:
    """Tell LLVM that no store changes a named tuple that comes by pointer, so that it may keep fields in registers."""
    fields = getattr(argument.type, "pointee", None)
    if isinstance(fields, ir.LiteralStructType):
        argument.add_attribute("noalias")
        argument.attributes.dereferenceable = cpu_target.target_context.get_abi_sizeof(fields)


class _Entry(_Unoptimised):
    def finalize(self) -> None:
        module = self._final_module
        own = {symbol.name for symbol in _defined_in(module)}
        for library in _called_by(self):
            code = library._final_module if isinstance(library, _Part) else library._get_module_for_linking()
            module.link_in(code, preserve=True)
        for symbol in _defined_in(module):
            if symbol.name not in own:
                symbol.linkage = "internal"  # so LLVM knows all its callers, and drops it once it is inlined
        self._optimize_final_module()
        module.verify()
        self._finalize_final_module()

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(_SPEED_LEVEL)
        tuning.loop_vectorization = True
        tuning.loop_unrolling = tuning.loop_interleaving = False  # most loops are too short to repay the setting up
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


def _defined_in(module: Any) -> list[Any]:
    return [symbol for symbol in (*module.functions, *module.global_variables) if not symbol.is_declaration]


def _called_by(entry: _Entry) -> list[Any]:
    """Each library that the entry needs, once. numba's own come last: LLVM takes from them only what is called."""
    called = list(dict.fromkeys(entry._linking_libraries))
    for library in called:  # which grows meanwhile
        if isinstance(library, _Part):
            called += [each for each in dict.fromkeys(library._linking_libraries) if each not in called]
    return sorted(called, key=lambda library: not isinstance(library, _Part))
