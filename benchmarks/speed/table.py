"""The table of results, and its place in the docs."""

import contextlib
import platform
from importlib import metadata
from pathlib import Path

from llvmlite import binding

from assay.base.files import atomic_write
from assay.base.threads import thread_count
from benchmarks.speed import OURS, Case

OPENING, CLOSING = "<!-- speed -->", "<!-- /speed -->"
HEADER = [
    "| Work | Assay | Fastest peer | Ratio | Target | Peak memory: Assay, peer | Hardware limit |",
    "|---|--:|---|--:|---|--:|--:|",
]
VECTORS = ("avx2", "avx512bw", "avxvnni", "avx512vnni", "neon")
BLAS = "BLAS kernels: "
PACKAGES = (
    "assay-ml numpy numba polars scipy pandas scikit-learn scikit-learn-intelex faiss-cpu "
    "pykdtree rapidstats pytrec-eval-terrier ranx"
)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def rows_of(case: Case, result: dict) -> list[str]:
    """One row for each target."""
    seconds, memory, rows = result["seconds"], result["memory"], []
    for target in case.targets:
        peer = min(target.against or case.peers, key=seconds.get)
        ratio = seconds[peer] / seconds[OURS]
        cells = [
            case.name,
            duration(seconds[OURS]),
            f"{peer}, {duration(seconds[peer])}",
            f"{ratio:,.2f}x" if ratio < 10 else f"{ratio:,.0f}x",
            f"{target.ratio:g}x, {'met' if ratio >= target.ratio else '**missed**'}",
            f"{memory[OURS] / 1e6:,.0f}, {memory[peer] / 1e6:,.0f} MB",
            f"{result['floor'] / seconds[OURS]:.0%}" if result["floor"] else "",
        ]
        rows.append(f"| {' | '.join(cells)} |")
    return rows


def setting(blas: set[str]) -> list[str]:
    features = binding.get_host_cpu_features()
    vectors = [name for name in VECTORS if features.get(name)]
    versions = []
    for package in PACKAGES.split():
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return [
        f"Hardware: {thread_count()} cores of {binding.get_host_cpu_name()} "
        f"({', '.join([platform.machine(), *vectors])}), {platform.system()}.",
        f"Versions: Python {platform.python_version()}, {', '.join(versions)}.",
        f"{BLAS}{'; '.join(sorted(blas)) or 'none'}.",
    ]


def rewrite(page: Path, order: list[str], rows: dict[str, list[str]], blas: set[str]) -> None:
    """Replace the rows of the cases that were run, and keep those of the others."""
    text = page.read_text(encoding="utf-8") if page.exists() else "# Benchmarks\n"
    if OPENING not in text:
        text += f"\n{OPENING}\n{CLOSING}\n"
    before, rest = text.split(OPENING, 1)
    inside, after = rest.split(CLOSING, 1)
    old, table = inside.splitlines(), list(HEADER)
    for name in order:
        table += rows.get(name) or [line for line in old if line.startswith(f"| {name} |")]
    if set(order) - set(rows):
        listed = [line[len(BLAS) : -1] for line in old if line.startswith(BLAS)]
        blas = blas.union(*(line.split("; ") for line in listed)) - {"none"}
    block = "\n".join([OPENING, *table, "", *setting(blas), CLOSING])
    with atomic_write(page) as file:
        file.write((before + block + after).encode())
