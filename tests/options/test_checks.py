"""Every option is checked in the same way, whichever table declares it."""

from contextlib import suppress

import numpy as np
import pytest

import assay
from assay.options.evaluation import Options
from assay.options.knn import ColumnRoles, Method, Query, Resources, keywords_of
from assay.options.workflow import Planning, Watching

TABLES = (Options, ColumnRoles, Method, Resources, Query, Planning, Watching)
CHOICES = {
    (Options, "rows"): "actual predicted",
    (Options, "weight_kind"): "sampling counts",
    (Options, "worse"): "misses false-alarms both",
    (Options, "interval"): "auto wilson exact",
    (Options, "better"): "higher lower",
    (Options, "threshold"): "auto",
    (Options, "score_of"): "predicted positive",
    (Options, "every"): "hour day week month quarter year",
    (Options, "calibrate"): "auto platt beta isotonic",
    (ColumnRoles, "task"): "classification regression",
    (Method, "distance"): "auto euclidean manhattan chebyshev minkowski cosine hamming gower",
    (Method, "vote"): "auto uniform distance",
    (Method, "scale"): "auto standard range rank none",
    (Method, "ties"): "share first",
    (Resources, "engine"): "auto screen tree scan",
}
ODD = [object(), len, 1.5, 1j, 10**400, float("nan"), b"x", [object()], {1: 2}, np.eye(2), ""]
ROWS = {"truth": [1, 0, 1, 0], "a": [0.9, 0.2, 0.6, 0.7], "b": [0.4, 0.1, 0.8, 0.3]}
CALLS = {
    "report": (assay.evaluate, {"data": ROWS, "score": "a"}),
    "compare": (assay.compare, {"data": ROWS, "score": ["a", "b"]}),
    "counts": (assay.from_counts, {"matrix": [[5, 1], [2, 6]]}),
}


@pytest.mark.parametrize(("table", "name"), CHOICES)
def test_a_choice_is_taken_in_any_letter_case(table, name):
    for word in CHOICES[table, name].split():
        for typed in (word, word.upper(), f" {word.title()} "):
            assert getattr(table.of({name: typed}), name) == word


def test_so_is_a_task():
    assert assay.evaluate(ROWS, pred="a", task=" Regression ").task == "regression"


def test_every_choice_is_tried_above():
    for table in TABLES:
        for name, each in table.declared().items():
            if each.check and each.check.wanted.startswith("one of"):
                assert (table, name) in CHOICES


@pytest.mark.parametrize("table", TABLES)
def test_a_table_takes_an_odd_value_or_refuses_it_by_name(table):
    for name in table.declared():
        for value in ODD:
            try:
                table.of({name: value})
            except assay.InputError as error:
                said = str(error)
            else:
                continue
            assert f"{name}=" in said


# A scheduler is left out, since it is an address to connect to.
@pytest.mark.parametrize(
    ("command", "name"),
    [(key, name) for key in CALLS for name in Options.for_command(key) if name != "scheduler"],
)
@pytest.mark.parametrize("value", [len, 1.5], ids=["function", "fraction"])
def test_a_wrong_type_never_fails_inside_evaluation(command, name, value):
    function, usual = CALLS[command]
    with suppress(assay.InputError):
        function(**usual | {name: value})


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (call, name)
        for call in ("KNN", "fit", "report", "predict", "explain", "neighbors", "audit", "add")
        for name in keywords_of(call)
    ],
)
@pytest.mark.parametrize("value", [len, 1.5], ids=["function", "fraction"])
def test_a_wrong_type_never_fails_inside_knn(call, name, value, model, people):
    settled = {"k": 1, "vote": "uniform", "scale": "none"}
    run = {
        "KNN": lambda **odd: assay.KNN(**settled | odd).fit(people, "size"),
        "fit": lambda **odd: model.fit(people, **{"target": "size"} | odd),
        "report": model.report,
        "predict": lambda **odd: list(model.predict_batches(people, **odd)),
        "explain": lambda **odd: model.explain({"height": 160}, **odd),
        "neighbors": lambda **odd: list(model.neighbor_batches(people, **odd)),
        "audit": model.audit,
        "add": lambda **odd: model.add(people, **odd),
    }[call]
    with suppress(assay.InputError):
        run(**{name: value})


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"k": 0}, "k= takes a whole number from 1 up or 'auto', not 0."),
        ({"k": True}, "k= takes a whole number from 1 up or 'auto', not True."),
        ({"scale": None}, "scale= takes one of 'auto', 'standard', 'range', 'rank', 'none'"),
        ({"max_k": 1001}, "max_k= is at most 1,000."),
        ({"p": 3}, "p= is the power of distance='minkowski'."),
        ({"distance": "minkowski", "p": np.inf}, "Infinity is distance='chebyshev'."),
        ({"distance": "gower", "scale": "rank"}, "distance='gower' does its own scaling."),
        ({"radius": 1}, "'radius' is not an option here."),
    ],
)
def test_a_method_that_cannot_work_is_refused(keywords, message):
    with pytest.raises(assay.InputError) as refused:
        Method.of(keywords)
    assert message in str(refused.value)


def test_a_method_has_one_form():
    method = Method.of({"k": "Auto", "distance": "minkowski", "positive": np.int8(1), "max_k": "7"})
    assert (method.k, method.p, method.max_k, type(method.positive)) == (None, 2, 7, int)
