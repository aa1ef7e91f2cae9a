"""How the search's kernels and their parts are declared, so that they compile quickly.

They allocate nothing, so they count no references. Numba would optimise and assemble each part
alone and again inside each caller; here that happens once, in the kernel.
"""

# mypy: disable-error-code="no-untyped-call, attr-defined, no-untyped-def"

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import (
    cgutils,
    compiler,
    registry,
)
from numba.extending import intrinsic

from assay.base import compiling
from assay.base.jit import kernel
from assay.search.pipeline import Compact, PartLibrary

_OPTIONS: dict[str, Any] = {"_nrt": False, "pipeline_class": Compact}

bare_kernel = kernel(**_OPTIONS)


def routine(function: Callable[..., Any], signature: Any) -> Any:
    """A function that kernels call by its `.address`, so that it is compiled once for them all."""
    return compiling.c_function(function, signature, Compact)


def _part(function: Callable[..., Any], inline: bool) -> Any:
    @functools.cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        target = registry.cpu_target
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.forceinline = "numpy", inline
        contexts = target.typing_context, target.target_context
        library = PartLibrary(target.target_context.codegen(), function.__qualname__)
        return compiler.compile_extra(
            *contexts, function, arguments, None, flags, {}, library, Compact
        )

    def define(_: Any, *arguments: Any) -> Any:
        part = compiled(tuple(map(types.unliteral, arguments)))

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            context.add_linking_libs([part.library])
            values = cgutils.unpack_tuple(builder, args[0])
            call = context.call_internal_no_propagate
            return call(builder, part.fndesc, part.signature, values)[1]

        return part.signature.return_type(types.StarArgTuple(part.signature.args)), emit

    declared = intrinsic(define)
    declared.plain = function
    return declared


def inlined(function: Callable[..., Any]) -> Any:
    """A part that is copied into each caller."""
    return _part(function, inline=True)


def outlined(function: Callable[..., Any]) -> Any:
    """A larger part, which is called."""
    return _part(function, inline=False)


def instruction(define: Callable[..., Any]) -> Any:
    """An operation in LLVM, from a function of types that returns its signature and emitter."""
    return intrinsic(prefer_literal=True)(define)
