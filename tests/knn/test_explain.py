import json

import numpy as np
import pytest

from assay import KNN, InputError
from tests.knn.conftest import crowded, plain

PEOPLE = {
    "name": ["Ana", "Bo", "Cy", "Di", "Ed"],
    "height": [160, 167, 173, 180, 150],
    "weight": [55, 61, 69, 80, 50],
    "size": ["S", "M", "M", "L", "S"],
}


def test_the_four_steps_of_a_textbook_example():
    why = plain(3).fit(PEOPLE, "size").explain(set=["height=170", "weight=66"])
    assert why.worked.arithmetic == "sqrt(9 + 9) = 4.243"
    assert [(near.row, near.id, near.label, near.values) for near in why.neighbors] == [
        (3, "Cy", "M", (173, 69)),
        (2, "Bo", "M", (167, 61)),
        (1, "Ana", "S", (160, 55)),
    ]
    assert [(vote.label, vote.neighbors) for vote in why.votes] == [("M", 2), ("S", 1)]
    assert json.loads(json.dumps(why.to_dict(), allow_nan=False))["prediction"] == "M"


def test_a_mean_is_worked_out():
    why = plain(3).fit(PEOPLE, "weight", ignore="size").explain({"height": 166})
    assert why.arithmetic == "(61 + 55 + 69) / 3 = 61.67"


def test_gaps_are_differences_in_the_columns_own_units_over_their_unit(penguins, penguin_model):
    why = penguin_model.explain(penguins, row=2, set={"body_mass_g": 4000, "island": "Elba"})
    terms = {term.column: term for term in why.worked.terms}
    mass, filled = terms["body_mass_g"], penguins["body_mass_g"]
    assert mass.difference == 4000 - mass.neighbor
    assert mass.unit == pytest.approx(filled.fill_null(filled.median()).std(ddof=0))
    assert mass.gap == pytest.approx(abs(mass.difference) / mass.unit)
    assert (terms["island"].query, terms["island"].gap) == ("Elba", 1)
    assert sum(term.term for term in terms.values()) == pytest.approx(why.worked.distance**2)


@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_the_listed_rows_cast_the_vote_that_predict_counts(vote, ties):
    X, y, queries = crowded(2)
    model = KNN(4, scale="standard", vote=vote, ties=ties, balance=True).fit(X, y)
    for query in queries:
        why = model.explain(query)
        cast = [sum(near.share for near in why.neighbors if near.label == c) for c in range(3)]
        assert cast == pytest.approx(model.predict_proba(query)[0])
        assert why.prediction == why.votes[0].label == model.predict(query)[0]


def test_a_great_many_tied_rows_are_counted_and_not_listed():
    why = plain(2).fit([[0]] * 500 + [[9]], [1.5] * 250 + [2.5] * 251).explain([1])
    assert (len(why.neighbors), why.unlisted, why.prediction) == (22, 478, 2)
    assert all(near.tied and near.share == pytest.approx(1 / 500) for near in why.neighbors)


def test_the_column_that_singles_out_the_neighbours_leads():
    rows = np.random.default_rng(0).random((200, 2)) * [1, 100]
    assert plain(5).fit(rows).explain([0.5, 50]).influences[0].column == "x1"


def test_a_picture_keeps_its_constant_pixels():
    model = plain(1).fit([[0, 1, 2, 3], [0, 5, 6, 7]], ["a", "b"])
    why = model.explain([0, 1, 2, 4], image="2x2")
    assert (why.image, why.neighbors[0].values) == ((2, 2), (0, 1, 2, 3))
    with pytest.raises(InputError, match="has 4 columns"):
        model.explain([0, 1, 2, 4], image="8x8")


def test_a_value_not_given_is_blank_with_a_warning():
    why = plain(1).fit(PEOPLE, "size").explain({"height": 150})
    assert (why.query, why.findings[0].code) == ((150, None), "values-not-given")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Say which row"),
        ({"data": PEOPLE}, "several rows"),
        ({"data": PEOPLE, "row": 6}, "no row 6"),
        ({"data": PEOPLE, "row": 0}, "row= takes"),
        ({"data": {"hieght": 1, "weight": 2}}, "no column 'hieght'"),
        ({"set": ["hieght=1"]}, "no column 'hieght'"),
        ({"set": ["height"]}, "COLUMN=VALUE"),
        ({"set": ["height=tall"]}, "'tall' is not a number"),
    ],
)
def test_a_row_that_cannot_be_found_says_why(arguments, message):
    with pytest.raises(InputError, match=message):
        plain(1).fit(PEOPLE, "size").explain(**arguments)


def test_the_order_of_many_rows_changes_no_columns_influence(monkeypatch):
    monkeypatch.setattr("assay.knn.explain.distances._TYPICAL_ROWS", 20)
    X = np.random.default_rng(0).normal(size=(100, 2))
    first, second = (plain(3).fit(rows).explain([[0.0, 1.0]]).influences for rows in (X, X[::-1]))
    assert [one.share for one in first] == pytest.approx([one.share for one in second])


def test_neighbours_that_only_share_a_blank_with_a_half_typed_row_are_said_to():
    table = {
        "x": [1, 2, 3, 4, 5, 6],
        "z": [0, 1] * 3,
        "sex": [*"ffmm", None, None],
        "y": [*"aabbcc"],
    }
    why = KNN(2, scale="range").fit(table, "y").explain({"x": 3})
    assert "chosen mostly by 'sex' (which is blank)" in why.conclusion.reason
    assert why.conclusion.next_step.startswith("Give the other columns' values")
    assert [finding.code for finding in why.findings] == ["values-not-given"]
    assert "0.5*" in repr(why)


def test_the_picture_draws_the_nearest_in_the_telling_columns_though_one_has_a_blank():
    x = np.arange(90.0)
    table = {"noise": x // 89, "x": x / 2, "twice": np.where(x == 20, np.nan, 2 * x), "y": x > 40}
    why = KNN(60, scale="range", vote="uniform").fit(table, "y").explain(table, row=11)
    ax = why.plot("neighbors")
    assert {ax.get_xlabel(), ax.get_ylabel()} == {"x", "twice"}
    marks = [len(line.get_xdata()) for line in ax.lines if line.get_linestyle() == "None"]
    assert sum(marks) == 1 + 30
    assert why.conclusion.reason.endswith("This row's actual y is False.")


def test_a_notebook_leaves_open_the_warnings_and_the_first_few_rows_that_matter():
    x = np.arange(60) / 2
    table = {"x": x, "z": x % 3, "y": x > 14}
    model = KNN(40, scale="range", vote="uniform").fit(table, "y")
    why, audit = (
        result._repr_html_().partition("</style>")[2].partition("The rest of the report")[0]
        for result in (model.explain({"x": 3}), model.audit(table))
    )
    assert "No value was given" in why
    assert "The nearest training rows" in why
    assert "also training rows (60)" in audit
    assert (why.count("<tr"), audit.count("<tr")) == (7, 6)
