"""Simulate each step of the workflow, and rewrite the table on its page of the manual."""

import argparse
import zlib
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.simulation.__main__ import DOCS, rewrite

STEPS = ("planning", "cross_validation", "rules", "monitoring")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"any of {', '.join(STEPS)}")
    parser.add_argument("--share", type=float, default=1, help="of the trials; only prints")
    parser.add_argument("--log", type=Path, help="keep each world's row here, and resume from it")
    given = parser.parse_args()
    done = given.log.read_text("utf-8").splitlines() if given.log and given.log.exists() else []
    for name in given.steps or STEPS:
        step = import_module(f"{__package__}.{name}")
        lines = [_line(step.HEAD), "|---|" + "--:|" * (len(step.HEAD) - 1)]
        for world, run in step.WORLDS.items():
            line = next((each for each in done if each.startswith(f"| {world} |")), None)
            if line is None:
                rng = np.random.default_rng(zlib.crc32(world.encode()))
                line = _line([world, *run(rng, max(round(step.TRIALS * given.share), 2))])
                if given.log:
                    with given.log.open("a", encoding="utf-8") as file:
                        file.write(line + "\n")
            print(line, flush=True)
            lines.append(line)
        if given.share == 1:
            rewrite(DOCS / step.PAGE, f"<!-- simulation: {name} -->", "\n".join(lines) + "\n")


def _line(cells):
    texts = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"| {' | '.join(texts)} |"


if __name__ == "__main__":
    main()
