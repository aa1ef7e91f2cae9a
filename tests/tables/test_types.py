"""A column keeps its type by every route."""

import datetime as dt
import io
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import assay
from assay.tables.table import open_table

START = dt.datetime(2024, 2, 28)
PARIS = dt.timezone(dt.timedelta(hours=1))
# For each type, the value that stands for a whole number from 0 to 99, and how pandas holds it.
NUMBERS = {
    "integer": (lambda n: 1000 * n - 7, "int64"),
    "nullable": (lambda n: 1000 * n, "Int32"),
    "float64": (lambda n: n / 7 + 0.01, "float64"),
    "float32": (lambda n: n / 10 + 0.05, "float32"),
    "decimal": (lambda n: Decimal(100 * n + 10) / 100, object),
    "duration": (lambda n: dt.timedelta(seconds=4000.25 * n - 9000), "timedelta64[ns]"),
}
LABELS = {
    "text": (lambda n: f'é, "{n}"', object),
    "padded": (lambda n: f"0{n}", object),
    "category": (lambda n: f"kind {n}", "category"),
    "boolean": (lambda n: n % 2 == 1, bool),
    "small": (lambda n: n, "uint8"),
    "date": (lambda n: START.date() + dt.timedelta(n), object),
    "instant": (lambda n: START + dt.timedelta(seconds=43200.25 * n), "datetime64[ns]"),
    "zoned": (
        lambda n: START.replace(tzinfo=dt.UTC) + dt.timedelta(hours=n),
        "datetime64[us, UTC]",
    ),
    "time": (lambda n: dt.time(n % 24, n // 24), object),
    "period": (lambda n: pd.Period("2023-11", "M") + n, "period[M]"),
    "uuid": (lambda n: uuid.UUID(int=2**127 + n), object),
}


def saved(write):
    write(content := io.BytesIO())
    return io.BytesIO(content.getvalue())


def routes(frame):
    """As each library hands the table on. What a format has no type for goes as its text."""
    arrow = pa.Table.from_pandas(frame)
    typeless = [c for c in frame if isinstance(frame[c][0], pd.Period | uuid.UUID)]
    plain = frame.astype(dict.fromkeys(typeless, str))
    polars = pl.from_pandas(plain)
    # A sheet has no zones, and holds a duration as a bare number of days.
    unfit = [c for c in frame if getattr(frame[c].dtype, "tz", None) or frame[c].dtype.kind == "m"]
    return {
        "pandas": frame,
        "Polars": polars,
        "Arrow table": arrow,
        "Arrow file": saved(frame.to_feather),
        "Parquet": saved(frame.to_parquet),
        "CSV": saved(lambda to: frame.to_csv(to, index=False)),
        "JSON Lines": saved(polars.write_ndjson),
        "xlsx": saved(pl.from_pandas(plain.astype(dict.fromkeys(unfit, str))).write_excel),
    }


def column(kind, codes):
    value, dtype = (NUMBERS | LABELS)[kind]
    return pd.Series(list(map(value, codes)), dtype=dtype)


@pytest.mark.parametrize("kind", LABELS)
@settings(max_examples=3)
@given(
    seed=st.integers(1, 2**32),
    values=st.lists(st.integers(1, 49), min_size=2, max_size=2, unique=True),
)
def test_one_table_of_classes_gives_one_result(kind, seed, values):
    draw, codes = np.random.default_rng(seed), [0, 2 * values[0] + 1, 2 * values[1]]
    truth, pred, group = (draw.permutation(codes * 6).tolist() for _ in range(3))
    cells = {"truth": column(kind, truth), "pred": column(kind, pred), "group": column(kind, group)}
    frame = pd.DataFrame(cells | {"unit": column(kind, [n // 2 for n in range(18)])})
    hits = np.array([a == b for a, b in zip(frame["truth"], frame["pred"], strict=True)])
    seen = set()
    for route, data in routes(frame).items():
        table = open_table(data)
        chunk = table.read()
        result = assay.evaluate(table)
        accuracy, groups = result["accuracy"], chunk.values("group")
        assert accuracy.value == pytest.approx(hits.mean()), route
        by_row = tuple(groups.labels[code] for code in groups.codes)
        seen.add((result.labels, by_row, tuple(chunk.keys("unit")), accuracy.low, accuracy.high))
        assert len(seen) == 1, route
    assert len(set(by_row)) == frame["group"].nunique()


@pytest.mark.parametrize("kind", NUMBERS)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32))
def test_one_table_of_numbers_gives_one_result(kind, seed):
    draw = np.random.default_rng(seed)
    truth = draw.permutation(90)[:25]
    pred = truth + draw.integers(1, 5, 25)
    frame = pd.DataFrame(
        {"truth": column(kind, truth.tolist()), "pred": column(kind, pred.tolist())}
    )
    errors = frame["pred"] - frame["truth"]
    errors = errors.dt.total_seconds() if kind == "duration" else errors.astype(float)
    tolerance = 1e-5 if kind == "float32" else 1e-12
    for route, data in routes(frame).items():
        assert assay.evaluate(data)["mae"].value == pytest.approx(errors.mean(), tolerance), route


@settings(max_examples=4)
@given(seed=st.integers(0, 2**32), kind=st.sampled_from(["text", "category", "padded", "date"]))
def test_blanks_and_lists_give_one_result(seed, kind):
    draw = np.random.default_rng(seed)
    truth, chances = draw.permutation([0, 1, 2] * 8), draw.dirichlet([1] * 3, 24)
    frame = pd.DataFrame({"truth": column(kind, truth.tolist()), "out": chances.tolist()})
    kept = np.concatenate([[0], 1 + draw.permutation(23)[:20]])
    frame["truth"] = frame["truth"].where(np.isin(np.arange(24), kept), None)
    loss = -np.log(chances[kept, truth[kept]]).mean()
    for route, data in routes(frame).items():
        result = assay.evaluate(data, score="out", drop_missing=True)
        assert (result.rows.used, result["log_loss"].value) == (21, pytest.approx(loss)), route


def test_float32_reaches_a_threshold_as_in_numpy(tmp_path):
    truth, scores = [1, 1, 1, 0], np.float32([0.7, 0.1, 0.9, 0.05])
    frame = pd.DataFrame({"truth": truth, "score": scores})
    frame.to_parquet(tmp_path / "t.parquet")
    for threshold in (0.7, 0.9, scores[0], scores[1], 0.7000001):
        recall = (scores[:3] >= np.float32(threshold)).mean()
        for data in (frame, tmp_path / "t.parquet", {"truth": truth, "score": list(scores)}):
            assert assay.evaluate(data, threshold=threshold)["recall"].value == recall
        assert assay.Evaluator().update(frame).result(threshold=threshold)["recall"].value == recall
    both = np.column_stack([1 - scores, scores])
    assert assay.evaluate(truth=truth, score=both, threshold=0.7)["recall"].value == 2 / 3
    listed = pl.DataFrame(
        {
            "truth": [1, *truth],
            "score": pl.Series([None, *both.tolist()], dtype=pl.List(pl.Float32)),
        }
    )
    assert assay.evaluate(listed, threshold=0.7, drop_missing=True)["recall"].value == 2 / 3
    as_pred = assay.evaluate(truth=truth, pred=scores, threshold=0.7)
    assert as_pred["recall"].value == 2 / 3


def test_float32_as_a_range_or_a_class():
    rows = {"truth": [1, 0, 1], "pred": [1, 0, 0], "dose": np.float32([0.1, 0.7, 0.9])}
    exact = rows | {"dose": [0.1, 0.7, 0.9]}
    ours, theirs = (assay.evaluate(each, by="dose:0.7") for each in (rows, exact))
    assert ours.to_frame().equals(theirs.to_frame())
    assert open_table(rows).read().values("dose").labels == (0.1, 0.7, 0.9)


def test_a_few_whole_durations_are_numbers():
    truth, pred = ([dt.timedelta(seconds=n) for n in each] for each in ([0, 1, 2, 1], [1, 1, 2, 2]))
    for as_column in (list, pl.Series, pd.Series, lambda each: np.array(each, "m8[s]")):
        assert assay.evaluate(truth=as_column(truth), pred=as_column(pred))["mae"].value == 0.5


def test_one_instant_is_one_key():
    moment = dt.datetime(2024, 3, 1, 10, 30, 0, 500_000)
    zoned = moment.replace(tzinfo=dt.UTC).astimezone(PARIS)
    columns = [pl.Series([moment], dtype=pl.Datetime(unit)) for unit in ("ms", "us", "ns")]
    columns += [pd.Series([zoned]), [zoned], [zoned.isoformat()], ["2024-03-01T11:30:00.50+0100"]]
    columns += [["2024-03-01 11:30:00.5+01"], ["2024-03-01T10:30:00.500Z"]]
    keys = {open_table({"at": each}).read().keys("at")[0] for each in columns}
    assert keys == {"2024-03-01 10:30:00.5"}


def test_files_in_two_units_share_their_clusters(tmp_path):
    days = [START + dt.timedelta(n) for n in range(5)]
    for unit in ("ns", "us"):
        rows = {
            "truth": [1, 0, 1, 0, 1],
            "pred": 1,
            "day": pl.Series(days, dtype=pl.Datetime(unit)),
        }
        pl.DataFrame(rows).write_parquet(tmp_path / f"{unit}.parquet")
    assert assay.evaluate(tmp_path, cluster="day").rows.clusters == 5


@pytest.mark.skipif(not hasattr(pl, "Extension"), reason="Polars then gives a period's number")
@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "s"])
def test_periods_are_shown_as_pandas_shows_them(frequency):
    frame = pd.DataFrame({"a": pd.period_range("1969-12-31 23:59", periods=4, freq=frequency)})
    assert list(open_table(saved(frame.to_parquet)).read().text("a")) == list(map(str, frame["a"]))


def test_int128_is_a_class_a_feature_or_an_id():
    rows = {"truth": [0, 1, 1], "pred": [0, 1, 0], "x": [1, 9, 8], "id": [2**100, 2**100 + 1, 3]}
    frame = pl.DataFrame(rows, schema=dict.fromkeys(rows, pl.Int128))
    for data in (frame, saved(frame.write_parquet)):
        result = assay.evaluate(data, cluster="id", require="accuracy>=0.5")
        assert (result["accuracy"].value, result.rows.clusters) == (2 / 3, 3)
    model = assay.KNN(k=1, scale="none", vote="uniform").fit(frame, target="truth", id="id")
    assert model.predict(frame).tolist() == rows["truth"]


def test_knn_takes_stored_categories_as_categories_and_durations_as_numbers():
    """Code 19 is next to 20 as a number, and as a category no nearer to it than to 1."""
    codes, waits = ["1", "20", "19"], [dt.timedelta(seconds=n) for n in (0, 1, 0)]
    frame = pl.DataFrame({"code": pl.Series(codes, dtype=pl.Categorical), "wait": waits})
    arrow = pa.table({"code": pa.array([1, 20, 19]).dictionary_encode(), "wait": waits})
    indexed = frame.to_pandas().assign(**{"Unnamed: 0": [0, 1, 2]}).iloc[:, ::-1]
    for data in (frame, arrow, saved(frame.write_parquet), saved(frame.write_ipc), indexed):
        model = assay.KNN(k=1, scale="none", vote="uniform").fit(data)
        assert model.neighbors(k=1).indices[2].tolist() == [0]
        near = model.neighbors({"code": "1", "wait": dt.timedelta(seconds=0.25)}, k=1)
        assert near.distances.tolist() == [[0.25]]
