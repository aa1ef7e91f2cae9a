import io
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from rich.cells import cell_len

import assay
from assay import reports
from assay.base.text import printable
from tests.reports.samples import EXAMPLES, HOSTILE, KINDS, diagnosis, result_of


def flowed(text):
    return " ".join(text.split())


def answer(steps, title):
    """The last line of a metric's working."""
    return re.search(rf"^{title}\n(?:  .*\n)*  = (.*)", steps, re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((80, 10, 5, 105), ["92.5%", "94.1%", "88.9%", "91.4%"]),
        ((45, 5, 10, 40), ["85.0%", "81.8%", "90.0%", "85.7%"]),
    ],
)
def test_steps_work_out_the_textbook_counts(counts, expected):
    tp, fn, fp, tn = counts
    steps = assay.from_counts(tp=tp, fn=fn, fp=fp, tn=tn).steps()
    assert [answer(steps, title) for title in ("Accuracy", "Precision", "Recall", "F1")] == expected
    assert f"= TP / (TP + FP) = {tp} / ({tp} + {fp})" in flowed(steps)


def test_steps_work_out_the_textbook_errors():
    steps = assay.evaluate(truth=[50, 60, 70, 80, 90], pred=[48, 62, 69, 82, 88]).steps()
    assert "1 50 48 -2 4 2 60 62 2 4 3 70 69 -1 1 4 80 82 2 4 5 90 88 -2 4" in flowed(steps)
    assert "total squared error is 17" in flowed(steps)
    assert (answer(steps, "MSE"), answer(steps, "RMSE")) == ("3.4", "1.84")


def test_a_long_error_table_is_shortened():
    table = result_of("many numbers").steps().partition("Total")[0]
    assert "..." in table
    assert "20000" in table
    assert len(table.splitlines()) < 15


@pytest.mark.parametrize("kind", KINDS)
def test_every_report_is_short_narrow_and_leads_with_its_conclusion(kind):
    result = result_of(kind)
    text = repr(result)
    assert max(map(cell_len, (text + "\n" + result.steps()).splitlines())) <= 80
    assert len(text.splitlines()) <= (90 if "The arithmetic" in text else 75)
    assert flowed(printable(result.conclusion.headline)) in flowed(text[:300])
    assert not re.search(r" $|\bnan\b|\bNone\b(?! found)|…|\x1b", text, re.MULTILINE)


def test_it_says_what_was_taken():
    text = flowed(repr(diagnosis(threshold=0.25)))
    assert "truth = truth; score = score" in text
    assert "Positive class 1 " in text
    assert "flagged when its score is at least 0.25." in text
    assert re.search(r"Flagged \d+\.\d% of cases", text)


def test_dropped_rows_are_owned_up_to():
    result = assay.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.2, None, 0.4], drop_missing=True)
    assert "3 used of 4 read; 1 dropped" in repr(result)


def test_the_matrix_names_its_cells_with_the_positive_class_first():
    cells = re.findall(r"(\d+) (\w+ \w+) \(([TF][PN])\)", repr(result_of("counts")))
    assert cells == [
        ("80", "true positives", "TP"),
        ("10", "false negatives", "FN"),
        ("5", "false positives", "FP"),
        ("105", "true negatives", "TN"),
    ]


def test_the_baseline_stands_beside_the_model():
    assert re.search(r"Accuracy +92\.5% +88\.0% to 95\.4% +55\.0%", repr(result_of("counts")))


def test_an_undefined_value_gives_its_reason():
    result = result_of("undefined")
    assert f"Precision is undefined: {result['precision'].undefined}" in flowed(repr(result))
    assert answer(result.steps(), "Precision").startswith("undefined: ")


def test_a_value_just_under_its_target_is_not_shown_as_meeting_it():
    result = assay.from_counts(tp=9497, fn=503, fp=5, tn=100, require="recall>=0.95")
    assert re.search(r"Recall +94\.97%", repr(result))


def test_an_error_bound_is_shown():
    result = result_of("scores")
    binned = replace(result["roc_auc"], error_bound=0.00031)
    text = repr(replace(result, metrics={**result.metrics, "roc_auc": binned}))
    assert "ROC AUC is read from binned data, to within 0.00033." in flowed(text)


@pytest.mark.parametrize("label", HOSTILE)
def test_users_text_stays_text_on_a_colour_terminal(label, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    reports.show(assay.evaluate(truth=[label, "z"], pred=[label, "z"], positive=label))
    out = capsys.readouterr().out
    assert "\x1b[1m" in out
    assert f"'{printable(label)}'" in out
    assert "\x1b[31mred" not in out


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_it_survives_a_stdout_that_is_not_utf8(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", stdout := io.TextIOWrapper(io.BytesIO(), encoding))
    for kind in ("hostile classes", "regression"):
        reports.show(result_of(kind), steps=True)
    text = stdout.buffer.getvalue().decode(encoding)
    assert r"\u732b" in text
    assert max(map(len, text.splitlines())) <= 80


def test_printable_shows_what_a_terminal_would_obey():
    assert printable("a\x1b]0;b\x07\r\x9b\u202e\né") == r"a\x1b]0;b\x07\r\x9b\u202e" + "\né"


def test_a_terminal_report_loads_nothing_heavy():
    code = (
        "import sys, assay, assay.reports\n"
        "assay.reports.show(assay.evaluate(sys.argv[1]), steps=True)\n"
        "heavy = {'matplotlib', 'jinja2', 'numba', 'assay.knn'}\n"
        "sys.exit(', '.join(heavy & set(sys.modules)) or 0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, EXAMPLES / "diagnosis.csv"], capture_output=True
    )
    assert done.returncode == 0, done.stderr
