"""Numba's compiler, without the work that kernels do not need."""

import copy
import functools
import gc
from collections import Counter
from itertools import chain
from operator import is_, is_not, pow
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import ir, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.datamodel import ArgPacker, models
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.lowering import Lower
from numba.core.registry import cpu_target

from .cache import digest


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """A kernel's LLVM code, which is optimised once, when its helpers have joined it."""

    reshapes_loops = True

    def add_linking_library(self, library: Any) -> None:
        """List a callee and its helpers, each after all its callers: LLVM links on demand."""
        library._ensure_finalized()
        added = [library, *(library._linking_libraries if type(library) is _HelperLibrary else [])]
        earlier: list[Any] = self._linking_libraries
        self._linking_libraries: list[Any] = [e for e in earlier if e not in added] + added

    def _optimize_functions(self, module: Any) -> None:
        """Only move variables into registers, so that there is less to copy into callers."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        """LLVM's usual passes, without the round that Numba adds for reference counts."""
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = binding.Linkage.internal  # If called once, it is then merged.
        for variable in self._final_module.global_variables:
            if variable.linkage == binding.Linkage.common:  # Environments, which are slow to load.
                variable.linkage = binding.Linkage.linkonce_odr  # Those that are unused now go.
        tuning = binding.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_unrolling = tuning.loop_vectorization = self.reshapes_loops
        tuning.slp_vectorization = False
        builder = binding.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_Library):
    """A helper's LLVM code. Numba would also link it, optimise it and load it by itself."""

    def finalize(self) -> None:
        self._finalized, self._shared_module = True, self._final_module  # No copy is needed.
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = binding.Linkage.linkonce_odr

    @property
    def codegen(self) -> Any:
        """Numba sets the environment through this. A kernel does that for its helpers."""
        return SimpleNamespace(set_env=lambda *_: None)


class _Lower(Lower):  # type: ignore[misc]
    """Writes less LLVM code than Numba's own, for the same machine code."""

    def init(self) -> None:
        """Keep what only the first block assigns, such as arguments, out of memory."""
        super().init()
        names = {
            label: [each.target.name for each in block.find_insts(ir.Assign)]
            for label, block in self.blocks.items()
        }
        counts = Counter(chain(*names.values()))
        self._singly_assigned_vars |= {name for name in names[self.firstblk] if counts[name] == 1}

    def lower_binop(self, result: Any, expression: Any, operator: Any) -> Any:
        """Emit arithmetic by the signature that typing found, which Numba would search again."""
        signature, names = self.fndesc.calltypes[expression], (expression.lhs, expression.rhs)
        if operator is pow or not all(kind in types.number_domain for kind in signature.args):
            return super().lower_binop(result, expression, operator)
        values = [*map(self._cast_var, names, signature.args)]
        value = self.context.get_function(operator, signature)(self.builder, values)
        return self.context.cast(self.builder, value, signature.return_type, result)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "bagwood_lowering"
    lowering_class = _Lower


@register_pass(mutates_CFG=False, analysis_only=False)
class _FoldNoneFields(FunctionPass):  # type: ignore[misc]
    """Settles tests of whether a field of an argument is None, as Numba does for arguments.

    So the code under ``if work.field is not None`` or ``if work.field`` is not even typed if it is.
    """

    _name = "bagwood_fold_none_fields"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code, is_none = state.func_ir, {}
        for each in chain(*(block.find_insts(ir.Assign) for block in code.blocks.values())):
            value, op = each.value, getattr(each.value, "op", None)
            if op == "getattr" and each.target.is_temp:
                owner = guard(get_definition, code, value.value)
                kind = state.args[owner.index] if isinstance(owner, ir.Arg) else None
                if isinstance(kind, types.BaseNamedTuple):
                    is_none[each.target.name] = kind[kind.fields.index(value.attr)] == types.none
                    each.value = ir.Const(None, each.loc) if is_none[each.target.name] else value
            elif op == "binop" and value.fn in (is_, is_not) and value.lhs.name in is_none:
                each.value = ir.Const(is_none[value.lhs.name] == (value.fn is is_), each.loc)
        code._definitions = build_definitions(code.blocks)
        return True


# Kernels have no closures, `with`, literal unrolling or array expressions, and free nothing.
_NEEDLESS_PASSES = {
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,
}


@functools.cache
def _known_call(function: Any, args: tuple[Any, ...]) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, args, {})


def _type_call(function: Any, args: Any, named: Any) -> Any:
    """A call's signature. Numba would search anew at each operator, in each round of typing."""
    if named or isinstance(function, str):  # These take constants, which may have no hash.
        return cpu_target.typing_context.resolve_function_type(function, args, named)
    return _known_call(function, tuple(args))


def _pack_arguments(kinds: Any) -> Any:
    """Pass a named tuple as one value. Numba would take it apart at each call, field by field."""
    manager = cpu_target.target_context.data_model_manager

    def model_of(kind: Any) -> Any:
        if isinstance(kind, types.BaseNamedTuple):
            return models.PrimitiveModel(manager, kind, manager[kind].get_value_type())
        return manager[kind]

    return ArgPacker(SimpleNamespace(lookup=model_of), kinds)


def _short_symbol(name: str, kinds: Any, **tags: Any) -> Any:
    """A function's symbol, which would otherwise spell out every field of every argument."""
    return cpu_target.target_context.mangler(name, [digest(repr(kinds).encode())], **tags)


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Numba's compiler with the savings above, which halve the wait at the first fit."""

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, None, *rest)
        state = self.state
        library = _HelperLibrary if state.flags.no_cpython_wrapper else _Library
        state.library = library(target.codegen(), "bagwood")
        state.library.enable_object_caching()
        state.typingctx = copy.copy(typing)
        state.typingctx.resolve_function_type = _type_call
        state.targetctx = state.targetctx.subtarget(
            get_arg_packer=_pack_arguments, mangler=_short_symbol
        )

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if step not in _NEEDLESS_PASSES
        ]
        pipeline.add_pass_after(_FoldNoneFields, untyped_passes.IRProcessing)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # Most of what the compiler makes lasts, so searching it is a waste.
        try:
            result = super().compile_extra(function)
        finally:
            if collecting:
                if not gc.get_freeze_count():  # Count it all as old, or it is searched at once.
                    gc.freeze()
                    gc.unfreeze()
                gc.enable()
        for environment in result._find_referenced_environments():
            result.library.codegen.set_env(environment.env_name, environment)
        return result


class ShortLoopsCompiler(KernelCompiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library.reshapes_loops = False
