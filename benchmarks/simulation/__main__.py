"""Run every cell and rewrite the tables in docs/statistics.md: python -m benchmarks.simulation."""

import argparse
import json
import re
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.simulation import tables
from benchmarks.simulation.coverage import interval_trials
from benchmarks.simulation.decisions import comparison_trials, segment_trials, threshold_trials
from benchmarks.simulation.worlds import World, cells

PAGE = Path(__file__).parents[2] / "docs" / "statistics.md"
# Each kind of trial, with how many a cell gets at first.
TRIALS = {interval_trials: 300, threshold_trials: 60, comparison_trials: 60, segment_trials: 60}
# The worst of thousands of noisy rates is mostly noise, so a rate that looks bad is measured
# again, on this many times as many fresh samples, and that figure stands as its worst.
CLOSER_LOOK = 6


def looks_bad(kind, rate):
    return rate < 0.93 if kind == "covered" else kind.startswith("false") and rate > 0.065


def run(cell, seed):
    world, rng, records = World(cell), np.random.default_rng(seed), []
    for trials, count in TRIALS.items():
        count = count if cell.rows < 3000 else count // 2
        first = trials(world, count, rng)
        doubted = {
            name
            for (kind, name), seen in first.items()
            if looks_bad(kind, np.mean(seen)) and tables.is_promised(asdict(cell), name)
        }
        second = trials(world, CLOSER_LOOK * count, rng, doubted) if doubted else {}
        for (kind, name), seen in first.items():
            closer = second.get((kind, name), seen)
            rates = {"rate": np.mean(seen), "closer": np.mean(closer), "trials": len(closer)}
            records.append({**asdict(cell), "cell": str(cell), "kind": kind, "name": name, **rates})
    return records


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", type=Path, help="keep each cell's rates here, and resume from it")
    log, done = parser.parse_args().log, defaultdict(list)
    for line in log.read_text().splitlines() if log and log.exists() else []:
        record = json.loads(line)
        done[record["cell"]].append(record)
    for seed, cell in enumerate(cells()):
        if str(cell) not in done:
            print(cell, flush=True)
            done[str(cell)] = run(cell, seed)
            if log:
                with log.open("a") as file:
                    file.writelines(json.dumps(record) + "\n" for record in done[str(cell)])
    text = tables.markdown([record for records in done.values() for record in records])
    marked = re.compile(r"(?<=<!-- simulation -->\n).*(?=<!-- /simulation -->)", re.DOTALL)
    PAGE.write_text(marked.sub(lambda _: text, PAGE.read_text("utf-8")), "utf-8")
    print(text)


if __name__ == "__main__":
    main()
