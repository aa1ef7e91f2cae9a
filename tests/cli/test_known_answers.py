"""Worked examples and published values, through the command."""

import io
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("counts", "shown"),
    [
        ("--tp 80 --fn 10 --fp 5 --tn 105", ["185 / 200", "92.5%", "94.1%", "88.9%", "91.4%"]),
        ("--tp 45 --fn 5 --fp 10 --tn 40", ["85 / 100", "85.0%", "81.8%", "90.0%", "85.7%"]),
    ],
)
def test_counts_are_worked_out(assay, counts, shown):
    run = assay(f"counts {counts} --steps")
    assert (run.status, run.err) == (0, "")
    assert [text for text in shown if text not in run.out] == []
    assert max(map(len, run.out.split("\n"))) <= 80


def test_errors_are_worked_out(assay):
    Path("marks.csv").write_text("actual,predicted\n50,48\n60,62\n70,69\n80,82\n90,88\n")
    out = " ".join(assay("report marks.csv --steps").out.split())
    assert [t for t in ("total squared error is 17", "= 3.4 ", "= 1.84") if t not in out] == []


def test_a_matrix_may_be_pasted_saved_or_piped(assay, monkeypatch):
    text = "50,3,2\n4,40,6\n1,5,39\n"
    Path("matrix.csv").write_text(text)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for matrix in ("50 3 2; 4 40 6; 1 5 39", text, "matrix.csv", "-"):
        run = assay("counts --labels 'cat, dog, fox' --json --matrix", matrix)
        assert run.value("accuracy") == 129 / 150
        assert run.json["labels"] == ["cat", "dog", "fox"]


def test_labels_with_commas_and_rows_of_predictions(assay):
    run = assay(
        "counts --matrix '8 1; 2 9' --rows predicted --labels a,b --labels c --positive a,b --json"
    )
    assert (run.json["labels"], run.json["confusion"]) == (["a,b", "c"], [[8, 2], [1, 9]])


@pytest.mark.parametrize(
    ("name", "flags", "metric", "value"),
    [
        ("wild/r_write_csv.csv", "", "accuracy", 0.672228),
        ("wild/pandas_index_pred_first.csv", "", "rmse", 0.924579),
        ("wild/pandas_index_scores_quoted.csv", "", "roc_auc", 0.779352),
        ("wild/case_sensitive_labels.csv", "", "accuracy", 0.736585),
        ("wild/weka_regression.csv", "", "rmse", 0.00709872),
        ("wild/mljar_titanic_scores.csv", "", "log_loss", 0.593649),
        ("two_class_example.csv", "--positive Class1", "roc_auc", 0.939313857389967),
        ("house_predictions.csv", "--truth price", "mae", 20684.64),
    ],
)
def test_real_files_give_their_known_values(assay, shared_data, name, flags, metric, value):
    run = assay(f"report --json {flags}", shared_data / name)
    assert run.value(metric) == pytest.approx(value, rel=1e-6)
    assert assay(f"report {flags}", shared_data / name).status == 0


def test_score_columns_that_name_no_class_must_be_mapped(assay, shared_data):
    path = shared_data / "wild" / "mljar_iris_probabilities.csv"
    asked = assay("report", path)
    assert asked.status == 2
    assert "--score" in asked.err
    columns = [name for name in path.read_text().split("\n")[0].split(",") if "prediction_" in name]
    run = assay("report --json", path, *(f"--score={c}={name}" for c, name in enumerate(columns)))
    assert run.value("log_loss") == pytest.approx(0.125290, abs=1e-6)


def test_five_models_in_columns(assay, shared_data):
    run = assay("compare --json", shared_data / "wild" / "five_models_wide.csv")
    assert run.status == 0, run.err
    rmse = {m["name"]: m["evaluation"]["metrics"]["rmse"]["value"] for m in run.json["models"]}
    best = min(rmse, key=rmse.get)
    assert (len(rmse), "Decision Tree" in best, rmse[best]) == (
        5,
        True,
        pytest.approx(11.756, abs=1e-3),
    )


def test_two_files_are_joined_by_id_and_compared(assay, shared_data):
    a, b, truth = (shared_data / f"default_{name}.csv" for name in ("model_a", "model_b", "truth"))
    flags = f"--id id --cost fp=5,fn=100 --threshold {5 / 105} --json"
    run = assay(f"compare {flags}", a, b, "--truth-file", truth)
    assert run.status == 0, run.err
    costs = [model["evaluation"]["metrics"]["cost_total"]["value"] for model in run.json["models"]]
    assert (costs, run.json["pairs"][0]["winner"]) == ([3875, 3895], None)


def test_delongs_published_comparison(assay, shared_data):
    flags = "--truth outcome --positive Poor --score wfns --score s100b --metric roc_auc --json"
    run = assay(f"compare {flags}", shared_data / "asah.csv")
    assert run.json["pairs"][0]["p_value"] == pytest.approx(0.0271757822291882)
