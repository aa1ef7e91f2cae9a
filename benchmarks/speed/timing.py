"""Time one case, in a process of its own: `python -m benchmarks.speed.timing NAME FILE`."""

import contextlib
import gc
import json
import statistics
import sys
import threading
import time
from pathlib import Path

import psutil
import threadpoolctl

from benchmarks.speed import OURS, Case, all_cases

FAR_SLOWER = 1.5  # A peer this much slower than the best of its rivals is run only once.
LONG_SECONDS = 2.0  # Watching memory makes no difference to a run this long.
REST_SECONDS = 0.15  # BLAS and OpenMP threads spin for a while after their work ends.
ROUNDS, MOST_ROUNDS, CASE_SECONDS = 3, 15, 6.0


def timed(run, data):
    gc.collect()
    time.sleep(REST_SECONDS)
    start = time.perf_counter()
    answer = run(data)
    return time.perf_counter() - start, answer


def resident_bytes():
    process, size = psutil.Process(), 0
    for member in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            size += member.memory_info().rss
    return size


def watched(run, data):
    """Seconds, answer, and the peak rise in resident memory, child processes included."""
    sizes, done = [resident_bytes()], threading.Event()

    def watch():
        while not done.wait(0.01):
            sizes.append(resident_bytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        seconds, answer = timed(run, data)
    finally:
        done.set()
        watcher.join()
    return seconds, answer, max(*sizes, resident_bytes()) - sizes[0]


def contenders_worth_repeating(case, first):
    names = {OURS}
    for target in case.targets:
        rivals = target.against or list(case.peers)
        best = min(first[name] for name in rivals)
        names |= {name for name in rivals if first[name] <= max(best * FAR_SLOWER, 0.2)}
    return [name for name in first if name in names]


def measure(case: Case, quick: bool) -> dict:
    contenders = {OURS: case.ours, **case.peers}
    data = case.prepare(True)
    for run in contenders.values():  # Imports happen here, untimed.
        run(data)
    if not quick:
        data = case.prepare(False)
        case.ours(data)  # And so does compiling, which small data may not call for.

    first, answers, memory = {}, {}, {}
    for name, run in contenders.items():
        first[name], answers[name], memory[name] = watched(run, data)
    for name in case.peers:
        agreed = case.check(data, answers[OURS], answers[name])
        if agreed is not None and not agreed:
            raise SystemExit(f"{case.name}: the answers of {OURS} and {name} disagree.")
    answers.clear()

    times = {name: [seconds] if seconds > LONG_SECONDS else [] for name, seconds in first.items()}
    repeated, started = contenders_worth_repeating(case, first), time.monotonic()
    for wanted in range(1, 2 if quick else MOST_ROUNDS + 1):
        if wanted > ROUNDS and time.monotonic() - started > CASE_SECONDS:
            break
        for name in repeated:
            if len(times[name]) < wanted:
                times[name].append(timed(contenders[name], data)[0])
    return {
        "seconds": {name: statistics.median(times[name] or [first[name]]) for name in first},
        "memory": memory,
        "floor": case.floor(data) if case.floor else None,
        "blas": blas_kernels(),
    }


def blas_kernels():
    return sorted(
        f"{Path(pool['filepath']).parent.name.removesuffix('.libs')}: "
        f"{pool['internal_api']} {pool.get('architecture') or ''}".strip()
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "blas"
    )


if __name__ == "__main__":
    name, output, *flags = sys.argv[1:]
    chosen = next(case for case in all_cases() if case.name == name)
    Path(output).write_text(json.dumps(measure(chosen, "--quick" in flags)), encoding="utf-8")
