"""LibreOffice works every formula out afresh, before and after an edit, to Python's values."""

import functools
import io
import os
import re
import shutil
import subprocess
import zipfile
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import pytest

import assay
from assay.catalogue.registry import METRICS
from assay.reports.workbook import write_workbook
from tests.catalogue.declared import declare, reference

ALWAYS_RECALCULATE = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Calc/Formula/Load">
<prop oor:name="OOXMLRecalcMode"><value>0</value></prop></item></oor:items>"""
AWKWARD = [
    "a*",
    "ab",
    ">5",
    "7",
    "C",
    "c",
    "=1+1",
    "01",
    "1",
    "TRUE?",
    "<r>x</r>",
    'say "hi"',
    "~",
    "\x1b[31m",
]
KEYWORDS = {"Actual": "truth", "Predicted": "pred", "Score": "score", "Weight": "weight"}
KEYWORDS["Value"] = "value"

random = np.random.default_rng(0)
ill = (random.random(60) < 0.4).astype(int)
risk = (ill * 0.3 + random.random(60) * 0.7).round(2)
weight = np.r_[1.0, 0.0, random.random(58) * 3]
price = random.normal(100, 20, 60)
guess = price + random.normal(2, 5, 60)
chances = random.dirichlet([1, 1, 1], 60)


def labelled(names, rows):
    truth = np.resize(names, rows)
    pred = np.where(random.random(rows) < 0.6, truth, random.choice(names, rows))
    return {"truth": truth.tolist(), "pred": pred.tolist(), "task": "multiclass"}


@dataclass
class Case:
    """`typed` goes into the first row under `title` on Data, or beside `title` on Summary."""

    arguments: dict
    title: str
    typed: object
    # The arguments that the edit amounts to, where it is not to a column.
    changed: dict = field(default_factory=dict)
    make: str = "evaluate"
    not_live: tuple = ()

    def result(self, edited):
        arguments = dict(self.arguments)
        if edited and self.changed:
            arguments |= self.changed
        elif edited:
            keyword = KEYWORDS[self.title]
            arguments[keyword] = [self.typed, *np.asarray(arguments[keyword])[1:].tolist()]
        return getattr(assay, self.make)(**arguments)


RANKS = ("roc_auc", "average_precision", "roc_auc_ovr", "roc_auc_ovo")
scored = {"truth": ill, "score": risk, "cost": "fp=5,fn=100,tp=1", "beta": 2}
numbers = {"truth": price, "pred": guess}
tags = (np.random.default_rng(1).random((2, 60, 3)) < 0.4).astype(int)
tagged = {"truth": tags[0], "pred": tags[1], "task": "multilabel"}
retagged = np.r_[tags[1, :1] ^ [1, 0, 0], tags[1, 1:]]
counted = {"tp": 80, "fn": 10, "fp": 5, "tn": 105, "cost": "fp=1,fn=3"}
CASES = {
    "threshold": Case(scored, "Threshold", risk[5], {"threshold": risk[5]}, not_live=RANKS),
    "price": Case(scored, "Price of FN", 7, {"cost": "fp=5,fn=7,tp=1"}, not_live=RANKS),
    "nothing flagged": Case(scored, "Threshold", 2, {"threshold": 2}, not_live=RANKS),
    "certain and wrong": Case(scored | {"weight": weight}, "Score", 1 - ill[0], not_live=RANKS),
    "a hair under": Case(
        {"truth": [1, 1, 1, 0, 0], "score": [0.2, 0.3, np.nextafter(0.3, 0), 0.1, 0.6]}
        | {"threshold": 0.3},
        "Score",
        0.9,
        not_live=RANKS,
    ),
    "two cases of a letter": Case(
        {"truth": list("CCccCc"), "pred": list("cCcCCc"), "positive": "c"}, "Predicted", "C"
    ),
    "awkward labels": Case(labelled(AWKWARD, 150), "Actual", "ab"),
    "weighted classes": Case(labelled(["x", "y", "z"], 60) | {"weight": weight}, "Weight", 9.5),
    "absent class": Case({"truth": list("cabab"), "pred": list("aacbb")}, "Actual", "b"),
    "too many for a matrix": Case(labelled([f"n{i}" for i in range(101)], 505), "Actual", "n7"),
    "probabilities": Case(
        {"truth": np.resize(list("xyz"), 60), "score": dict(zip("xyz", chances.T, strict=True))},
        "Actual",
        "z",
        not_live=RANKS,
    ),
    "label sets": Case(tagged, "Predicted 0", 1 - tags[1, 0, 0], {"pred": retagged}),
    "weighted label sets": Case(tagged | {"weight": weight}, "Weight", 9.5),
    "numbers": Case(numbers, "Predicted", 1234.5),
    "a zero": Case(numbers | {"weight": weight}, "Actual", 0, not_live=("median_ae",)),
    "constant truth": Case(
        {"truth": [0.7, 0.1, 0.1], "pred": [0.2, 0.3, 0.15], "task": "regression"}, "Actual", 0.1
    ),
    "counts": Case(counted, "Actually positive", 3, {"tp": 3}, "from_counts"),
    "matrix": Case(
        {"matrix": [[5, 3, 2], [4, 40, 6], [1, 5, 39]], "labels": ["p", "q", "r"]},
        "p",
        50,
        {"matrix": [[50, 3, 2], [4, 40, 6], [1, 5, 39]]},
        "from_counts",
    ),
}
SLIPS = {
    "no such class": Case(labelled(["x", "y", "z"], 9), "Predicted", "X"),
    "half a label": Case(tagged, "Actual 1", 0.5),
    "blank": Case(numbers, "Predicted", None),
    "text for a value": Case({"value": price}, "Value", "high"),
    "text for a threshold": Case(scored, "Threshold", "high"),
    "no probability": Case(scored, "Score", 1.5),
    "negative count": Case(counted, "Actually positive", -1, make="from_counts"),
}
models = {"truth": price, "pred": {"a": guess, "b": price[::-1]}, "metric": "mae"}
ranked = {"truth": ill, "score": {"a": risk, "b": risk[::-1]}, "metric": "f1"}
OTHERS = {
    "compared numbers": Case(models, "Actual", 5.0, make="compare"),
    "compared scores": Case(
        ranked, "Actual", str(1 - ill[0]), {"truth": [1 - ill[0], *ill[1:]]}, "compare"
    ),
    "automatic": Case(scored | {"threshold": "auto"}, "Threshold", 0.5, {"threshold": 0.5}),
    "values": Case({"value": price}, "Value", 1234.5),
    "weighted ones": Case({"value": ill, "weight": weight}, "Value", 1 - ill[0]),
    "tries": Case(
        {"value": ill, "cluster": np.arange(60) % 15, "metric": "pass@2"}, "Value", 1 - ill[0]
    ),
    "compared values": Case({"value": {"a": price, "b": guess}}, "a: Value", 5.0, make="compare"),
    "declared": Case(scored, "Threshold", risk[5], {"threshold": risk[5]}),
}


def saved(result):
    write_workbook(result, file := io.BytesIO())
    return file


def values(file):
    return openpyxl.load_workbook(file, data_only=True)


def address(book, title):
    for cell in book["Data"][1] if "Data" in book else ():
        if cell.value == title:
            return "Data", cell.offset(row=1).coordinate
    cell = next(cell for cell in book["Summary"]["A"] if cell.value == title)
    return "Summary", cell.offset(column=1).coordinate


def spoiled(file, path, edit=None):
    """A copy whose stored results are all wrong, with one cell typed over."""
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            text = re.sub(r"</f><v>[^<]*</v>", "</f><v>-7</v>", source.read(name).decode())
            if edit and name == edit[0]:
                _, place, typed = edit
                if isinstance(typed, str):
                    cell = f'<c r="{place}" t="inlineStr"><is><t>{escape(typed)}</t></is></c>'
                else:
                    cell = "" if typed is None else f'<c r="{place}"><v>{typed}</v></c>'
                text, found = re.subn(rf'<c r="{place}".*?</c>', cell, text)
                assert found == 1
            copy.writestr(name, text)


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    """Opens a case's workbook as "saved", or as recalculated "before" or "after" its edit."""
    if (office := shutil.which("soffice")) is None:
        assert not os.environ.get("CI"), "CI must have LibreOffice"
        pytest.skip("LibreOffice is not installed")
    folder = tmp_path_factory.mktemp("workbooks")
    (folder / "profile" / "user").mkdir(parents=True)
    (folder / "profile" / "user" / "registrymodifications.xcu").write_text(ALWAYS_RECALCULATE)
    stored = {}
    for name, case in (CASES | SLIPS | OTHERS).items():
        with pytest.MonkeyPatch.context() as patch:
            if name == "declared":
                declare(patch)
            file = saved(case.result(edited=False))
        book = stored[name] = values(file)
        sheet, place = address(book, case.title)
        part = f"xl/worksheets/sheet{book.sheetnames.index(sheet) + 1}.xml"
        spoiled(file, folder / f"{name} after.xlsx", (part, place, case.typed))
        if name not in SLIPS:
            spoiled(file, folder / f"{name} before.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    convert = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "done"]
    files = folder.glob("*.xlsx")
    subprocess.run(
        [office, profile, *convert, *files], check=True, capture_output=True, timeout=300
    )
    recalculated = functools.cache(lambda name: values(folder / "done" / f"{name}.xlsx"))
    return lambda name, when: stored[name] if when == "saved" else recalculated(f"{name} {when}")


def live_metrics(sheet):
    names = {metric.title: name for name, metric in METRICS.items()}
    return {names[a]: b for a, b in sheet.iter_rows(max_col=2, values_only=True) if a in names}


def close_to(value):
    if isinstance(value, int | float):
        return pytest.approx(value, rel=1e-11, abs=1e-12)
    return value


def expected(result, names, not_live=()):
    known = {name: result[name].value for name in names}
    shown = {
        name: "undefined" if value is None else close_to(value) for name, value in known.items()
    }
    return shown | {name: "not live" for name in not_live if name in shown}


@pytest.mark.parametrize("name", CASES)
def test_metrics_are_pythons_before_and_after_an_edit(books, name):
    case = CASES[name]
    before, after = (live_metrics(books(name, when)["Summary"]) for when in ("before", "after"))
    assert len(before) >= 8
    assert before != after
    assert before == expected(case.result(edited=False), before, case.not_live)
    assert after == expected(case.result(edited=True), before, case.not_live)


@pytest.mark.parametrize("name", [*CASES, *OTHERS])
def test_every_stored_value_is_what_its_formula_gives(books, name):
    def cells(book):
        return {
            (sheet.title, cell.coordinate): cell.value
            for sheet in book
            for row in sheet
            for cell in row
            if cell.value not in (None, "")
        }

    stored = cells(books(name, "saved"))
    assert cells(books(name, "before")) == {key: close_to(value) for key, value in stored.items()}


@pytest.mark.parametrize(
    ("name", "metric"),
    [("nothing flagged", "precision"), ("a zero", "mape"), ("constant truth", "r2")],
)
def test_undefined_is_a_word_and_never_an_error(books, name, metric):
    sheet = books(name, "after")["Summary"]
    assert live_metrics(sheet)[metric] == "undefined"
    assert not [cell.coordinate for row in sheet for cell in row if cell.data_type == "e"]


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_of_the_keyboard_gives_no_number(books, name):
    sheet = books(name, "after")["Summary"]
    assert set(live_metrics(sheet).values()) - {"not live"} == {"check input"}
    assert any("Correct them" in str(cell.value) for cell in sheet["A"])


@pytest.mark.parametrize("name", ["compared numbers", "compared scores"])
def test_one_truth_column_serves_every_compared_model(books, name):
    result, book = OTHERS[name].result(edited=True), books(name, "after")
    for place, model in enumerate(result.models, 1):
        found = live_metrics(book[f"Model {place}"])
        assert found == expected(model.evaluation, found, RANKS)
    summary = dict(book["Summary"].iter_rows(max_col=2, values_only=True))
    assert summary["a minus b"] == close_to(result.pairs[0].difference.value)


@pytest.mark.parametrize(("name", "weights"), [("values", None), ("weighted ones", weight)])
def test_the_mean_of_values_is_live(books, name, weights):
    case = OTHERS[name]
    given = case.arguments["value"]
    for when, column in (("before", given), ("after", [case.typed, *given[1:]])):
        mean = np.average(column, weights=weights)
        assert live_metrics(books(name, when)["Summary"]) == {"mean": close_to(mean)}


def test_the_chance_of_a_pass_in_two_tries_is_live(books):
    for when, first in (("before", ill[0]), ("after", 1 - ill[0])):
        fails = 4 - np.r_[first, ill[1:]].reshape(4, 15).sum(axis=0)
        sheet = books("tries", when)["Summary"]
        live = dict(sheet.iter_rows(max_col=2, values_only=True))["Pass@2"]
        assert live == close_to(np.mean(1 - fails * (fails - 1) / 12))


def test_the_difference_of_values_is_live(books):
    summary = dict(
        books("compared values", "after")["Summary"].iter_rows(max_col=2, values_only=True)
    )
    assert summary["a minus b"] == close_to(np.mean([5.0, *price[1:]] - guess))


def test_a_label_metric_is_live_once_it_is_declared(books, monkeypatch):
    declare(monkeypatch)
    found = live_metrics(books("declared", "after")["Summary"])
    for name in ("jaccard", "youden"):
        assert found[name] == close_to(reference(name, ill, risk >= risk[5]))


def test_after_an_automatic_threshold_live_values_are_of_the_threshold_in_the_cell(books):
    chosen = OTHERS["automatic"].result(edited=False).threshold
    for when, threshold in (("before", chosen), ("after", 0.5)):
        found = live_metrics(books("automatic", when)["Summary"])
        assert found == expected(assay.evaluate(**scored, threshold=threshold), found, RANKS)
