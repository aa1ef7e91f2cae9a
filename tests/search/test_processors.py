"""Other processors than this one: run what can be run, and read the assembly of the rest."""

import dataclasses
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

from assay.search import screen, tiles
from tests.search.support import assert_like_scan, rows_and_queries

x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86-64")

DIGEST = """
import hashlib
from assay.search import Index, tiles
from tests.search.support import rows_and_queries
digest = hashlib.sha256()
for shape in ("normal", "clusters", "whole"):
    X, Q = rows_and_queries(shape, 0, 900, 141)
    for distance in ("euclidean", "cosine"):
        for part in Index(X, distance, engine="screen").query(Q, 5):
            digest.update(part.tobytes())
print(tiles.best_layout(2), digest.hexdigest())
"""
ASSEMBLY = """
from assay.base import compiling
from assay.search import tiles
compiling._cache_for = lambda function: compiling._NoCache()
print(tiles.supported(2)[0], tiles.compiled(tiles.supported(2)[0])._library.get_asm_str())
"""


def run_for(processor, features, script):
    environment = os.environ | {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=environment,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split(maxsplit=1)


@pytest.mark.parametrize(
    ("processor", "features", "layout"), [("generic", "", "portable"), ("haswell", "+avx2", "avx2")]
)
def test_a_forced_target_gives_the_same_bits(processor, features, layout, capsys):
    if layout not in tiles.supported(2):
        pytest.skip(f"this processor lacks {features}")
    if layout == tiles.best_layout(2) != "portable":
        pytest.skip("every other test runs this layout")
    exec(DIGEST, {})
    here = capsys.readouterr().out.split(maxsplit=1)[1]
    assert run_for(processor, features, DIGEST) == [layout, here]


@x86
@pytest.mark.parametrize(
    ("processor", "features", "name", "register"),
    [
        ("cascadelake", "+avx512vnni", "avx512-vnni", "zmm"),
        ("alderlake", "+avxvnni", "avx-vnni", "ymm"),
    ],
)
def test_vnni_compiles_to_one_instruction_a_step(processor, features, name, register):
    chosen, assembly = run_for(processor, features, ASSEMBLY)
    steps = [line for line in assembly.splitlines() if "vpdpbusd" in line]
    assert chosen == name
    assert len(steps) >= tiles.LAYOUTS[name].vectors * tiles.LAYOUTS[name].queries
    assert all(register in line for line in steps)


@pytest.mark.parametrize("name", ["avx512-vnni", "avx-vnni"])
def test_the_vnni_layouts_with_a_portable_step(name, monkeypatch):
    stand_in = f"{name}, portable step"
    layout = dataclasses.replace(tiles.LAYOUTS[name], step=tiles.LAYOUTS["portable"].step)
    monkeypatch.setitem(tiles.LAYOUTS, stand_in, layout)
    monkeypatch.setattr(screen, "best_layout", lambda norm: stand_in)
    assert tiles.scores_are_right(stand_in)
    for columns in (13, 140):
        assert_like_scan("screen", *rows_and_queries("normal", 1, 700, columns), 5)


def test_a_layout_that_fails_its_self_check_is_passed_over(monkeypatch):
    faulty = dataclasses.replace(tiles.LAYOUTS["portable"], step=lambda _, sums, *codes: sums)
    monkeypatch.setattr(tiles, "LAYOUTS", {"faulty": faulty, "portable": tiles.LAYOUTS["portable"]})
    with pytest.warns(UserWarning, match="faulty search code failed its self-check"):
        assert tiles.best_layout.__wrapped__(2) == "portable"


def test_the_fastest_layout_for_this_processor_is_the_one_in_use():
    if "NUMBA_CPU_NAME" in os.environ:
        pytest.skip("the target is forced")
    host = binding.get_host_cpu_features()
    names = {
        "avx512vnni": "avx512-vnni",
        "avxvnni": "avx-vnni",
        "avx512bw": "avx512",
        "avx2": "avx2",
    }
    expected = next((name for feature, name in names.items() if host.get(feature)), "portable")
    assert tiles.best_layout(2) == expected
