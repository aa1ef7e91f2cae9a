"""`assay knn fit`, start-up included, against the script that a scikit-learn user would write."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks.speed import Case, Target
from benchmarks.speed.cases_search import LETTER

PENGUINS = Path(__file__).resolve().parents[2] / "examples" / "data" / "penguins.csv"
# Like the command, it tunes once on all the rows, and afresh in each fold that it reports on.
SCRIPT = """
import sys
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

path, target, jobs = sys.argv[1:]
X = pd.read_csv(path)
y = X.pop(target).factorize()[0]
columns = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), list(X.select_dtypes(exclude="number"))),
    remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
)
grid = {"n_neighbors": [1, 3, 5, 7, 9, 11, 15, 21, 30], "weights": ["uniform", "distance"]}
folds = StratifiedKFold(5, shuffle=True, random_state=0)
search = GridSearchCV(KNeighborsClassifier(), grid, cv=folds, n_jobs=int(jobs))
model = make_pipeline(columns, search).fit(X, y)
print(accuracy_score(y, cross_val_predict(model, X, y, cv=folds)))
"""


@dataclass
class Table:
    lines: list[str]
    target: str
    folder: tempfile.TemporaryDirectory = field(default_factory=tempfile.TemporaryDirectory)

    def __post_init__(self):
        self.path = Path(self.folder.name, "table.csv")
        self.path.write_text("\n".join(self.lines))


def penguins(quick):
    return Table(PENGUINS.read_text().splitlines(), "species")


def letter(quick):
    lines = (LETTER / "letter_train.csv").read_text().splitlines()
    return Table(lines[: 1 + (300 if quick else 4000)], "lettr")


def printed(*arguments, **environment):
    command, environment = [sys.executable, *arguments], os.environ | environment
    return subprocess.run(command, capture_output=True, check=True, env=environment).stdout


def fit(table, *flags, **environment):
    command = ("-m", "assay", "knn", "fit", table.path, "--target", table.target)
    return printed(*command, *flags, **environment)


def first_fit(table):
    """With no compiled kernel on disk."""
    with tempfile.TemporaryDirectory() as empty:
        return fit(table, NUMBA_CACHE_DIR=empty)


def script(jobs, table):
    return printed("-c", SCRIPT, table.path, table.target, str(jobs))


def as_accurate(table, ours, theirs):
    accuracy = json.loads(fit(table, "--json"))["evaluation"]["metrics"]["accuracy"]["value"]
    return b"Accuracy" in ours and accuracy > float(theirs) - 0.01


PEERS = {"GridSearchCV": partial(script, 1), "GridSearchCV, a process a core": partial(script, -1)}
CASES = [
    Case(f"`assay knn fit`, whole process, {name}", table, ours, PEERS, [Target(1)], as_accurate)
    for name, table, ours in (
        ("first ever, 344 penguins", penguins, first_fit),
        ("4,000 letter rows", letter, fit),
    )
]
