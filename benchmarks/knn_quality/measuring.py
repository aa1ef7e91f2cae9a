"""Run one model over some tables, adding a line to the log for each split that it lacks."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.knn_quality.models import MODELS
from benchmarks.knn_quality.tables import DESIGN, HALVES, SPLITS

LEVEL = 0.9


def read_log(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def measure(name, table, split):
    train, test, target, truth = table.split(split)
    wall, processor = time.perf_counter(), time.process_time()
    model = MODELS[name](train, target, table.classes)
    line = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - processor}
    if table.classes:
        labels = model.labels if hasattr(model, "labels") else model.classes_
        actual = truth.to_numpy(str)[:, None] == np.array(labels).astype(str)
        probabilities = model.predict_proba(test)
        line["auc"] = roc_auc_score(actual, probabilities)
        line["log_loss"] = log_loss(actual, probabilities)
    else:
        line["r2"] = r2_score(truth, model.predict(test))
    if name == "assay":
        line |= {"scale": model.settings.scale, "k": model.k}
        line |= (_sets if table.classes else _intervals)(model, test, truth.to_numpy())
    return {"model": name, "table": table.name, "split": split, "rows": len(train), **line}


def _sets(model, test, truth):
    sets = model.predict_set(test, level=LEVEL)
    covered = [label in map(str, classes) for label, classes in zip(truth, sets, strict=True)]
    return {"coverage": np.mean(covered), "set_size": np.mean(list(map(len, sets)))}


def _intervals(model, test, truth):
    """The width is set against the one constant width that covers as many of these rows."""
    low, high = model.predict_interval(test, level=LEVEL)
    coverage = np.mean((low <= truth) & (truth <= high))
    constant = 2 * np.quantile(np.abs(truth - model.predict(test)), coverage)
    return {"coverage": coverage, "width": np.mean(high - low) / constant}


def run(name, half, log):
    done = {(line["table"], line["split"]) for line in read_log(log) if line["model"] == name}
    wanted = [(table, split) for split in SPLITS for table in HALVES[half]]
    wanted = [(table, split) for table, split in wanted if (table.name, split) not in done]
    if wanted and name in ("assay", "other"):
        # Kernels are compiled or loaded once a process, which is no part of a fit.
        for table in (DESIGN[2], DESIGN[8]):
            measure(name, table, 0)
    for table, split in wanted:
        line = json.dumps(measure(name, table, split))
        print(line, flush=True)
        with log.open("a") as file:
            file.write(line + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        run(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
