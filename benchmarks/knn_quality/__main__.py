"""k-NN's quality: `python -m benchmarks.knn_quality FOLDER [--other SRC]`.

Results are kept in FOLDER, so a run that is stopped carries on. Once all are there, the tables in
docs/benchmarks.md are rewritten. The status is 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.knn_quality import page
from benchmarks.knn_quality.measuring import read_log
from benchmarks.knn_quality.models import MODELS
from benchmarks.knn_quality.tables import HALVES

ROOT = Path(__file__).resolve().parents[2]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--other", metavar="SRC", help="the `src` of release 0.1, to compare with")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    log = given.folder.resolve() / "quality.jsonl"
    for name in MODELS:
        if name == "other" and not given.other:
            continue
        source = {"PYTHONPATH": str(Path(given.other).resolve())} if name == "other" else {}
        for half in HALVES:
            command = [sys.executable, "-m", "benchmarks.knn_quality.measuring", name, half, log]
            subprocess.run(command, check=True, cwd=ROOT, env=os.environ | source)
    text, met = page.summary(read_log(log))
    print(text)
    page.rewrite(ROOT / "docs" / "benchmarks.md", "knn-quality", text)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
