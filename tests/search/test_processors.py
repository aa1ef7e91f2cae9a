"""Other processors than this one: run what can be run, and read the assembly of the rest."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding, ir

from assay.search import layouts, screen, tiles
from assay.search.layouts import LAYOUTS
from tests.search.support import assert_like_scan, rows_and_queries

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
# The distances are those of the scan. The screen's portable step is run in test_engines.py.
DIGEST = """
import hashlib
from assay.search import Index
from tests.search.support import rows_and_queries
digest = hashlib.sha256()
for shape in ("normal", "clusters", "whole"):
    X, Q = rows_and_queries(shape, 0, 900, 141)
    digest.update(Index(X, "cosine", engine="scan").pairwise(Q).tobytes())
print(digest.hexdigest())
"""


def target(triple):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        return binding.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip(f"this LLVM cannot compile for {triple}")


def test_a_processor_with_no_wide_vectors_or_fused_products_gives_the_same_bits(capsys):
    exec(DIGEST, {})
    done = subprocess.run(
        [sys.executable, "-c", DIGEST],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.stdout == capsys.readouterr().out, done.stderr


@pytest.mark.parametrize(
    ("name", "triple", "processor", "step", "register"),
    [
        ("avx512-vnni", X86, "cascadelake", "vpdpbusd", "zmm"),
        ("avx-vnni", X86, "alderlake", "vpdpbusd", "ymm"),
        ("avx512", X86, "skylake-avx512", "vpmaddubsw", "zmm"),
        ("avx512-manhattan", X86, "skylake-avx512", "vpsadbw", "zmm"),
        ("arm", ARM, "neoverse-n1", "sdot", ".4s"),
        ("arm-manhattan", ARM, "neoverse-n1", "udot", ".4s"),
    ],
)
def test_a_step_compiles_to_its_instruction(name, triple, processor, step, register):
    layout, module = LAYOUTS[name], ir.Module()
    pointers = [ir.IntType(bits).as_pointer() for bits in (8, 16, 8, 32, 16)]
    kind = ir.FunctionType(ir.VoidType(), pointers + [ir.IntType(64)] * 6)
    function = ir.Function(module, kind, "tile")
    builder = ir.IRBuilder(function.append_basic_block())
    tiles.emit_tile(builder, layout, layout.queries, function.args[:8], function.args[8:])
    builder.ret_void()
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    assembly = target(triple).create_target_machine(cpu=processor).emit_assembly(parsed)
    steps = [line for line in assembly.splitlines() if f"\t{step}\t" in line]
    assert len(steps) == layout.vectors * layout.queries
    assert all(register in line for line in steps)


@pytest.mark.parametrize(
    ("processor", "has_it"), [("neoverse-n1", True), ("apple-m1", True), ("cortex-a72", False)]
)
def test_arms_dot_product_is_known_from_the_name_of_the_processor(processor, has_it):
    target(ARM)
    assert ("+dotprod" in layouts.target_features(ARM, processor, "+neon")) == has_it


def signed_dot(builder, sums, rows, query):
    for pair in zip(*(layouts._codes(builder, v, True) for v in (rows, query)), strict=True):
        sums = builder.add(sums, builder.mul(*pair))
    return sums


@pytest.mark.parametrize("name", ["avx512-vnni", "arm"])
def test_layouts_of_four_codes_a_lane_with_a_portable_step(name, monkeypatch):
    stand_in = f"{name}, portable step"
    step = signed_dot if LAYOUTS[name].signed_rows else LAYOUTS["portable"].step
    monkeypatch.setitem(LAYOUTS, stand_in, dataclasses.replace(LAYOUTS[name], step=step, queries=1))
    monkeypatch.setattr(screen, "best_layout", lambda norm: stand_in)
    assert tiles.scores_are_right(stand_in)
    for columns in (13, 140):
        assert_like_scan("screen", *rows_and_queries("normal", 1, 700, columns), 5)


def not_llvm(builder, sums, rows, query):
    return layouts.emit_call(builder, "llvm.ctpop.i32", sums.type, sums, rows)


@pytest.mark.parametrize(
    ("step", "fault"),
    [(lambda _, sums, *codes: sums, "failed its self-check"), (not_llvm, "could not be compiled")],
)
def test_a_faulty_layout_is_passed_over(step, fault, monkeypatch):
    name, best = f"faulty {step.__name__}", tiles.best_layout(2)
    faulty = dataclasses.replace(LAYOUTS["portable"], step=step, vectors=1, queries=1)
    monkeypatch.setitem(LAYOUTS, name, faulty)
    monkeypatch.setattr(tiles, "supported", lambda norm: [name, best])
    with pytest.warns(UserWarning, match=f"{name} search code {fault}"):
        assert tiles.best_layout.__wrapped__(2) == best


def test_the_fastest_layout_for_this_processor_is_the_one_in_use():
    host = binding.get_host_cpu_features()
    if "NUMBA_CPU_NAME" in os.environ or "sse2" not in host:
        pytest.skip("the target is forced, or is not x86")
    names = {
        "avx512vnni": "avx512-vnni",
        "avxvnni": "avx-vnni",
        "avx512bw": "avx512",
        "avx2": "avx2",
    }
    expected = next((name for feature, name in names.items() if host.get(feature)), "portable")
    assert tiles.best_layout(2) == expected
