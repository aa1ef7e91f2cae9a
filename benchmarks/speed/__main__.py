"""Run the cases, print their rows, and write them into docs/benchmarks.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from llvmlite import binding

from assay.base.threads import thread_count
from benchmarks.speed import Case, all_cases, table

ROOT = Path(__file__).resolve().parents[2]
THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def fair_environment() -> dict[str, str]:
    """Give every peer all the cores, and the best BLAS kernel.

    An OpenBLAS that is older than the processor falls back to a slow kernel unless told, and a
    machine's own setting may name a slow one too.
    """
    environment = dict(os.environ) | dict.fromkeys(THREAD_SETTINGS, str(thread_count()))
    features = binding.get_host_cpu_features()
    if features.get("avx2"):
        environment["OPENBLAS_CORETYPE"] = "SkylakeX" if features.get("avx512bw") else "Haswell"
    return environment


def run(case: Case, quick: bool) -> dict | None:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "result.json")
        command = [sys.executable, "-m", "benchmarks.speed.timing", case.name, str(output)]
        environment = fair_environment() | dict(case.environment)
        done = subprocess.run(command + ["--quick"] * quick, cwd=ROOT, env=environment)
        return None if done.returncode else json.loads(output.read_text(encoding="utf-8"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="cases with TEXT in their name")
    parser.add_argument("--quick", action="store_true", help="small data; leave the docs alone")
    options = parser.parse_args()
    cases = all_cases()
    names = [case.name for case in cases]
    chosen = [case for case in cases if options.only.lower() in case.name.lower()]
    if not chosen:
        parser.error(f"no case has {options.only!r} in its name. The cases: {'; '.join(names)}")

    rows, blas, failed = {}, set(), []
    print(*table.HEADER, sep="\n", flush=True)
    for case in chosen:
        result = run(case, options.quick)
        if result is None:
            failed.append(case.name)
            continue
        rows[case.name] = table.rows_of(case, result)
        blas.update(result["blas"])
        print(*rows[case.name], sep="\n", flush=True)
        times = (f"{name} {table.duration(time)}" for name, time in result["seconds"].items())
        print("   ", "; ".join(times), file=sys.stderr)
        if not options.quick:
            table.rewrite(ROOT / "docs" / "benchmarks.md", names, rows, blas)
    print("", *table.setting(blas), sep="\n")
    if failed:
        print(f"Failed, and not written: {'; '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
