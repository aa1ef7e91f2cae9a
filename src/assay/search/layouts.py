"""For each family of processors: its lanes, and the step that compares 8-bit codes."""

# mypy: disable-error-code="no-untyped-call, attr-defined"

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir
from numba.core import registry

from assay.search.vectors import I8, emit_call

_PLAIN_DOT = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @dot(<16 x i8> %a, <16 x i8> %b) {
  %x = sext <16 x i8> %a to <16 x i32>
  %y = sext <16 x i8> %b to <16 x i32>
  %products = mul <16 x i32> %x, %y
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""


@dataclass(frozen=True)
class TileLayout:
    """A tile is `queries` by `vectors` registers. A lane holds `group` codes of one row.

    Rows' codes are raised until none is negative, unless the step takes `signed_rows`.
    """

    norm: int
    feature: str
    step: Callable[..., Any]
    lanes: int
    group: int
    vectors: int
    queries: int
    signed_rows: bool = False

    @property
    def panel(self) -> int:
        return self.lanes * self.vectors

    @property
    def entry(self) -> int:
        """The bytes of a query's group. Pairs are stored twice, as 32 bits broadcast for free."""
        return max(4, self.group)


def _as_bytes(builder: Any, *vectors: Any) -> list[Any]:
    kind = vectors[0].type
    return [
        builder.bitcast(v, ir.VectorType(I8, kind.count * kind.element.width // 8)) for v in vectors
    ]


def _vnni(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    # Older LLVMs declare the codes as 32-bit lanes, and newer ones convert that form.
    return emit_call(builder, name, sums.type, sums, rows, query)


def _arm_dot(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    codes = _as_bytes(builder, rows, query)
    return emit_call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, *codes)


def _arm_differences(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    a, b = _as_bytes(builder, rows, query)
    gaps, ones = emit_call(builder, "llvm.aarch64.neon.uabd.v16i8", a.type, a, b), a.type([1] * 16)
    return emit_call(builder, "llvm.aarch64.neon.udot.v4i32.v16i8", sums.type, sums, gaps, ones)


def _added(name: str) -> Callable[..., Any]:
    def step(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
        codes = _as_bytes(builder, rows, query)
        return builder.add(sums, emit_call(builder, f"llvm.x86.{name}", sums.type, *codes))

    return step


def _codes(builder: Any, vector: Any, signed: bool) -> list[Any]:
    """Each byte of a lane, widened to the lane."""
    bits, count = vector.type.element.width, vector.type.count
    down = builder.ashr if signed else builder.lshr
    raised = [builder.shl(vector, vector.type([up] * count)) for up in range(0, bits, 8)]
    return [down(byte, vector.type([bits - 8] * count)) for byte in raised]


def _plain_dot(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    for a, b in zip(_codes(builder, rows, False), _codes(builder, query, True), strict=True):
        sums = builder.add(sums, builder.mul(a, b))
    return sums


def _plain_differences(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    a, b = _as_bytes(builder, rows, query)
    above = builder.icmp_unsigned(">", a, b)
    gaps = builder.sub(builder.select(above, a, b), builder.select(above, b, a))
    for gap in _codes(builder, builder.bitcast(gaps, sums.type), False):
        sums = builder.add(sums, gap)
    return sums


LAYOUTS = {  # The fastest first.
    "avx512-vnni": TileLayout(2, "+avx512vnni", _vnni, lanes=16, group=4, vectors=4, queries=5),
    "avx-vnni": TileLayout(2, "+avxvnni", _vnni, lanes=8, group=4, vectors=2, queries=5),
    "avx512": TileLayout(
        2, "+avx512bw", _added("avx512.pmaddubs.w.512"), lanes=32, group=2, vectors=4, queries=5
    ),
    "avx2": TileLayout(
        2, "+avx2", _added("avx2.pmadd.ub.sw"), lanes=16, group=2, vectors=2, queries=5
    ),
    "arm": TileLayout(
        2, "+dotprod", _arm_dot, lanes=4, group=4, vectors=4, queries=5, signed_rows=True
    ),
    "portable": TileLayout(2, "", _plain_dot, lanes=8, group=2, vectors=2, queries=4),
    "avx512-manhattan": TileLayout(
        1, "+avx512bw", _added("avx512.psad.bw.512"), lanes=8, group=8, vectors=4, queries=5
    ),
    "avx2-manhattan": TileLayout(
        1, "+avx2", _added("avx2.psad.bw"), lanes=4, group=8, vectors=2, queries=5
    ),
    "arm-manhattan": TileLayout(
        1, "+dotprod", _arm_differences, lanes=4, group=4, vectors=4, queries=5
    ),
    "portable-manhattan": TileLayout(
        1, "", _plain_differences, lanes=8, group=2, vectors=2, queries=4
    ),
}


def supported(norm: int) -> list[str]:
    """The layouts that Numba's target processor can run."""
    features = {"", *target_features(*registry.cpu_target.target_context.codegen().magic_tuple())}
    return [
        n for n, layout in LAYOUTS.items() if layout.norm == norm and layout.feature in features
    ]


def target_features(triple: str, processor: str, listed: str) -> list[str]:
    """Arm's dot product is often implied by the processor's name, and not listed.

    Asking LLVM for an instruction that the target lacks would end the process. So it is given a
    plain dot product, to see whether it chooses the instruction by itself.
    """
    features = listed.split(",")
    if not triple.startswith(("aarch64", "arm64")):
        return features
    target = binding.Target.from_triple(triple)
    machine = target.create_target_machine(cpu=processor, features=listed)
    has_dot = "sdot" in machine.emit_assembly(binding.parse_assembly(_PLAIN_DOT))
    return features + ["+dotprod"] * has_dot
