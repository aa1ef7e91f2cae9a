"""Large inputs: `python -m benchmarks.scale [stream] [values] [labels] [parts] [--rows N]`.

stream  Peak memory and time on Parquet with scores and a subgroup, at N rows and a tenth of them.
values  The same for grades, and right or wrong, with 100 tries a question, at half of those rows.
labels  The same for lists of true and predicted labels, out of 50, at a fifth of those rows.
parts   The time and the bytes that one part costs a Dask worker.

Commands run in processes of their own, start-up included. The status is 1 if a target is missed.
"""

import argparse
import json
import pickle
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import psutil

MOST_BYTES, MOST_GROWTH = 1e9, 12
FILES = 10


@dataclass
class Run:
    seconds: float
    processor: float
    peak: int
    printed: dict

    def __str__(self):
        return f"{self.seconds:6.2f} s ({self.processor:.2f} s of CPU), {self.peak / 1e6:,.0f} MB"


def run(*arguments):
    with tempfile.TemporaryFile() as out:
        start, peak, processor = time.perf_counter(), 0, 0.0
        child = psutil.Popen([sys.executable, *map(str, arguments)], stdout=out)
        while child.poll() is None:
            try:
                peak, processor = max(peak, child.memory_info().rss), sum(child.cpu_times()[:2])
            except psutil.Error:
                break
            time.sleep(0.005)
        if child.wait():
            raise subprocess.CalledProcessError(child.returncode, arguments)
        seconds = time.perf_counter() - start
        out.seek(0)
        return Run(seconds, processor, peak, json.load(out))


def report(*arguments):
    return run("-m", "assay", "report", *arguments, "--json")


def predictions(rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < 0.3).astype(np.int8)
    score = 1 / (1 + np.exp(1.2 - 1.5 * truth - rng.normal(size=rows)))
    site = pl.Series(["north", "south", "east", "west"]).gather(rng.integers(0, 4, rows))
    pred = (score >= 0.5).astype(np.int8)
    return pl.DataFrame({"truth": truth, "pred": pred, "score": score, "site": site})


def stream(folder, rows):
    for at in range(FILES):
        predictions(rows // FILES, at).drop("pred").write_parquet(folder / f"{at}.parquet")
    tenth, whole = (report(path, "--by", "site") for path in (folder / "0.parquet", folder))
    for each in (tenth, whole):
        auc = each.printed["metrics"]["roc_auc"]
        print(f"{each.printed['rows']['used']:>12,} rows  {each}", end=", ")
        print(f"AUC {auc['value']:.6f} within {auc.get('error_bound', 0):.1e}")
    growth = whole.seconds / tenth.seconds
    print(f"Ten times the rows took {growth:.1f} times as long.")
    assert whole.printed["rows"]["used"] == rows // FILES * FILES
    return whole.peak < MOST_BYTES and growth <= MOST_GROWTH


def values(folder, rows):
    size, tries, met = rows // FILES // 2, 100, True
    for at in range(FILES):
        rng, question = np.random.default_rng(at), (at * size + np.arange(size)) // tries
        grade = rng.normal(np.cos(question))
        frame = pl.DataFrame({"question": question, "grade": grade, "correct": grade > 0})
        frame.write_parquet(folder / f"{at}.parquet")
    for asked in ("grade", "correct", "correct --metric pass@10"):
        flags = f"--cluster question --value {asked}".split()
        tenth, whole = (report(path, *flags) for path in (folder / "0.parquet", folder))
        for each in (tenth, whole):
            print(f"{each.printed['rows']['used']:>12,} rows  {each}  --value {asked}")
        assert whole.printed["rows"]["used"] == size * FILES
        met &= whole.peak < MOST_BYTES and whole.seconds / tenth.seconds <= MOST_GROWTH
    return met


def labels(folder, rows):
    from benchmarks.speed.cases_multilabel import LABELS, label_matrices

    names, size = pl.Series([f"label {at}" for at in range(LABELS)]), rows // FILES // 5
    sides = zip(("truth", "pred"), label_matrices(size, np.bool_), strict=True)
    lists = {}
    for side, matrix in sides:
        row, label = np.nonzero(matrix)
        entries = pl.DataFrame({"row": row, side: names.gather(label)}).group_by("row").agg(side)
        every = pl.DataFrame({"row": np.arange(size)}).join(entries, "row", "left").sort("row")
        lists[side] = every[side].fill_null([])
    for at in range(FILES):
        shuffled = pl.DataFrame(lists).sample(fraction=1, shuffle=True, seed=at)
        shuffled.write_parquet(folder / f"{at}.parquet")
    paths = (folder / "0.parquet", folder)
    tenth, whole = (report(path, "--task", "multilabel") for path in paths)
    for each in (tenth, whole):
        print(f"{each.printed['rows']['used']:>12,} rows  {each}")
    assert whole.printed["rows"]["used"] == size * FILES
    return whole.peak < MOST_BYTES and whole.seconds / tenth.seconds <= MOST_GROWTH


def parts(folder, rows):
    from assay.distributed.evaluating import PartReader, summarise_part
    from assay.streaming.plan import Planner
    from assay.streaming.request import request_of
    from assay.tables import limits
    from assay.tables.source import open_predictions

    size = min(rows, limits.PART_ROWS)
    predictions(size).write_parquet(path := folder / "part.parquet")
    print(f"One part of {size:,} rows, of 10 billion:")
    for options in ({"pred": "pred"}, {"score": "score"}, {"score": "score", "by": "site"}):
        request = request_of({"truth": "truth", **options})
        source = open_predictions(path, request)
        reader = PartReader(Planner(source.columns, request), None, None, likely=10**10)
        start = time.process_time()
        sent = summarise_part(reader, source.parts[0])
        middle = time.process_time()
        sent.merge(sent.after(1))
        merging, moved = time.process_time() - middle, len(pickle.dumps(sent, protocol=5))
        print(f"  {', '.join(options.values()):12} {middle - start:5.2f} s of CPU,", end=" ")
        print(f"{moved:>10,} bytes sent, {merging * 1e3:.0f} ms a merge")
    shard(np.random.default_rng(0).standard_normal((min(rows // 100, 10**6), 32), np.float32))
    return True


def shard(stored, k=10, asked=1000):
    import assay
    from assay.knn.voting.shards import Shard

    model = assay.KNN(k=k, vote="uniform", scale="none", threads=1).fit(stored)
    finder = model._model.finder
    queries = finder.space.encode(np.random.default_rng(1).standard_normal((asked, 32)))
    held, reach = Shard(finder.space, finder.rows, 0, finder.resources), finder.reach(k, True)
    held.find(queries, reach)
    start = time.process_time()
    found = held.find(queries, reach)
    seconds, sizes = time.process_time() - start, [len(pickle.dumps(x)) for x in (queries, found)]
    print(f"One shard of {len(stored):,} x 32 ({len(stored) * finder.row_bytes / 1e6:.0f} MB),")
    print(f"  {asked:,} queries, k = {k}: {seconds:.2f} s of CPU,", end=" ")
    print(f"{sizes[0]:,} bytes in, {sizes[1]:,} out")


def main():
    cases = {case.__name__: case for case in (stream, values, labels, parts)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    parser.add_argument("--rows", type=int, default=100_000_000)
    given, missed = parser.parse_args(), []
    if unknown := set(given.cases) - set(cases):
        parser.error(f"no such case: {', '.join(unknown)}")
    for name in given.cases or cases:
        with tempfile.TemporaryDirectory() as folder:
            missed += [name] * (not cases[name](Path(folder), given.rows))
    if missed:
        sys.exit(f"Missed the target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
