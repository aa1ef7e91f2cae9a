"""Files as other tools save them. The values were computed with NumPy, SciPy and scikit-learn."""

import json
import re
import shlex
from pathlib import Path

import pytest

from assay.cli import main

CASES = Path(__file__).parents[1] / "cases"
# A flag that a question offers as it stands, with no placeholder for its value.
OFFER = re.compile(r"--(?:(?:truth|pred|model|id) '[^']+'|drop-missing|by-position)")
NAMES = ("rows", "accuracy", "recall", "roc_auc", "log_loss")


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.chdir(CASES)

    def command(line):
        status = main([*shlex.split(line), "--json"])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else " ".join(err.split())

    return command


def values(found):
    metrics = {name: each["value"] for name, each in found["metrics"].items()}
    return {"rows": found["rows"]["used"], **metrics}


def right(*numbers, **more):
    return dict(zip(NAMES, numbers, strict=False)) | more


CONFIDENCE_HINT = right(160, 0.75625, 0.739726, 0.849709, 0.495989)
CHURN = right(120, 0.825, 0.854167, 0.908565, 0.437958)
VECTOR = right(60, 0.9, 0.90625, 0.922433, 0.414089)
READ = {
    "lone-confidence-a.jsonl": right(200, 0.79, 0.802326, 0.865106, 0.484171),
    "confidence-hint-a.csv": CONFIDENCE_HINT,
    "confidence-hint-a.csv --score prediction_score": CONFIDENCE_HINT,
    "confidence-hint-a.csv --score prediction_score --score-of predicted": CONFIDENCE_HINT,
    "confidence-hint-a.csv --pred prediction_label --score-of predicted": CONFIDENCE_HINT,
    "confidence-missed-a.csv": right(120, 0.766667, 0.773585, 0.871726, 0.47236),
    "prediction-ignored-a.csv": right(120, 0.725, 0.981481, 0.87963, 0.457224),
    "wrapped-numbers-a.csv": right(60, rmse=1.025508),
    "class-in-score-name-a.csv": CHURN,
    "class-in-score-name-a.csv --truth Churn --score 'P (Churn=0)'": CHURN,
    "kaggle-same-name-a.csv --truth-file kaggle-same-name-a.solution.csv": right(60, 0.8, 0.827586),
    "weka-csv-a.csv": right(60, 0.866667, 0.888889),
    "weka-csv-a.csv --pred predicted --positive yes": right(60, 0.866667, 0.888889),
    "probability-vector-a.csv": VECTOR,
    "probability-vector-a.csv --score probability": VECTOR,
    "jsonl-list-a.jsonl": right(60, 0.783333, 0.766667, 0.868889, 0.462809),
}
IN_ORDER = "row-order-files-a.txt --truth-file row-order-files-a.truth.txt"
ASKED = {
    "label-is-prediction-a.csv": right(200, 0.835, 0.802198, 0.918591, 0.429565),
    "unlabelled-truth-a.csv": right(50, 0.78, 0.75),
    "unlabelled-truth-a.csv --pred predicted": right(50, 0.78, 0.75),
    IN_ORDER: right(60, rmse=1.114226),
    f"{IN_ORDER} --no-header": right(60, rmse=1.114226),
}


@pytest.mark.parametrize("line", [*READ, *ASKED])
def test_the_right_values_or_a_question_whose_answer_gives_them(line, run):
    status, found = run(f"report {line}")
    if line in ASKED:
        assert status == 2
        status, found = run(f"report {line} {OFFER.search(found)[0]}")
    expected = (READ | ASKED)[line]
    assert status == 0, found
    assert {name: values(found)[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("label-is-prediction-a.csv --truth Bought --require 'accuracy>=0.95'", 1),
        ("lone-confidence-a.jsonl --require 'recall>=0.95'", 1),
        ("stacked-models-a.csv --require 'accuracy>=0.79'", 3),
        ("stacked-models-a.csv --require 'accuracy>=0.55' --cluster rowIndex", 3),
        ("repeated-id-a.jsonl --require 'accuracy>=0.5'", 3),
        ("repeated-id-a.jsonl --require 'accuracy[system=network]>=0.8'", 0),
    ],
)
def test_the_verdict(line, status, run):
    assert run(f"report {line}")[0] == status


@pytest.mark.parametrize(
    ("file", "rows", "models", "ends"),
    [
        ("stacked-models-a.csv", 60, 8, (0.816667, 0.833333)),
        ("repeated-id-a.jsonl", 80, 2, (0.3875, 0.9125)),
    ],
)
def test_stacked_models_are_compared_as_the_warning_says(file, rows, models, ends, run):
    (warning,) = (f for f in run(f"report {file}")[1]["findings"] if f["code"] == "stacked-models")
    assert warning["severity"] == "warning"
    found = run(f"compare {file} {' '.join(OFFER.findall(warning['message']))}")[1]
    each = [values(model["evaluation"]) for model in found["models"]]
    assert [model["rows"] for model in each] == [rows] * models
    accuracies = [model["accuracy"] for model in each]
    assert (min(accuracies), max(accuracies)) == pytest.approx(ends, abs=1e-6)


def test_a_guess_stands_beside_the_verdict_in_every_format(tmp_path, capsys):
    outputs = [tmp_path / f"report.{ending}" for ending in ("md", "html", "json")]
    line = ["report", str(CASES / "prediction-ignored-a.csv"), "--require", "recall>=0.8"]
    assert main([*line, *(word for path in outputs for word in ("-o", str(path)))]) == 0
    markdown, page, data = (path.read_text("utf-8") for path in outputs)
    header = page[page.index("<header") : page.index("</header>")]
    for top in (capsys.readouterr().out.split("\n\n")[0], markdown.split("###")[0], header):
        assert re.search(r"Assumed.*response.* as the prediction", top)
    (guess,) = json.loads(data)["origin"]["guesses"]
    assert "'response'" in guess
