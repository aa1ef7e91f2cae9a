"""How fast the screen's comparison runs with nothing else to do: all in registers."""

import functools
import platform
import time

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils

from assay.base.threads import run_on_threads, thread_count
from assay.search import tiles
from assay.search.decorators import instruction
from assay.search.layouts import LAYOUTS

STEPS = 2_000_000
REGISTER = "v" if platform.machine() in ("x86_64", "AMD64") else "w"  # Any vector register.


@functools.cache
def byte_pairs_per_second(norm: int) -> float:
    """On all cores together, at the best of several tries."""
    layout = LAYOUTS[tiles.best_layout(norm)]
    kind = ir.VectorType(ir.IntType(8 * layout.group), layout.lanes)
    chains = layout.vectors * layout.queries

    def emit(context, builder, signature, args):
        def opaque(value):
            """A value that the compiler can neither predict nor drop, at no cost."""
            return builder.asm(ir.FunctionType(kind, [kind]), "", f"={REGISTER},0", [value], True)

        sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(chains)]
        query, rows = opaque(kind(None)), cgutils.alloca_once_value(builder, kind(None))
        with cgutils.for_range(builder, args[0]):
            for held in sums:
                builder.store(opaque(builder.load(rows)), rows)
                stepped = layout.step(builder, builder.load(held), builder.load(rows), query)
                builder.store(opaque(stepped), held)

    compare = instruction(lambda _, steps: (types.void(types.int64), emit))
    spin = njit(nogil=True)(lambda steps: compare(steps))
    spin(1)

    def seconds():
        start = time.perf_counter()
        run_on_threads(spin, [STEPS] * thread_count())
        return time.perf_counter() - start

    pairs = thread_count() * STEPS * chains * layout.lanes * layout.group
    return pairs / min(seconds() for _ in range(20))
