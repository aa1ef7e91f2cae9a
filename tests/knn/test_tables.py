import tracemalloc
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from assay import KNN, InputError
from assay.knn.encoding.rows import narrowed
from tests.knn.conftest import plain

COUNT = 30
BASE = {"x": np.linspace(0, 3, COUNT), "y": ["a", "b", "b"] * 10}


def fitted(column, name="c", **roles):
    return plain(1).fit({**BASE, name: column}, "y", **roles).report()


def test_columns_are_matched_by_name_in_any_container(penguins, penguin_model, tmp_path):
    expected = penguin_model.predict_proba(penguins)
    moved = penguins.select(reversed(penguins.columns)).with_columns(extra=1)
    european = {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}
    moved.to_pandas().to_csv(tmp_path / "a.csv", index=False, **european)
    moved.write_parquet(tmp_path / "a.parquet")
    for rows in (moved, moved.to_pandas(), moved.to_dicts(), *tmp_path.iterdir()):
        assert_array_equal(penguin_model.predict_proba(rows), expected)
        again = KNN(5, scale="standard", vote="distance").fit(rows, "species")
        assert_allclose(again.predict_proba(moved), expected, atol=1e-12)


def test_a_missing_column_or_a_bad_cell_is_named(penguins, penguin_model):
    with pytest.raises(InputError, match="needs 'island'"):
        penguin_model.predict(penguins.drop("island"))
    with pytest.raises(InputError, match=r"row 2.*'year'.*'soon' is not a number"):
        penguin_model.predict(penguins.head(2).with_columns(year=pl.Series(["2007", "soon"])))
    with pytest.raises(InputError, match="have 2 columns, but the model has 7"):
        penguin_model.predict(np.zeros((1, 2)))


def test_a_blank_number_is_the_training_median_and_an_unseen_category_differs_from_all():
    table = {"x": [0, 1, 10, None], "c": ["p", None, "p", "q"]}
    model = plain(4, distance="manhattan").fit(table)
    distances, indices = model.neighbors({"x": [None, 0], "c": ["new", None]})
    assert indices.tolist() == [[1, 3, 0, 2], [0, 1, 3, 2]]
    assert distances.tolist() == [[1, 1, 2, 10], [1, 1, 2, 11]]


@pytest.mark.parametrize(
    "days",
    [
        [date(2024, 2, 27), date(2024, 3, 2)],
        ["2024-02-27", "2024/3/2"],
        ["2024-02-27T01:00:00+01:00", "2024-03-02 00:00"],
        ["27.02.2024", "2.3.2024"],
        ["2/27/2024", "3/2/2024"],
        pd.to_datetime(["2024-02-27", "2024-03-02"], utc=True),
    ],
)
def test_dates_are_days(days):
    why = plain(2).fit({"day": days}).explain({"day": "2024-03-01"})
    assert [(near.distance, *near.values) for near in why.neighbors] == [
        (1, "2024-03-02"),
        (3, "2024-02-27"),
    ]


@pytest.mark.parametrize(
    ("name", "column", "reason"),
    [
        ("c", [f"P-{at}" for at in range(COUNT)], "id"),
        ("c", np.arange(COUNT)[::-1], "id"),
        ("PatientID", np.arange(COUNT).clip(3) * 977, "id"),
        ("c", [7] * COUNT, "same value"),
        ("c", ["k"] * COUNT, "same value"),
        ("c", [None] * COUNT, "blank"),
        ("c", [f"the parcel came on day {at} at last" for at in range(COUNT)], "free text"),
    ],
)
def test_columns_that_are_no_features_are_left_out_with_a_notice(name, column, reason):
    fit = fitted(column, name)
    assert [used.name for used in fit.columns] == ["x"]
    assert [(out.name, reason in out.reason) for out in fit.left_out] == [(name, True)]
    if reason != "blank":
        assert not fitted(column, name, keep=name).left_out


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [
        ("year", np.arange(1990, 1990 + COUNT), "number"),
        ("paid", np.arange(COUNT) * 977, "number"),
        ("c", ["?", *range(5, 4 + COUNT)], "number"),
        ("c", ["TRUE", "false"] * 15, "category"),
        ("c", [1, None] * 15, "category"),
        ("c", ["1", "2", "3+"] * 10, "category"),
        ("store_id", [4, 8] * 15, "category"),
    ],
)
def test_kinds_of_column(name, column, kind):
    assert fitted(column, name).columns[1].kind == kind


def test_codes_can_be_declared_categories():
    assert fitted([1, 5] * 15, categorical="c").columns[1].categories == 2
    frame = pd.DataFrame({**BASE, "c": pd.Categorical([1, 5] * 15)})
    assert plain(1).fit(frame, "y").report().columns[1].kind == "category"


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([*range(29), "1O"], r"row 30.*'1O' is not a number.*categorical='c'"),
        ([f"${at},000" for at in range(COUNT)], "no thousands separator"),
        ([np.inf, *range(29)], "row 1.*infinite"),
        (["03/04/2024", "05/06/2024"] * 15, "day first or month first"),
        (["2024-02-30", *["2024-02-01"] * 29], "row 1.*not a date"),
    ],
)
def test_doubtful_columns_are_refused_with_the_cause(column, message):
    with pytest.raises(InputError, match=message):
        fitted(column)


def test_a_column_that_gives_the_target_away_gets_a_warning(penguins):
    def warned(fit):
        return [one.message for one in fit.findings if one.code == "target-leak"]

    for copy in (["u", "v", "v"] * 10, np.tile([0, 5, 5], 10) + BASE["x"]):
        assert len(warned(fitted(copy))) == 1
    prices = {"x": np.sin(np.arange(50)), "price": np.arange(50) * 1.5, "tax": np.arange(50) * 0.3}
    assert "'tax' gives 'price' away" in "".join(warned(plain(1).fit(prices, "price").report()))
    assert not warned(plain(1).fit(penguins, "species").report())


def test_a_blank_target_is_an_error_unless_rows_are_dropped_and_counted():
    table = {"x": [1, 2, 3, 9], "y": ["a", None, "a", "b"]}
    with pytest.raises(InputError, match=r"row 2.*drop_missing=True"):
        plain(1).fit(table, "y")
    model = plain(1).fit(table, "y", drop_missing=True)
    assert model.neighbors({"x": 8}).indices.tolist() == [[3]]
    fit = model.report()
    assert "rows-dropped" in [finding.code for finding in fit.findings]
    assert fit.evaluation.scored_rows.row_numbers.tolist() == [1, 3, 4]


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([0, 1] * 15, "classification"),
        ([2, 4, 9] * 10, "classification"),
        ([0.5, 1] * 15, "regression"),
        (np.arange(COUNT) * 10, "regression"),
    ],
)
def test_the_task_is_inferred(y, task):
    assert plain(1).fit(BASE["x"], y).report().task == task


def test_bad_targets_are_refused():
    with pytest.raises(InputError, match="30 rows but 2 values"):
        plain(1).fit(BASE["x"], [0, 1])
    with pytest.raises(InputError, match="nothing to learn"):
        plain(1).fit(BASE["x"], ["a"] * COUNT)
    with pytest.raises(InputError, match="'n/k' is not a number"):
        plain(1).fit(BASE["x"], [*BASE["x"][1:], "n/k"])
    frame = pd.DataFrame(BASE)
    with pytest.raises(InputError, match="indexes"):
        plain(1).fit(frame[["x"]], frame["y"][::-1])


def test_thousands_of_categories_take_one_column():
    codes = np.arange(9000) % 3000
    table = {"shop": [f"s{code}" for code in codes], "x": np.arange(9000) / 9e6, "y": codes * 0.5}
    plain(1).fit(pl.DataFrame(table).head(3), "y").predict({"shop": "s1", "x": 0})
    tracemalloc.start()
    predicted = plain(3).fit(table, "y").predict({"shop": ["s7", "s2999"], "x": [0, 0]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert predicted.tolist() == [3.5, 1499.5]
    assert peak < 9000 * 3000


def test_the_callers_array_is_neither_changed_nor_watched():
    X = np.array([[1.0, np.nan], [5.0, 2.0], [9.0, 3.0]])
    model = KNN(1, scale="standard").fit(X, ["a", "b", "a"])
    assert np.isnan(X[0, 1])
    X[:] = 0
    assert model.predict([[5, 2]]).tolist() == ["b"]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([0, 255], "u1"), ([-1, 200], "i2"), ([0, np.nan], "f4"), ([2**24 + 1], "i4"), ([0.1], "f8")],
)
def test_values_are_kept_in_the_narrowest_exact_type(values, dtype):
    kept = narrowed(np.array(values, np.float64))
    assert kept.dtype == dtype
    assert_array_equal(kept, values)


def test_labels_and_subgroups_that_look_escaped_reach_the_report_as_they_are(tmp_path):
    # A reader takes one apostrophe off each.
    names = ["''=a", "''=a", "=b", "=b"]
    table = {"x": [0, 1, 10, 11], "kind": names, "y": names}
    model = plain(1).fit(table, "y")
    model.save(tmp_path / "m.knn")
    loaded = KNN.load(tmp_path / "m.knn")
    for result in (model.evaluate(table, by="kind"), loaded.evaluate(by="kind")):
        assert set(result.labels) == {"'=a", "=b"}
        assert result["accuracy"].value == result["accuracy[kind='=a]"].value == 1


def test_the_report_notes_test_rows_of_one_patient():
    table = {"x": [0, 1, 10, 11], "patient_id": [1, 1, 2, 2], "y": list("aabb")}
    notes = plain(1).fit(table, "y", id="patient_id").evaluate(table).origin.notes
    assert "'patient_id' repeats, but each row was counted as independent." in notes


@pytest.mark.parametrize("name", ["uid", "row_no", "rownames", "Unnamed: 1", "sku"])
def test_distinct_numbers_under_the_name_of_an_id_are_no_feature(name):
    fit = KNN(1).fit({name: [17, 5, 90, 42], "x": [1.5, 2, 3, 4]}).report()
    assert [column.name for column in fit.left_out] == [name]


def test_a_known_category_spelt_another_way_is_warned_of(recwarn):
    model = plain(1).fit({"kind": ["North East", "A+"] * 3, "y": list("ababab")}, "y")
    model.predict({"kind": ["A-", "South"]})
    assert not recwarn
    with pytest.warns(UserWarning, match="'north_east' in 'kind' is not the training rows' 'North"):
        model.predict({"kind": ["A+", "north_east"]})
