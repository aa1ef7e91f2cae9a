"""Run the worlds of docs/error-rates.md, or of one group, and rewrite that page's tables."""

import argparse
import json
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

from benchmarks.simulation import grid, groups, named, samples, tables
from benchmarks.simulation.registry import measure_by_name
from benchmarks.simulation.running import logged_rates

DOCS = Path(__file__).parents[2] / "docs"
_THREADS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "POLARS_MAX")


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", choices=groups.NAMES, help="these worlds, for their own page")
    parser.add_argument("--workers", type=int, default=2, metavar="N")
    parser.add_argument("--log", type=Path, help="keep each world's rates here, and resume from it")
    parser.add_argument(
        "--only",
        action="append",
        metavar="TEXT",
        help="print every rate of the worlds with this in their name; may be repeated",
    )
    parser.add_argument("--trials", type=int, metavar="N", help="one look of N trials; only prints")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--full", action="store_true", help="the whole grid, which takes hours")
    return parser.parse_args()


def _measured(names, given):
    """Each world's line of the log, as soon as there is one."""
    log, waiting = given.log, dict.fromkeys(names)
    for line in map(json.loads, log.read_text().splitlines() if log and log.exists() else []):
        if line["world"] in waiting and (line["seed"], line["trials"]) == (
            given.seed,
            given.trials,
        ):
            del waiting[line["world"]]
            yield line
    os.environ.update({f"{name}_THREADS": "1" for name in _THREADS})
    pool = ProcessPoolExecutor(given.workers, get_context("spawn"))
    try:
        asked = (given.seed, given.trials, given.group)
        jobs = [pool.submit(measure_by_name, name, *asked) for name in waiting]
        for job in as_completed(jobs):
            line = job.result()
            if log:
                with log.open("a") as file:
                    file.write(json.dumps(line) + "\n")
            yield line
    finally:
        pool.shutdown(cancel_futures=True)


def _chosen(given):
    """The named worlds, the grid's studies, and the page and the mark of their tables."""
    if given.group:
        group = groups.group(given.group)
        return group.WORLDS, (), DOCS / group.PAGE, f"<!-- simulation: {given.group} -->"
    worlds = named.available()
    if named.AMES not in worlds:
        print(f"Leaving out {named.AMES.name}: there is no {samples.HOUSES}.", file=sys.stderr)
    return worlds, grid.studies(given.full), DOCS / "error-rates.md", "<!-- simulation -->"


def rewrite(page, mark, text):
    marked = re.compile(rf"(?<={mark}\n).*?(?=<!-- /simulation -->)", re.DOTALL)
    written, found = marked.subn(lambda _: text, page.read_text("utf-8"))
    if not found:
        sys.exit(f"{page} has no {mark}, followed by <!-- /simulation -->, for the table.")
    page.write_text(written, "utf-8")


def main():
    given = _arguments()
    worlds, studies, page, mark = _chosen(given)
    names = [each.name for each in (*worlds, *studies)]
    if given.only:
        names = [name for name in names if any(t.lower() in name.lower() for t in given.only)]
    if not names:
        sys.exit("No world has that in its name.")
    rates = {}
    for line in _measured(names, given):
        found = rates[line["world"]] = logged_rates(line)
        print(f"{line['world']} ({line['seconds']} s)", flush=True)
        if given.only:
            print(tables.in_full(found), flush=True)
    if given.only:
        return
    text = tables.markdown(worlds, studies, rates)
    print(text)
    if not given.trials:
        rewrite(page, mark, text)


if __name__ == "__main__":
    main()
