"""Vectors, filters, removing and replacing, and filling blanks, against plain NumPy."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.impute import KNNImputer

from assay import KNN, InputError
from assay.cli import main
from tests.knn.conftest import plain

RANDOM = np.random.default_rng(0)
VECTORS = RANDOM.normal(size=(90, 5)) * [9, 3, 1, 0.1, 0]
SHOP = pl.DataFrame(
    {
        "sku": [f"s{at}" for at in range(90)],
        "kind": RANDOM.choice(["shoes", "hats", "7"], 90),
        "price": RANDOM.integers(5, 100, 90),
        "added": [f"2024-03-{1 + at % 28:02}" for at in range(90)],
        "emb": VECTORS.tolist(),
    }
)
BESIDE = ["kind", "price", "added"]


def shop(rows=SHOP, **options):
    return KNN(3, **options).fit(rows, id="sku", ignore=BESIDE)


def nearest(queries, chosen=True, k=3, metric="euclidean"):
    return np.where(chosen, cdist(queries, VECTORS, metric), np.inf).argsort(kind="stable")[:, :k]


def as_text(frame):
    return frame.with_columns(emb=pl.Series([str(each) for each in frame["emb"].to_list()]))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_text(SHOP).write_csv("shop.csv")
    shop().save("shop.knn")


@pytest.mark.parametrize("form", ["polars", "pandas", "dict", "parquet", "ndjson", "csv"])
def test_a_column_of_vectors_in_any_form(form, tmp_path):
    rows = {
        "polars": SHOP.with_columns(pl.col("emb").list.to_array(5)),
        "pandas": pd.DataFrame(SHOP.to_dict(as_series=False) | {"emb": list(VECTORS)}),
        "dict": SHOP.to_dict() | {"emb": VECTORS},
    }.get(form, tmp_path / f"shop.{form}")
    if form in ("parquet", "ndjson", "csv"):
        getattr(as_text(SHOP) if form == "csv" else SHOP, f"write_{form}")(rows)
    shop(rows).save(tmp_path / "m.knn")
    assert_array_equal(KNN.load(tmp_path / "m.knn").neighbors(rows).indices, nearest(VECTORS))


@pytest.mark.parametrize("scale", ["standard", "range", "rank", "none"])
def test_a_vector_is_not_scaled_apart(scale):
    model = shop(scale=scale)
    for query in (VECTORS[4:5], VECTORS[4], {"emb": VECTORS[4], "kind": "hats"}):
        assert_array_equal(model.neighbors(query, 9).indices, nearest(VECTORS[4:5], k=9))


def test_a_vector_counts_as_much_as_one_other_column():
    model = KNN(3, scale="standard").fit(SHOP.select("price", "emb"))
    price = SHOP["price"].to_numpy()
    points = np.c_[price / price.std(), VECTORS / np.sqrt(VECTORS.var(axis=0).sum())]
    assert_allclose(model.neighbors().distances, np.sort(cdist(points, points))[:, 1:4])


def test_a_vector_of_the_wrong_length_is_named():
    with pytest.raises(InputError, match="row 2, column 'emb' is not a vector of 5"):
        shop().neighbors({"emb": ["[1, 2, 3, 4, 5]", "[1, 2]"]})
    with pytest.raises(InputError, match="needs 'emb', which"):
        shop().neighbors({"other": [1]})


@pytest.mark.parametrize(
    ("where", "chosen"),
    [
        ({"kind": "shoes"}, pl.col("kind") == "shoes"),
        ({"KIND": [7.0, "hats"]}, pl.col("kind") != "shoes"),
        (
            ["kind=hats", "kind = 7", "price<50"],
            (pl.col("kind") != "shoes") & (pl.col("price") < 50),
        ),
        (
            ["kind!=hats", "added>=2024-03-10"],
            (pl.col("kind") != "hats") & (pl.col("added") >= "2024-03-10"),
        ),
        ({"sku": {"s1", "s5", "s80", "s81"}}, pl.col("sku").is_in(["s1", "s5", "s80", "s81"])),
    ],
)
@pytest.mark.parametrize("memory", [512, 0.01])
def test_a_filter_lists_the_nearest_of_the_rows_that_match(where, chosen, memory, saved):
    model, mask = KNN.load("shop.knn", memory=memory), SHOP.select(chosen).to_series().to_numpy()
    assert_array_equal(model.neighbors(SHOP, where=where).indices, nearest(VECTORS, mask))
    others = nearest(VECTORS, mask & ~np.eye(90, dtype=bool))
    assert_array_equal(model.neighbors(where=where).indices, others)
    lines = pl.concat(model.neighbor_batches(where=where))
    assert lines["neighbor_id"].to_list() == [f"s{at}" for at in others.ravel()]


def test_a_filter_on_a_feature_or_the_target():
    model = plain(1).fit({"x": [1, 2, 3, None], "c": list("aabb"), "y": list("pqpq")}, "y")
    for where, row in [
        ({"c": "b"}, 3),
        ({"y": "q"}, 1),
        ("x>2", 2),
        ({"x": None}, 3),
        ("x=2.0", 1),
    ]:
        assert model.neighbors({"x": 0, "c": "a"}, where=where).indices.tolist() == [[row]]


@pytest.mark.parametrize(
    ("where", "k", "message"),
    [
        ({"kind": "shoe"}, 1, "No training row has 'kind' = 'shoe'. Its values: .*'shoes'"),
        (["price<20", "price>80"], 1, "has both"),
        ({"knd": "shoes"}, 1, "'kind'"),
        ("kind<3", 1, "needs numbers"),
        ("shoes", 1, "COLUMN=VALUE"),
        ({"sku": "s1"}, 2, "only 1 rows"),
    ],
)
def test_filters_that_cannot_be_met(where, k, message):
    with pytest.raises(InputError, match=message):
        shop().neighbors(SHOP, k, where=where)


def test_removed_rows_are_gone_from_answers_and_from_the_file(saved):
    model = KNN.load("shop.knn")
    model.neighbors(SHOP, where={"kind": "hats"})
    model.remove(["s17", "s42"]).remove("s63").remove(SHOP[88:]).save("shop.knn")
    kept = ~np.isin(np.arange(90), [17, 42, 63, 88, 89])
    for each in (model, KNN.load("shop.knn"), pickle.loads(pickle.dumps(model))):
        found = each.neighbors(SHOP, where={"kind": "hats"}).indices
        assert_array_equal(found, nearest(VECTORS, kept & (SHOP["kind"] == "hats").to_numpy()))
    with open("shop.knn", "rb") as file:
        assert b"s17" not in file.read()
    with pytest.raises(InputError, match="no row with the id 's17'"):
        model.remove(["s1", "s17"])
    assert len(model) == 85
    with pytest.raises(InputError, match="no ids"):
        plain(1).fit(VECTORS).remove([1])


def test_replacing_is_removing_and_adding():
    model = plain(1).fit({"id": [7, 8, 9], "x": [0, 5, 10], "y": list("abc")}, "y", id="id")
    with pytest.warns(UserWarning, match="New in 'y'"):
        model.add({"id": [8.0, 10.0], "x": [20, 30], "y": list("da")}, replace=True)
    assert (len(model), model.predict({"x": [4, 19]}).tolist()) == (4, ["a", "d"])
    assert model.predict_proba({"x": 5}).tolist() == [[0.5, 0, 0.5, 0]]
    with pytest.raises(InputError, match="new rows have no ids"):
        model.add({"x": 1, "y": "a"}, replace=True)


def test_the_commands(saved, capsys):
    def run(line):
        assert main(line.split()) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    as_text(SHOP[:1].with_columns(kind=pl.lit("gloves"))).write_csv("one.csv")
    SHOP[5:7].select("sku").write_csv("gone.csv")
    run("knn add shop.knn one.csv --replace")
    run("knn remove shop.knn s1 s2")
    run("knn remove shop.knn gone.csv")
    assert len(KNN.load("shop.knn")) == 86
    (line,) = json.loads(run("knn neighbors shop.knn one.csv --where kind=gloves --json"))["rows"]
    assert (line["neighbor_id"], line["neighbor_row"]) == ("s0", 91)
    with open("train.csv", "w") as train, open("gaps.csv", "w") as gaps:
        train.write("a,b,c\n1,10,x\n2,20,x\n9,90,y\n")
        gaps.write("note,c,b,a\n007,,,1.50\nhi,y,90,\n")
    run("knn fit train.csv -k 2 --save t.knn")
    assert run("knn impute t.knn gaps.csv") == "note,c,b,a\n007,x,15,1.50\nhi,y,90,5.5\n"


def test_blank_numbers_are_filled_as_by_scikit_learn():
    X = np.where(RANDOM.random((120, 4)) < 0.2, np.nan, RANDOM.normal(size=(120, 4)))
    X = X[~np.isnan(X).all(axis=1)]
    expected = KNNImputer(n_neighbors=4).fit(X[:80]).transform(X[80:])
    assert_allclose(plain(4).fit(X[:80]).impute(X[80:]), expected)


@pytest.mark.parametrize("library", [pl, pd])
def test_every_kind_of_column_is_filled_and_the_rest_is_left_alone(library):
    train = {
        "x": [1.0, 2.0, 3.0, 50.0],
        "c": ["a", "b", "b", "z"],
        "flag": [True, True, False, False],
        "day": ["2024-01-01", "2024-01-02", "2024-01-03", "2030-01-01"],
        "tick": ["x", None, None, None],
        "v": [[0.0, 3.0], [3.0, 3.0], [6.0, 0.0], [9.0, 9.0]],
    }
    blanks = {name: [None, values[3]] for name, values in train.items()}
    rows = library.DataFrame(blanks | {"x": [2.0, 50.0], "other": [5, 6]})
    filled = plain(3).fit(train, keep="c").impute(rows)
    assert type(filled) is type(rows)
    got = {name: filled[name].to_list() for name in filled.columns}
    assert pd.isna(got.pop("tick")).all()
    assert got == {
        "x": [2, 50],
        "c": ["b", "z"],
        "flag": [True, False],
        "day": ["2024-01-02", "2030-01-01"],
        "v": [[3, 2], [9, 9]],
        "other": [5, 6],
    }


def test_the_order_of_the_rows_changes_no_filled_value():
    X = RANDOM.integers(3, size=(60, 3)) * 1.0
    asked = np.where(np.eye(3), np.nan, 1.0)
    assert_array_equal(plain(4).fit(X).impute(asked), plain(4).fit(X[::-1]).impute(asked))


@pytest.mark.parametrize("call", ["audit", "neighbors", "outlier_score", "explain", "report"])
def test_an_unknown_keyword_is_refused_though_no_rows_are_given(call):
    with pytest.raises(InputError, match="'bogus' is not an option"):
        getattr(shop(), call)(bogus=1)


@pytest.mark.parametrize("truth", [[0.5, 1.5, None], [1, 0, 1], [True, False, None]])
def test_batches_give_the_truth_in_the_type_of_the_prediction(truth, tmp_path):
    pl.DataFrame({"x": [1, 2, 3], "y": truth}).write_csv(path := tmp_path / "rows.csv")
    (frame,) = plain(1).fit(path, "y", drop_missing=True).predict_batches(path)
    assert (frame["truth"].to_list(), frame["truth"].dtype) == (truth, frame["pred"].dtype)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"price": 3.99}, [1]),
        ("price<=3.99", [0, 1]),
        ("price>3.99", [2]),
        ({"price": pd.NA}, [3]),
    ],
)
def test_a_filter_reads_a_float32_as_it_is_printed(where, rows):
    table = pd.DataFrame({"price": np.float32([2.99, 3.99, 4.99, np.nan]), "x": [1.5, 2, 3, 4]})
    found = plain(1).fit(table).neighbor_batches(table[:1], radius=99, where=where)
    assert sorted(pl.concat(found)["neighbor_row"] - 1) == rows


def test_a_filter_with_no_values_is_refused():
    with pytest.raises(InputError, match="empty list"):
        shop().neighbors(where={"kind": []})


def test_filled_columns_keep_their_types():
    times = pd.to_datetime([None, "2024-01-01", "2024-01-03"])
    table = pd.DataFrame(
        {
            "x": [1.5, 2, 3],
            "small": np.float32([np.nan, 1, 2]),
            "zoned": times.tz_localize("Europe/Paris"),
            "wait": times - times[1],
            "code": ["01", "02", "01"],
        },
        index=[7, 7, 3],
    )
    filled = plain(2).fit(table).impute(table)
    assert filled.dtypes.equals(table.dtypes)
    middle = pd.Timestamp("2024-01-02", tz="Europe/Paris")
    assert filled.iloc[0].tolist() == [1.5, 1.5, middle, pd.Timedelta(days=1), "01"]


def test_a_value_in_a_filter_that_no_row_has_is_never_passed_over():
    model = plain(1).fit({"x": np.arange(40) / 2, "brand": ["acme", "zed"] * 20}, ignore="brand")
    for where in ("brand!=Acme", {"brand": ["zed", "Acme"]}):
        with pytest.warns(UserWarning, match="No training row has 'brand' = 'Acme'. Its values"):
            model.neighbors({"x": [0]}, where=where)
    with pytest.raises(InputError, match="and 32 more"):
        model.neighbors({"x": [0]}, where="x=99")


def test_a_column_of_days_is_filled_with_a_day():
    table = {"x": [1, 2, 3, 50], "day": ["2024-03-01", "2024-03-02", "2024-03-02", "2025-01-01"]}
    assert KNN().fit(table).impute({"x": [2], "day": [None]}, k=3)["day"][0] == "2024-03-02"
