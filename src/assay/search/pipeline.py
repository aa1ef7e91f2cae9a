"""Numba's compiler, less the work that plain loops over numbers do not need.

A variable keeps one type. The loops are written in vectors already, so LLVM is told not to unroll
or vectorise them.
"""

# mypy: disable-error-code="no-untyped-call, attr-defined, no-untyped-def"

from typing import Any

from numba import types
from numba.core import codegen, compiler, compiler_machinery, lowering, typed_passes, untyped_passes

_signatures: dict[Any, Any] = {}


class _RememberingContext:
    """A typing context that types each call once for each set of argument types."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, tuple(arguments), tuple(keywords.items())
        if key not in _signatures:
            _signatures[key] = self._context.resolve_function_type(function, arguments, keywords)
        return _signatures[key]


class _Typing(typed_passes.NopythonTypeInference):
    _name = "assay_compact_typing"

    def run_pass(self, state: Any) -> Any:
        context, state.typingctx = state.typingctx, _RememberingContext(state.typingctx)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = context


class _Lower(lowering.Lower):
    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        self.function.attributes.add("optsize")

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Without the search for a form with constant operands, which types it all again."""
        signature = self.fndesc.calltypes[expr]
        operands = map(self._cast_var, (expr.lhs, expr.rhs), signature.args)
        result = self.context.get_function(op, signature)(self.builder, tuple(operands))
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        """Numba compiles a function for each constant place in a tuple."""
        place = self.typeof(index.name)
        if isinstance(self.typeof(value.name), types.UniTuple) and isinstance(place, types.Literal):
            return self.builder.extract_value(self.loadvar(value.name), place.literal_value)
        return super().lower_getitem(resty, expr, value, index, signature)


class _KernelLibrary(codegen.JITCodeLibrary):
    """Code that is optimised only as a whole, and once: there are no reference counts to prune."""

    def _optimize_final_module(self) -> None:
        made = self._codegen._module_pass_manager(loop_vectorize=False, slp_vectorize=False)
        # From Numba 0.62 on, the passes come with their builder.
        passes, *builder = made if isinstance(made, tuple) else [made]
        passes.run(self._final_module, *builder)

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout


class PartLibrary(_KernelLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Lowering(typed_passes.NativeLowering):
    _name = "assay_compact_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> Any:
        if state.library is None:
            state.library = _KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        return super().run_pass(state)


for _pass in (_Typing, _Lowering):
    compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)(_pass)

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    _Typing,
    typed_passes.AnnotateTypes,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class Compact(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler_machinery.PassManager("compact")
        for step in _PASSES:
            manager.add_pass(step)
        manager.finalize()
        return [manager]
